"""What one player knows in each of many games."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.observe import writer
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.resources import Results
from qsb_pettingzoo.game.turns import ALICE, Schedule, Span
from qsb_pettingzoo.support.jit import require_compiler


class View:
    """One player's side of `count` games. It holds no chance and no order of play.

    Whoever owns it writes in the situation. An observation shows only what the player has seen by
    then, so the message and the outcomes may be written at any earlier time.

    Attributes:
        packed: Alice's fields, eight cells to a byte. Spare rows fill the last 64-bit word.
        guns: Bob's guns (B,), as cell numbers.
        history: All that turns can show the player (bits, B), as an observation orders it.
    """

    def __init__(
        self, config: GameConfig, agent: str, count: int, buffers: Buffers | None = None
    ) -> None:
        require_compiler()
        self.agent = agent
        self.count = count
        self.schedule = schedule = config.schedule
        self._cells = config.layout.cells
        fields, guns = (count + -count % 8, 0) if agent == ALICE else (0, count)
        self.packed = np.zeros((fields, (self._cells + 7) // 8), np.uint8)
        self.guns = np.zeros(guns, np.uint32)
        self.history = np.zeros((schedule.history_size, count), np.uint8)
        self._buffers = buffers or Buffers((count, schedule.size))
        self._plans = _plans(schedule, agent)

    @property
    def fields(self) -> Bits:
        """A copy of Alice's fields (B, N)."""
        return np.unpackbits(
            self.packed[: self.count], axis=1, count=self._cells, bitorder="little"
        )

    @fields.setter
    def fields(self, fields: Bits) -> None:
        self.packed[: self.count] = np.packbits(fields, axis=1, bitorder="little")

    def part(self, name: str) -> Bits:
        """The rows of `history` for one part of the observation, to read or to write into."""
        return self.history[self.schedule.span(name).rows]

    def record(self, spans: tuple[Span, ...], results: Results) -> None:
        """Write the results (B, bits) of a turn or of the deal at their places."""
        for span, bits in zip(spans, results, strict=False):
            self.history[span.rows] = bits.T

    def observe(self, played: int) -> NDArray[np.float32]:
        """Return new flat observations (B, D), as they are once `played` turns are over."""
        out = self._buffers.take()
        write = writer(self.count, self.schedule.size)
        write(out, 0, self.count, self.packed, self.guns, self.history, self._plans[played])
        return out


@lru_cache
def _plans(schedule: Schedule, agent: str) -> list[NDArray[np.uint64]]:
    """By the turns played, what the kernel must show: places, and then spans of the history."""
    first = schedule.history.start
    places = [agent == ALICE, schedule.slices["field"].stop, schedule.slices["gun"].start, first]
    plans = []
    for played in range(len(schedule.turns) + 1):
        markers = schedule.markers(agent, played)
        seen = schedule.seen(agent, played).values()
        spans = [end - first for part in seen for end in (part.start, part.stop)]
        plans.append(np.array([*places, markers[0], markers[-1], *spans], np.uint64))
    return plans
