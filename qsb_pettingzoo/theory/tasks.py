"""Version 1 of the benchmark. Its tasks, floors, references and budget never change."""

from dataclasses import dataclass
from typing import Any, Unpack

from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.game.names import TASK_GAMES
from qsb_pettingzoo.game.qubits import SharedQubits
from qsb_pettingzoo.scenarios import field_set as _names_the_fields  # noqa: F401
from qsb_pettingzoo.scenarios.named import FieldsName, Pieces
from qsb_pettingzoo.support.checks import one_of

TRACKS = "classical", "boxes", "qubits", "dialogue", "interactive", "large"
BUDGET = 2**22  # games in a run, with all restarts and the choice among them
BUDGETS = {"full": BUDGET, "small": 2**16}


@dataclass(frozen=True)
class Task:
    """A game of the benchmark, with three win rates.

    Attributes:
        config: The game.
        floor: The optimum without a message. On the dialogue and interactive tracks, it is the
            optimum when Bob says nothing and Alice has the same bits.
        reference: The best that was known for these players when the task was fixed.
        ceiling: The lowest ceiling that is proven for them. It is no part of a score.
        track: One of `TRACKS`.
    """

    config: GameConfig
    floor: float
    reference: float
    ceiling: float
    track: str

    def score(self, win_rate: Any) -> Any:
        """Put a win rate, or an array, on a scale with the floor at 0 and the reference at 1."""
        return (win_rate - self.floor) / (self.reference - self.floor)


def tasks(track: str | None = None) -> dict[str, Task]:
    """Return tasks of the benchmark by name.

    Args:
        track: "classical", "boxes", "qubits", "dialogue", "interactive" or "large". By default,
            every task.

    Raises:
        ValueError: There is no such track.
    """
    one_of("track", track, (None, *TRACKS))
    return {name: task for name, task in _TASKS.items() if track in (None, task.track)}


def _task(
    track: str, reference: float, ceiling: float, floor: float = 0.5, **game: Unpack[GameKeywords]
) -> Task:
    return Task(GameConfig(**game), floor, reference, ceiling, track)


def _named(track: str, name: FieldsName, side: int, floor: float = 0.5) -> Task:
    return _task(track, 1.0, 1.0, floor, fields=name, field_size=side, talk=Pieces(name, side).talk)


_MAJORITY = 0.5981903076171875
_TWO_BITS = 0.6502838134765625
_TASKS = {
    "4x4-1bit": _task("classical", _MAJORITY, _MAJORITY),
    "4x4-2bit": _task("classical", _TWO_BITS, _TWO_BITS, comms_size=2),
    "4x4-4bit": _task("classical", 0.7332000732421875, 0.7389068603516266, comms_size=4),
    "4x4-8bit": _task("classical", 0.850341796875, 0.850341796875, comms_size=8),
    # The `codebook` learner's sampled score, ± 0.0001, which beats every stored code.
    "8x8-4bit": _task("classical", 0.6143, 0.6221677700889859, field_size=8, comms_size=4),
    "4x4-4bit-noisy": _task(
        "classical", 0.66875, 0.689648925781314, comms_size=4, channel_noise=0.1
    ),
    "4x4-1bit-biased": _task("classical", 0.71875, 0.71875, 0.7, enemy_probability=0.3),
    "4x4-box": _task("boxes", 0.6027169274427363, 0.625, shared=SharedBoxes.entangled()),
    "2x2-boxes": _task("boxes", 0.75, 0.75, field_size=2, shared=SharedBoxes.entangled((2, 1))),
    "4x4-1pair": _task("qubits", 0.616373491129913, 0.625, shared=SharedQubits(1)),
    "4x4-8pairs": _task("qubits", 0.625, 0.625, shared=SharedQubits(8)),
    "1x4-2bit-2pairs": _task(
        "qubits",
        0.8535533905932737,
        0.8535533905932737,
        field_size=1,
        field_width=4,
        comms_size=2,
        shared=SharedQubits(2, "all"),
    ),
    "4x4-ask1": _task("dialogue", 0.645263671875, 0.645263671875, _MAJORITY, question_size=1),
    "4x4-ask2": _task("dialogue", 0.7109375, 0.7109375, _MAJORITY, question_size=2),
    "4x4-ask4": _task("dialogue", 1.0, 1.0, _MAJORITY, question_size=4),
    "4x4-ask2-2bit": _task("dialogue", 0.8125, 0.8125, _TWO_BITS, question_size=2, comms_size=2),
    "8x8-ask6": _task("dialogue", 1.0, 1.0, 0.5496733768739834, field_size=8, question_size=6),
    "4x4-lines": _named("interactive", "lines", 4, 0.765625),
    "4x4-stripes": _named("interactive", "stripes", 4, 0.796875),
    "4x4-halves": _named("interactive", "halves", 4, 0.83203125),
    "16x16-lines": _named("large", "lines", 16),
    "16x16-stripes": _named("large", "stripes", 16),
    "16x16-halves": _named("large", "halves", 16),
}
TASK_GAMES.update({name: task.config for name, task in _TASKS.items()})
