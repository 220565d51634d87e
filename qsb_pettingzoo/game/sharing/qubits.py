"""The players share qubits. Every move is a measurement, and its outcome is a bit or the shot."""

import numpy as np

from qsb_pettingzoo.game.arrays import Array, library_of
from qsb_pettingzoo.game.bits import Bits, to_bits
from qsb_pettingzoo.game.born import Floats, born_rule
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.moves import OperatorMoves
from qsb_pettingzoo.game.qubits import MAX_MATRIX_PAIRS, SharedQubits
from qsb_pettingzoo.game.sharing.base import Examiner, Numbers, Results, Sharing, State
from qsb_pettingzoo.game.sharing.nothing import bobs_situations
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.support.checks import whole


class Qubits(Sharing):
    """The state is that of `Born`. The hidden entries are the coefficients of an effect."""

    track, moves, reported = "qubits", OperatorMoves, ("win", "shot")
    shared: SharedQubits

    def __init__(self, layout: GameLayout, shared: SharedQubits) -> None:
        super().__init__(layout, shared)
        bits = layout.comms_size
        if bits > 1:
            whole("with more than one bit, pairs", shared.pairs, 1, MAX_MATRIX_PAIRS)
        self.born = born = born_rule(shared, bits)
        shot = Turn(BOB, "shoot", born.size, 0, draws=range(bits, bits + 1))
        self.turns, self.draws = (*map(self._sending, range(bits)), shot), bits + 1
        self.hidden, self.alice_runs = born.size, 2 ** min(bits - 1, 64)
        copies, self.slowdown = (3, 1) if born.closed_form else (8, 4)
        self.floats, self.working_floats = born.floats, copies * born.floats

    def describe(self) -> list[str]:
        pairs, visibility = self.shared.pairs, self.shared.visibility
        words = [f"{pairs} qubit pair{'s' * (pairs > 1)}"]
        words += ["all observables"] * (self.shared.observables == "all")
        return words + [f"visibility {visibility:g}"] * (visibility < 1)

    def meaning(self) -> object:
        return self.shared.operators

    def deal(self, draws: Array) -> tuple[State, Results]:
        xp, state = library_of(draws), self.born.untouched()
        return xp.broadcast_to(xp.asarray(state), (*draws.shape[:-1], *state.shape)), {}

    def play(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        if turn.agent == BOB:
            return state, {"shot": self.born.bob_measures(state, move, draws)}
        outcome, state = self.born.alice_measures(state, move, draws)
        return state, {"comm": outcome}

    def alice_actions(self, examiner: Examiner, fields: Bits) -> Floats:
        """Her actions (F, 2**m − 1, A) on fields (F, N), as `Born.message_effects` takes them."""
        by_turn = []
        for turn in self.turns[:-1]:
            field, earlier = np.indices((len(fields), 2**turn.number)).reshape(2, -1)
            sent = to_bits(earlier, self.layout.comms_size)
            actions, _ = examiner.answers([turn], field=fields[field], comm=sent)
            by_turn.append(actions.reshape(len(fields), 2**turn.number, -1))
        return np.concatenate(by_turn, axis=1)

    def bob_actions(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> Floats:
        """His actions (G, M, A) for each of some guns (G,) with each of some messages (M,)."""
        parts = bobs_situations(guns, messages, self.layout)
        actions, _ = examiner.answers(self.turns[-1:], **parts)
        return actions.reshape(len(guns), len(messages), -1)

    def alice_table(
        self, examiner: Examiner, fields: Bits, rng: np.random.Generator | None = None
    ) -> Floats:
        effects = self.born.message_effects(self.alice_actions(examiner, fields))
        return effects.reshape(len(fields), -1)

    def bob_table(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> Floats:
        effects = self.born.effects(self.bob_actions(examiner, guns, messages))
        return np.asarray(effects * self.born.weights)

    def always_fires(self) -> Floats:
        return np.asarray(self.born.identity)

    def draw_shots(
        self, state: State, table: Floats, messages: Numbers, rng: np.random.Generator
    ) -> Bits:
        hers, chances = self.born.effect_of(state), np.empty((len(messages), len(table)))
        for message in np.unique(messages):
            games = messages == message
            chances[games] = hers[games] @ table[:, message].T
        return np.asarray(rng.random(chances.shape) < chances, np.uint8)

    def _sending(self, bit: int) -> Turn:
        own, is_last = range(bit, bit + 1), bit == self.layout.comms_size - 1
        shows, delivers = (("comm", own),), "comm" if is_last else None
        return Turn(ALICE, "send", self.born.size, bit, shows, delivers, draws=own)
