"""The players share nothing: Alice sends, and Bob shoots."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn


class Nothing(Sharing):
    """Each move is its own result. There is one hidden entry, so the tables are by message."""

    track = "classical"

    def __init__(self, layout: GameLayout, shared: None) -> None:
        super().__init__(layout, shared)
        self.turns = sending(layout, 0), shooting(0)

    def play(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        return state, as_chosen(turn, move)

    def alice_table(
        self, examiner: Examiner, fields: Bits, rng: np.random.Generator | None = None
    ) -> Any:
        sent, _ = examiner.answers(self.turns[:1], field=fields)
        return sparse_table(from_bits(sent)[:, None], 1.0, 2**self.layout.comms_size)

    def bob_table(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> Bits:
        shots, _ = examiner.answers(self.turns[1:], **bobs_situations(guns, messages, self.layout))
        return shots.reshape(len(guns), len(messages), 1)

    def draw_shots(
        self, state: State, table: NDArray[Any], messages: Numbers, rng: np.random.Generator
    ) -> Bits:
        return table[..., 0].T.take(messages, axis=0)


def sending(layout: GameLayout, number: int) -> Turn:
    """The turn on which Alice chooses her whole message."""
    bits = layout.comms_size
    return Turn(ALICE, "send", bits, number, shows=(("comm", range(bits)),), delivers="comm")


def shooting(number: int) -> Turn:
    """The turn on which Bob chooses his shot."""
    return Turn(BOB, "shoot", 1, number)


def as_chosen(turn: Turn, bits: Array) -> Results:
    """The results of a turn on which the player simply chooses the bits."""
    return {turn.delivers or "shot": bits}


def bobs_situations(
    guns: Numbers, messages: Numbers, layout: GameLayout, copies: int = 1
) -> dict[str, NDArray[Any]]:
    """Each gun with each message, and so many copies of each, as parts of observations."""
    heard = to_bits(np.tile(messages.repeat(copies), len(guns)), layout.comms_size)
    return {"gun": guns.repeat(len(messages) * copies), "comm": heard}
