"""What one player knows in each of many games."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch import moves
from qsb_pettingzoo.batch.buffers import Buffers
from qsb_pettingzoo.batch.observe import writer
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.sharing.base import Results
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Schedule, Shown, Turn
from qsb_pettingzoo.support.jit import require_compiler


class View:
    """One player's side of `count` games. It holds no chance and no order of play.

    Whoever owns it writes in the situation. An observation shows only what the player has seen by
    then, so the message and the outcomes may be written at any earlier time.

    Attributes:
        packed: Alice's fields, eight cells to a byte. Spare rows fill the last 64-bit word.
        guns: Bob's guns (B,), as cell numbers.
        history: All that turns can show the player (bits, B), as an observation orders it.
        settings: The settings (K, B) that the player has chosen, as numbers.
    """

    def __init__(
        self, config: GameConfig, agent: str, count: int, buffers: Buffers | None = None
    ) -> None:
        require_compiler()
        self.agent, self.count = agent, count
        self.schedule = schedule = config.schedule
        self._cells = config.layout.cells
        self._choices = config.boxes.settings[AGENTS.index(agent)] if config.boxes else 1
        fields, guns = (count + -count % 8, 0) if agent == ALICE else (0, count)
        self.packed = np.zeros((fields, (self._cells + 7) // 8), np.uint8)
        self.guns = np.zeros(guns, np.uint32)
        self.history = np.zeros((schedule.history.stop - schedule.history.start, count), np.uint8)
        self.settings = np.zeros((schedule.boxes, count), np.uint32)
        self._buffers = buffers or Buffers((count, schedule.size))

    @property
    def fields(self) -> Bits:
        """A copy of Alice's fields (B, N)."""
        return np.unpackbits(
            self.packed[: self.count], axis=1, count=self._cells, bitorder="little"
        )

    @fields.setter
    def fields(self, fields: Bits) -> None:
        self.packed[: self.count] = np.packbits(fields, axis=1, bitorder="little")

    @property
    def message(self) -> Bits:
        """The message (m, B) as this player has it, to read or to write into."""
        return self.rows(self.schedule.slices["comm"])

    @property
    def outcomes(self) -> Bits:
        """This player's outcomes (K, B), to read or to write into."""
        return self.rows(self.schedule.slices["outcomes"])

    def rows(self, part: slice) -> Bits:
        """The rows of `history` for some places of an observation, to read or to write into."""
        first = self.schedule.history.start
        return self.history[part.start - first : part.stop - first]

    def set_up(self, parts: Mapping[str, NDArray[Any]]) -> None:
        """Write in a situation: bits (B, length) by the name of their part, and guns (B,)."""
        for name, values in parts.items():
            if name == "field":
                self.fields = values
            elif name == "gun":
                self.guns[:] = values
            else:
                self.rows(self.schedule.slices[name])[:] = values.T

    def record(self, shown: Shown, results: Results) -> None:
        """Write results (bits, B) at the places that a turn or the deal shows."""
        for name, places in shown:
            self.rows(self.schedule.place(name, places))[:] = results[name]

    def choose(self, bits: Bits, turn: Turn) -> None:
        """Record the bits (turn.width, B) of a measuring turn as the settings of its boxes."""
        chosen = self.settings[turn.boxes.start : turn.boxes.stop]
        shown = self.rows(self.schedule.place("settings", dict(turn.shows)["settings"]))
        moves.choose_settings(np.ascontiguousarray(bits), self._choices, chosen, shown)

    def observe(self, played: int) -> NDArray[np.float32]:
        """Return new flat observations (B, D), as they are once `played` turns are over."""
        out, plan = self._buffers.take(), plan_of(self.schedule, self.agent, played)
        writer(self.count, self.schedule.size)(
            out, 0, self.count, self.packed, self.guns, self.history, plan
        )
        return out


@lru_cache(maxsize=1024)
def plan_of(schedule: Schedule, agent: str, played: int) -> NDArray[np.uint64]:
    """The numbers that tell the kernel what `agent` sees: places, then spans of the history."""
    parts, shown = schedule.slices, schedule.seen(agent, played).values()
    markers, history_at = schedule.markers(agent, played), schedule.history.start
    places = [parts["field"].stop, parts["gun"].start, history_at, markers[0], markers[-1]]
    spans = [end - history_at for part in shown for end in (part.start, part.stop)]
    return np.array([agent == ALICE, *places, *spans], np.uint64)
