"""Every field that a game can deal."""

import numpy as np

from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import field_chances
from qsb_pettingzoo.scenarios.field_set import FieldSet
from qsb_pettingzoo.scenarios.fleet import Distribution, Fleet, distribution


def listed_fields(config: GameConfig) -> Distribution | None:
    """Each field (F, N) that a small game can deal, with its chance (F,), which may round to 0.

    None if its generator cannot list them.
    """
    generator = config.fields
    # A subclass with a __call__ of its own may deal other fields than those that are listed.
    if isinstance(generator, Fleet) and type(generator).__call__ is Fleet.__call__:
        return distribution(generator, config.layout.shape)
    if isinstance(generator, FieldSet) and type(generator).__call__ is FieldSet.__call__:
        return generator.fields.reshape(-1, config.layout.cells), generator.weights
    if generator is not None:
        return None
    cells = config.layout.cells
    if config.enemy_probability in (0, 1):
        return np.full((1, cells), config.enemy_probability, np.uint8), np.ones(1)
    numbers = np.arange(2**cells)
    chances = field_chances(np.bitwise_count(numbers), cells, config.enemy_probability)
    return to_bits(numbers, cells), chances
