"""Weights in training: their checkpoints, and the check that they have not diverged."""

import math
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from qsb_pettingzoo.support.refusals import BadValueError


class DivergedError(BadValueError):
    """Training has led to numbers that are infinite or NaN."""


def check_finite(tensors: Iterable[Tensor], rate: str = "learning_rate") -> None:
    """Raise `DivergedError`, which names the option `rate`, unless every number is finite."""
    # A sum is finite only if all of its terms are, and is far quicker than a test of each.
    if not all(math.isfinite(tensor.detach().sum()) for tensor in tensors):
        raise DivergedError(
            f"training diverged, and its numbers are no longer finite; try a lower {rate}"
        )


def training_state(model: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Flatten a model's weights and its optimizer's moments into named tensors."""
    state = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        state |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    return state


def load_training_state(
    model: nn.Module, optimizer: torch.optim.Optimizer, state: Mapping[str, Tensor]
) -> None:
    """Restore what `training_state` flattened; other entries are left to the caller."""
    weights: dict[str, Tensor] = {}
    moments: dict[int, dict[str, Tensor]] = {}
    for key, value in state.items():
        part, _, name = key.partition("/")
        if part == "model":
            weights[name] = value
        elif part == "optimizer":
            index, _, moment = name.partition("/")
            moments.setdefault(int(index), {})[moment] = value
    model.load_state_dict(weights)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
