"""Strategies that need no boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import draw_fields
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.blocks import Blocks, equal_blocks
from qsb_pettingzoo.theory.majority import channel_strength
from qsb_pettingzoo.theory.planner import best_plan


class BlockCode:
    """Encodes fields by a plan of blocks, and decodes the cell under a gun."""

    def __init__(self, plan: Sequence[Blocks], config: GameConfig) -> None:
        self._strength = channel_strength(config.channel_noise)
        self._swap = np.uint8(config.enemy_probability > 0.5)  # codes take 1 as the rarer value
        self._parts = []  # each with its first cell and its first bit
        cell = bit = 0
        for part in plan:
            if part.cells:
                self._parts.append((part, cell, bit))
            cell, bit = cell + part.count * part.cells, bit + part.count * part.bits
        covered = cell == config.layout.cells
        self._guesses = np.zeros(cell, np.uint8) if covered else _likelier_values(config)

    def encode(self, fields: Bits, width: int) -> Bits:
        """Turn fields (B, N) into messages (B, width)."""
        messages = np.zeros((len(fields), width), np.uint8)
        for part, cell, bit in self._parts:
            blocks = fields[:, cell : cell + part.count * part.cells]
            blocks = blocks.reshape(-1, part.cells)
            if part.code:
                bits = part.code.encode(blocks ^ self._swap, self._strength)
            else:
                bits = (2 * blocks.sum(axis=1) >= part.cells).astype(np.uint8)
            used = part.count * part.bits
            messages[:, bit : bit + used] = bits.reshape(len(fields), used)
        return messages

    def decode(self, messages: Bits, guns: NDArray[np.intp]) -> Bits:
        """Turn messages (B, width) and cell numbers (B,) into shots (B,)."""
        shots = self._guesses[guns]
        for part, cell, bit in self._parts:
            (rows,) = np.nonzero((guns >= cell) & (guns < cell + part.count * part.cells))
            block, place = np.divmod(guns[rows] - cell, part.cells)
            own = messages[:, bit : bit + part.count * part.bits]
            own = own.reshape(len(messages), part.count, part.bits)[rows, block]
            shots[rows] = part.code.decode(own, place) ^ self._swap if part.code else own[:, 0]
        return shots


class Classical(Scripted):
    """Plays a plan of blocks, and leaves any boxes at setting 0."""

    def __init__(self, config: GameConfig, plan: Sequence[Blocks]) -> None:
        super().__init__(config)
        self._code = BlockCode(plan, config)

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        if turn.kind == "send":
            return self._code.encode(self._part(observations, "field"), turn.width)
        if turn.kind == "shoot":
            return self._code.decode(self._message(observations), self._gun(observations))[:, None]
        return np.zeros((len(observations), turn.width), np.uint8)


def simple(config: GameConfig) -> Classical:
    """Send the first m cells; elsewhere guess the likelier value."""
    return Classical(config, [Blocks(config.comms_size, 1)])


def majority(config: GameConfig) -> Classical:
    """Send the majority of each of m near-equal contiguous blocks, ties to 1."""
    return Classical(config, equal_blocks(config.layout.cells, config.comms_size))


def best_classical(config: GameConfig) -> Classical:
    """The best known mix of codes and majorities, whose score is `limits().classical_best`."""
    if config.fields is not None:
        raise BadValueError("best_classical needs independent cells, so a game without fields=")
    return Classical(config, best_plan(config.layout)[0])


def _likelier_values(config: GameConfig) -> Bits:
    cells = config.layout.cells
    if config.fields is None:
        return np.full(cells, config.enemy_probability > 0.5, np.uint8)
    # A generator states no probabilities, so a fixed sample stands in for them.
    count = min(4096, 2**24 // cells)
    sample = draw_fields(config.fields, np.random.default_rng(0), count, config.layout.shape)
    likelier: Bits = (sample.mean(axis=0) > 0.5).astype(np.uint8)
    return likelier
