"""The probe for a policy that turns deterministic too early."""

from typing import Any

import numpy as np

from qsb_pettingzoo.game.turns import ALICE
from qsb_pettingzoo.sanity.probe import FlatProbe, Ones, Probe
from qsb_pettingzoo.support.checks import whole


def make_password(password_length: int = 5, hard_fixed_seed: int = 42) -> Probe:
    """Alice sends one bit a tick, and the team scores 1 only if they spell a fixed word.

    She sees her bits so far, and nothing tells her how close she came. The word has
    `password_length` bits (2 to 64), not all equal. `hard_fixed_seed` alone decides it, so all
    copies agree. A bad argument raises ValueError or TypeError.
    """
    return Password(
        whole("password_length", password_length, 2, 64),
        whole("hard_fixed_seed", hard_fixed_seed, 0),
    )


class Password(FlatProbe):
    def __init__(self, length: int, seed: int) -> None:
        super().__init__("password", length, {"spelled": 2 * length}, 2)
        rng = np.random.default_rng(seed)
        self.word: tuple[int, ...] = ()
        # A constant policy would spell a word of equal bits.
        while len(set(self.word)) < 2:
            self.word = tuple(rng.integers(2, size=length).tolist())

    def _deal(self) -> None:
        self._spelled: tuple[int, ...] = ()

    def _movers(self) -> tuple[str, ...]:
        return (ALICE,)

    def _play(self, moves: dict[str, Any]) -> float:
        self._spelled += (moves[ALICE],)
        self._score = self._spelled == self.word
        return self._score

    def _sees(self, agent: str) -> Ones:
        if agent != ALICE:
            return {}
        return {"spelled": [2 * place + bit for place, bit in enumerate(self._spelled)]}
