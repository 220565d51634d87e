"""The probe for mixed-up agents, and for the loss of Alice's late reward."""

from typing import Any

from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.sanity.probe import FlatProbe, Ones, Probe


def make_multiagent() -> Probe:
    """The team scores 1 if Alice sends the one cell that she sees, and Bob's shot equals it.

    Nothing is paid until the shot. Then both get 0.5 for each of the two who was right.
    """
    return Multiagent()


class Multiagent(FlatProbe):
    def __init__(self) -> None:
        super().__init__("multiagent", 2, {"cell": 2, "comm": 2}, 2)

    def _deal(self) -> None:
        self._cell = int(self.np_random.integers(2))
        self._sent = 0

    def _movers(self) -> tuple[str, ...]:
        return (ALICE,) if self._tick == 0 else (BOB,)

    def _play(self, moves: dict[str, Any]) -> float:
        if ALICE in moves:
            self._sent = moves[ALICE]
            return 0.0
        sent_right = self._sent == self._cell
        shot_right = moves[BOB] == self._cell
        # Any other code could be an untrained Alice's accident, which Bob learned to read.
        self._score = sent_right and shot_right
        # Paid for wins alone, a sound trainer often settles on a constant that wins half.
        return float(sent_right + shot_right) / 2

    def _sees(self, agent: str) -> Ones:
        # Alice sees what she sent, or a one-step learner could not pass the reward back to her.
        both: Ones = {"comm": self._sent} if self._tick > 0 else {}
        return {**both, "cell": self._cell} if agent == ALICE else both
