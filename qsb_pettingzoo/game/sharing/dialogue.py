"""Bob first asks a question, which arrives as sent. Alice answers, and Bob shoots."""

from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Array
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.sharing.base import (
    Examiner,
    Numbers,
    Results,
    Sharing,
    State,
    sparse_table,
)
from qsb_pettingzoo.game.sharing.nothing import as_chosen, bobs_situations, sending, shooting
from qsb_pettingzoo.game.turns import BOB, Turn


class Dialogue(Sharing):
    """The players share the question, so that is the hidden entry of their tables."""

    track = "dialogue"

    def __init__(self, layout: GameLayout, question_size: int) -> None:
        super().__init__(layout, None)
        shows = (("question", range(question_size)),)
        asking = Turn(BOB, "ask", question_size, 0, shows, delivers="question")
        self.turns = asking, sending(layout, 0), shooting(1)
        self.question_bits = question_size
        self.hidden = self.alice_runs = 2**question_size

    def describe(self) -> list[str]:
        return [f"{self.question_bits}-bit question"]

    def play(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        return state, as_chosen(turn, move)

    def alice_messages(self, examiner: Examiner, fields: Bits) -> Bits:
        """Her message (F, 2**k, m) on each of the fields (F, N), for each question."""
        field, question = np.indices((len(fields), self.hidden)).reshape(2, -1)
        asked = to_bits(question, self.question_bits)
        sent, _ = examiner.answers([self.turns[1]], field=fields[field], question=asked)
        return sent.reshape(len(fields), self.hidden, -1)

    def bob_moves(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> tuple[Bits, Bits]:
        """His question (G, k) at each of the guns, and then his shot (G, M) on each message."""
        asked, _ = examiner.answers([self.turns[0]], gun=guns)
        parts = bobs_situations(guns, messages, self.layout)
        parts["question"] = asked.repeat(len(messages), axis=0)
        shots, _ = examiner.answers([self.turns[2]], **parts)
        return asked, shots.reshape(len(guns), len(messages))

    def alice_table(
        self, examiner: Examiner, fields: Bits, rng: np.random.Generator | None = None
    ) -> Any:
        messages = from_bits(self.alice_messages(examiner, fields))
        places = messages * self.hidden + np.arange(self.hidden)
        return sparse_table(places, 1.0, self.hidden << self.layout.comms_size)

    def bob_table(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> Bits:
        asked, shots = self.bob_moves(examiner, guns, messages)
        table = np.zeros((*shots.shape, self.hidden), np.uint8)
        table[np.arange(len(guns)), :, from_bits(asked)] = shots
        return table
