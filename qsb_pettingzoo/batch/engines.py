"""How a batch plays the turns of each kind of sharing.

Games run along the last axis here: draws are (count, B), and results are (bits, B).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch import moves
from qsb_pettingzoo.game.bits import MAX_INTEGER_BITS, Bits
from qsb_pettingzoo.game.boxes import disagreement
from qsb_pettingzoo.game.sharing.base import Results, Sharing, State
from qsb_pettingzoo.game.sharing.nothing import as_chosen
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Turn

Draws = NDArray[np.float64]

_INT64 = np.dtype(np.int64)


class ByLaw:
    """Runs the law itself, which suits any kind. Its subclasses restate it in compiled kernels.

    Attributes:
        outcomes: With qubits, the bits (B,) that the last move measured.
    """

    def __init__(self, sharing: Sharing, count: int) -> None:
        self._sharing, self._count = sharing, count
        self._state: State = ()
        self.outcomes: Bits | None = None

    @property
    def state(self) -> State:
        """The state of the games, as `Sharing.draw_shots` takes it."""
        return self._state

    def deal(self, draws: Draws) -> Results:
        """Start new games, and return what both players see of them."""
        self._state, results = self._sharing.deal(draws.T)
        return _transposed(results)

    def play(self, turn: Turn, checked: NDArray[Any], draws: Draws) -> Results:
        """Play checked moves (B, turn.width)."""
        self._state, results = self._sharing.play(self._state, turn, checked, draws.T)
        return _transposed(results)

    def play_unchecked(self, turn: Turn, actions: Any, width: int, draws: Draws) -> Results | None:
        """Check and play actions of the usual type in one pass; else do nothing and return None."""
        return None


class CompiledBits(ByLaw):
    """For turns on which the player simply chooses the bits."""

    def __init__(self, sharing: Sharing, count: int) -> None:
        super().__init__(sharing, count)
        self._bits = np.zeros((max(turn.width for turn in sharing.turns), count), np.uint8)

    def play(self, turn: Turn, checked: NDArray[Any], draws: Draws) -> Results:
        self._bits[: turn.width] = checked.T
        return self._results(turn, draws)

    def play_unchecked(self, turn: Turn, actions: Any, width: int, draws: Draws) -> Results | None:
        allowed = (
            are_int64s(actions, self._count)
            and width <= MAX_INTEGER_BITS
            and moves.unpack(actions, 1 << width, self._bits, turn.width)
        )
        return self._results(turn, draws) if allowed else None

    def _results(self, turn: Turn, draws: Draws) -> Results:
        return as_chosen(turn, self._bits[: turn.width])


class CompiledBoxes(CompiledBits):
    """Adds the turns on which boxes are measured."""

    def __init__(self, sharing: Sharing, count: int) -> None:
        super().__init__(sharing, count)
        self._disagreement = disagreement(sharing.shared)
        self._settings = np.zeros((len(AGENTS), sharing.boxes, count), np.uint32)
        self._outcomes = np.zeros((len(AGENTS), sharing.boxes, count), np.uint8)

    def deal(self, draws: Draws) -> Results:
        return {"outcomes": draws < 0.5}

    def _results(self, turn: Turn, draws: Draws) -> Results:
        if turn.kind != "measure":
            return super()._results(turn, draws)
        player, boxes = AGENTS.index(turn.agent), slice(turn.boxes.start, turn.boxes.stop)
        settings, outcomes = self._settings[:, boxes], self._outcomes[:, boxes]
        shown = np.empty((turn.width, self._count), np.uint8)
        moves.choose_settings(self._bits, self._disagreement.shape[player], settings[player], shown)
        if turn.agent == ALICE:
            np.less(draws, 0.5, out=outcomes[0].view(bool))
        else:
            hers, his = outcomes
            moves.answer_bob(settings[0], settings[1], draws, self._disagreement, hers, his)
        return {"settings": shown, "outcomes": outcomes[player]}


def are_int64s(actions: Any, count: int) -> bool:
    """Whether actions are of the one type that the kernels check themselves."""
    return type(actions) is np.ndarray and actions.dtype is _INT64 and actions.shape == (count,)


def _transposed(results: Results) -> Results:
    return {name: np.asarray(bits, np.uint8).T for name, bits in results.items()}
