"""What every shot is worth."""

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.model import known_payoffs
from qsb_pettingzoo.game.bits import from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.scenarios.listing import listed_fields
from qsb_pettingzoo.support.refusals import BadValueError


def stakes(config: GameConfig) -> Tensor:
    """The field's and the gun's chance times the reward (2**N, N, 2), by field, gun and shot."""
    cells, listed = config.layout.cells, listed_fields(config)
    if listed is None:
        raise BadValueError(
            "seesaw needs independent cells or a Fleet small enough to list, or a FieldSet; got "
            f"fields={config.fields!r}; codebook, reinforce and born take any fields"
        )
    chances = torch.from_numpy(np.bincount(from_bits(listed[0]), listed[1], 2**cells))
    fields = torch.from_numpy(to_bits(np.arange(2**cells), cells)).long()
    rewards = known_payoffs(config, "seesaw")[torch.arange(cells), fields]
    return rewards * chances[:, None, None] / cells
