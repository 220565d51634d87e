"""The probe for missing or broken memory."""

from typing import Any

from qsb_pettingzoo.game.turns import BOB
from qsb_pettingzoo.sanity.probe import FlatProbe, Ones, Probe
from qsb_pettingzoo.support.checks import whole


def make_memory(mem_length: int = 2, mem_delay: int = 2) -> Probe:
    """Bob hears a message bit by bit, waits with the channel closed, and then repeats it.

    The message has `mem_length` bits (1 to 64) and the wait is `mem_delay` ticks (0 or more).
    Each right bit pays 1 / `mem_length`, and the score is 1 only if all are right.

    The game draws the message and sends it for Alice, who would otherwise send the same one
    every time. No action shows in any observation, so the bits can be parked nowhere but in
    Bob's memory. A bad argument raises ValueError or TypeError.
    """
    return Memory(whole("mem_length", mem_length, 1, 64), whole("mem_delay", mem_delay, 0))


class Memory(FlatProbe):
    def __init__(self, bits: int, delay: int) -> None:
        super().__init__("memory", 2 * bits + delay, {"heard": 2 * bits, "asked": bits}, 2)
        self._bits = bits
        self._recall_starts = bits + delay

    def _deal(self) -> None:
        self._message: list[int] = self.np_random.integers(2, size=self._bits).tolist()
        self._right = 0
        self._score = 0.0

    def _movers(self) -> tuple[str, ...]:
        return (BOB,) if self._tick >= self._recall_starts else ()

    def _play(self, moves: dict[str, Any]) -> float:
        if BOB not in moves or moves[BOB] != self._message[self._tick - self._recall_starts]:
            return 0.0
        self._right += 1
        self._score = self._right == self._bits
        return 1 / self._bits

    def _sees(self, agent: str) -> Ones:
        if agent == BOB and self._tick < self._bits:
            return {"heard": 2 * self._tick + self._message[self._tick]}
        if agent == BOB and self._recall_starts <= self._tick < self.length:
            return {"asked": self._tick - self._recall_starts}
        return {}
