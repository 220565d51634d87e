"""The talks that win every game on named fields."""

from functools import cached_property
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import BOB, Turn
from qsb_pettingzoo.scenarios.named import Pieces
from qsb_pettingzoo.strategies.scripted import Scripted


class Perfect(Scripted):
    """Alice finds cuts that fit her field. They need not be those that were dealt."""

    convention = "Alice tells each cut, Bob says which part has his gun, and she gives its value."

    def __init__(self, config: GameConfig, pieces: Pieces) -> None:
        super().__init__(config)
        self._pieces = pieces

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        said = np.asarray(seen.said, np.uint8)
        if turn.kind == "shoot":
            return said[:, -1:]
        return to_bits(self._speech(turn, seen, said), turn.width)

    def _speech(self, turn: Turn, seen: Seen, said: Bits) -> Any:
        """The move (B,) as integers."""
        raise NotImplementedError


class Lines(Perfect):
    """Plays lines and stripes."""

    @cached_property
    def _firsts(self) -> Numbers:
        """The first cell (W, n) of each piece, in each way to cut."""
        return np.array([np.unique(way, return_index=True)[1] for way in self._pieces.ways])

    def _speech(self, turn: Turn, seen: Seen, said: Bits) -> Any:
        ways = self._pieces.ways
        if turn.agent == BOB:
            return ways[from_bits(said), self._gun(seen)]
        fields = self._own(seen)
        if turn.index == 0:
            fits = [
                (fields == fields[:, at[way]]).all(axis=1)
                for way, at in zip(ways, self._firsts, strict=True)
            ]
            return np.argmax(fits, axis=0)
        way, line = map(from_bits, np.hsplit(said, [self.config.turns[0].bits]))
        return fields[np.arange(len(fields)), self._firsts[way, line]]


class Halves(Perfect):
    """Plays halves. A piece is known by its cuts across and down, and by its row and column."""

    def _speech(self, turn: Turn, seen: Seen, said: Bits) -> Any:
        side = self._pieces.side
        rounds = self._pieces.rounds
        across, down, row, col = np.zeros((4, len(said)), int)
        for cut, part in zip(said.T[::2], said.T[1::2], strict=False):
            row = np.where(cut, row, 2 * row + part)
            col = np.where(cut, 2 * col + part, col)
            across += 1 - cut
            down += cut
        if turn.agent == BOB:
            y, x = np.divmod(self._gun(seen), side)
            return np.where(said[:, -1], x >> rounds - 1 - down, y >> rounds - 1 - across) & 1
        fields = np.ascontiguousarray(self._own(seen).T).reshape(side, side, -1)
        games = np.arange(len(said))
        if turn.index == 2 * rounds:
            return fields[row << down, col << across, games]
        return ~self._can_cut_across(fields, turn.index // 2)[across, row, col, games]

    def _can_cut_across(self, fields: Bits, done: int) -> Numbers:
        """Whether each piece after so many rounds, cut across, can end in pieces of one value.

        It takes fields (n, n, B), and returns an array by cuts across, row, column and game.
        """
        side = self._pieces.side
        fits = []
        for across in range(self._pieces.rounds + 1):
            pieces = fields.reshape(2**across, side >> across, side >> across, 2**across, -1)
            fits.append(pieces.sum(axis=(1, 3), dtype=np.uint8) % side == 0)
        while len(fits) > done + 1:
            by_rows = [fit[::2] & fit[1::2] for fit in fits[1:]]
            by_cols = [fit[:, ::2] & fit[:, 1::2] for fit in fits[:-1]]
            fits = list(map(np.logical_or, by_rows, by_cols))
        table = np.zeros((done + 1, 2**done, 2**done, fields.shape[-1]), bool)
        for across, fit in enumerate(by_rows):
            table[across, : fit.shape[0], : fit.shape[1]] = fit
        return table
