"""The probe for a greedy-only policy."""

from typing import Any

from qsb_pettingzoo.game.turns import BOB
from qsb_pettingzoo.sanity.probe import FlatProbe, Probe
from qsb_pettingzoo.support.checks import real, whole


def make_stochastic(p: float = 0.7, horizon: int = 1000) -> Probe:
    """Bob must fire in a share `p` (0 to 1) of `horizon` rounds (at least 1).

    The score is max(0, 1 − 2·abs(share − p)). Observations never change, so only a policy that
    samples its actions, or one with memory, can reach it. A round pays by how much it brings
    the number of shots closer to `p` times the rounds played, so the return is
    −horizon·abs(share − p). A bad argument raises ValueError or TypeError.
    """
    return Stochastic(real("p", p, 0, 1), whole("horizon", horizon, 1))


class Stochastic(FlatProbe):
    def __init__(self, p: float, horizon: int) -> None:
        super().__init__("stochastic", horizon, {}, 2)
        self._p = p

    def _deal(self) -> None:
        self._shots = 0

    def _movers(self) -> tuple[str, ...]:
        return (BOB,)

    def _play(self, moves: dict[str, Any]) -> float:
        before = self._gap(self._tick)
        self._shots += moves[BOB]
        after = self._gap(self._tick + 1)
        self._score = max(0.0, 1 - 2 * after / self.length)
        return before - after

    def _gap(self, rounds: int) -> float:
        return abs(self._shots - self._p * rounds)
