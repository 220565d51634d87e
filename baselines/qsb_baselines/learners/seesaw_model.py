"""What both solvers of the see-saw start from: its options, and what every shot is worth."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from qsb_baselines.learners.games import known_payoffs
from qsb_baselines.learners.options import Count, Options, Share, Weight
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.game.arrays import from_bits, to_bits
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.support.checks import BadValueError


class SeesawOptions(Options):
    restarts: Count
    """The number of random starts, which steps can give instead. The default is 10 to 1,000, by
    the size of the game."""
    scripted: bool = True
    """At the end, also start from each scripted strategy that fits, so as never to end below it."""
    sweeps: Count
    """The most rounds of best responses after any annealing. The default is 100, or 300 with
    qubits."""
    tolerance: Share
    """A start has converged once a round gains less than this share of all that is at stake. The
    default is 1e-12, or 1e-9 with qubits."""
    annealing: Annotated[int, Field(ge=0)] = 16
    """The noise and the boost fade over this many rounds. Games with qubits have no annealing."""
    noise: Weight = 0.2
    """The noise that is added to the values of moves at first, in their standard deviations."""
    boost: Share = 1.0
    """At first, boxes are moved towards perfect ones by up to this share of the way."""


def weighted_payoffs(config: GameConfig) -> Tensor:
    """The reward (2**N, N, 2) by field, gun and shot, times the probability of the first two."""
    cells = config.cells
    listed = listed_fields(config)
    if listed is None:
        raise BadValueError(
            "seesaw needs independent cells or a Fleet small enough to list, or a FieldSet; got "
            f"fields={config.fields!r}; codebook, reinforce and born take any fields"
        )
    probs = torch.from_numpy(np.bincount(from_bits(listed[0]), listed[1], 2**cells))
    fields = torch.from_numpy(to_bits(np.arange(2**cells), cells)).long()
    rewards = known_payoffs(config, "seesaw")[torch.arange(cells), fields]
    return rewards * probs[:, None, None] / cells
