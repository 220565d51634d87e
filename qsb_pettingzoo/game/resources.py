"""What the players share: nothing, boxes or qubits. A resource only deals and measures.

Both are laws, as `game/arrays.py` describes them.
"""

from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Array, library_of
from qsb_pettingzoo.game.born import Born
from qsb_pettingzoo.game.boxes import SharedBoxes, disagreement
from qsb_pettingzoo.game.turns import AGENTS, ALICE, Turn

State = Any  # This is an array or nested tuples of them, whose shapes stay the same in a game.
Results = tuple[Array, ...]  # These are the bits for each of a turn's spans, or else the shot.


class Resource:
    """Nothing is shared. The other resources build on this.

    Attributes:
        draws: The uniform draws that a game sets aside for it.
    """

    draws = 0

    def deal(self, draws: Array) -> tuple[State, Results]:
        """The first state, and what both players see of it, for draws (..., coins)."""
        return (), ()

    def measure(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        """The next state and the results, for a move (..., turn.width) and the turn's draws."""
        raise NotImplementedError


class Boxes(Resource):
    """Boxes or coins. The state holds Alice's settings and outcomes, round by round."""

    def __init__(self, shared: SharedBoxes) -> None:
        self._shared = shared
        self._disagreement = disagreement(shared)
        self._dtype = np.min_scalar_type(2**shared.setting_bits)
        self.draws = 2 * shared.count

    def deal(self, draws: Array) -> tuple[State, Results]:
        xp = library_of(draws)
        shapes = [(*draws.shape[:-1], count) for count in self._shared.rounds]
        state = tuple((xp.zeros(shape, self._dtype), xp.zeros(shape, bool)) for shape in shapes)
        return state, (draws < 0.5,)

    def measure(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        xp = library_of(draws)
        settings, shown = self.settings(turn.agent, xp.asarray(move))
        if turn.agent == ALICE:
            outcomes = draws < 0.5
            state = (*state[: turn.number], (settings, outcomes), *state[turn.number + 1 :])
        else:
            her_settings, her_outcomes = state[turn.number]
            differ = draws < xp.asarray(self._disagreement)[her_settings, settings]
            outcomes = her_outcomes ^ differ
        return state, (shown, outcomes)

    def settings(self, agent: str, move: Array) -> tuple[Array, Array]:
        """The settings that a move's bits wrap to, as numbers (..., boxes) and as bits again."""
        bits = self._shared.setting_bits
        choices = self._shared.settings[AGENTS.index(agent)]
        move = move.astype(self._dtype)
        settings: Array = sum(move[..., place::bits] << place for place in range(bits))
        if choices == 2**bits:
            return settings, move
        settings = settings % choices
        shown = library_of(move).stack([settings >> place & 1 for place in range(bits)], axis=-1)
        return settings, shown.reshape(move.shape)


class Qubits(Resource):
    """Entangled pairs, which Alice measures once for each bit. The state is that of `Born`."""

    def __init__(self, born: Born, bits: int) -> None:
        self._born = born
        self.draws = bits + 1

    def deal(self, draws: Array) -> tuple[State, Results]:
        xp = library_of(draws)
        state = xp.asarray(self._born.untouched())
        return xp.broadcast_to(state, (*draws.shape[:-1], *state.shape)), ()

    def measure(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        if turn.agent == ALICE:
            outcome, state = self._born.alice_measures(state, move, draws)
        else:
            outcome = self._born.bob_measures(state, move, draws)
        return state, (outcome,)
