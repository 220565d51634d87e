"""The one contraction behind scores, cross-play and metrics.

Whatever the players share, the chance that Bob fires is the product of a table of Alice's and a
table of his, summed over the message and over what else links them. `Sharing` makes the tables.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qsb_pettingzoo.evaluation import budgets
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.arrays import Chances
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.counting import count_games

Chunk = tuple[Bits, Chances, Any]  # fields (F, N), their chances (F,), her table (F, 2**m · H)


@dataclass(frozen=True)
class AliceSums:
    """Her table summed over the fields, apart for each cell and each value that it has.

    Attributes:
        table: (2**m, H, N, 2), by sent message, hidden entry, cell and value.
        cells: The chance (N, 2) of each value of each cell.
    """

    table: Chances
    cells: Chances

    @classmethod
    def of(cls, chunks: Iterable[Chunk], config: GameConfig) -> "AliceSums":
        """Add up the chunks of her table."""
        table = cells = np.zeros(())
        for fields, chances, hers in chunks:
            weights = np.stack([1 - fields, fields], axis=2) * chances[:, None, None]
            count_games(fields.size)
            table = table + hers.T @ weights.reshape(len(fields), -1)
            cells = cells + weights.sum(axis=0)
        return cls(table.reshape(2**config.comms_size, -1, *cells.shape), cells)

    def results(self, his: Chances) -> Chances:
        """The chance (N, 2, 2) of each gun, cell under it and shot, given Bob's `by_sent` table."""
        fires = np.einsum("mhgc,mhg->gc", self.table, his).clip(0, self.cells)
        return np.asarray(np.stack([self.cells - fires, fires], axis=2) / len(self.cells))

    def gains(self, his: Chances) -> Chances:
        """What each of her messages adds to the wins (2**m, 2**m), if it is sent as each other."""
        stakes = self.table[..., 1] - self.table[..., 0]
        return np.asarray(stakes.reshape(len(his), -1) @ his.reshape(len(his), -1).T)


def alice_chunks(
    examiner: Examiner, fields: Bits, chances: Chances, rng: np.random.Generator | None = None
) -> Iterator[Chunk]:
    """Her table, for some of the fields at a time. With `rng`, her outcomes are sampled."""
    config = examiner.config
    for rows in budgets.table_chunks(len(fields), config):
        yield fields[rows], chances[rows], config.sharing.alice_table(examiner, fields[rows], rng)


def bob_table(examiner: Examiner, asks: int = 1) -> Chances:
    """His table (N, 2**m, H) by gun and received message, as the mean of so many asks."""
    config = examiner.config
    guns, messages = np.arange(config.layout.cells), np.arange(2**config.comms_size)
    table = np.zeros((len(guns), len(messages), config.sharing.hidden))
    for _ in range(asks):
        for rows in budgets.table_chunks(len(guns), config):
            table[rows] += config.sharing.bob_table(examiner, guns[rows], messages)
    return table / asks


def by_sent(his: Chances, config: GameConfig) -> Chances:
    """His table as (2**m, H, N), by the message that was sent and not the one that arrives."""
    return np.ascontiguousarray(through_channel(np.moveaxis(his, 0, 2), config.channel_noise))


def win_rate(results: Chances) -> float:
    """The chance that the shot equals the cell, from chances (N, 2, 2) by gun, cell and shot."""
    return min(1.0, float(np.einsum("gcc->", results)))
