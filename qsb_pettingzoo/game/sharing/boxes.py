"""The players share boxes or coins. Each measures them in rounds, and then moves as usual."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Array, Chances, library_of
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.boxes import SharedBoxes, box_kernel, disagreement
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
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn
from qsb_pettingzoo.support.checks import counted


class Boxes(Sharing):
    """The state holds Alice's settings and outcomes, round by round.

    A hidden entry is one setting and one outcome of hers for every box. Their number grows
    exponentially, and she reaches few of them, so her table is sparse.
    """

    track = "boxes"
    shared: SharedBoxes

    def __init__(self, layout: GameLayout, shared: SharedBoxes) -> None:
        super().__init__(layout, shared)
        self.boxes, self.setting_bits = shared.count, shared.setting_bits
        self.coins, self.draws = shared.count - sum(shared.rounds), 2 * shared.count
        self.shown_at_deal = (("outcomes", range(self.coins)),) if self.coins else ()
        last = len(shared.rounds)
        self._own_turns = {
            ALICE: (*self._measurements(ALICE), sending(layout, last)),
            BOB: (*self._measurements(BOB), shooting(last)),
        }
        self.turns = self._own_turns[ALICE] + self._own_turns[BOB]
        self._disagreement = disagreement(shared)
        self._choices = max(shared.settings)
        listed = min(self.boxes, 64)  # more are too many for any table
        self.alice_runs = self.bob_runs = 2**listed
        self.hidden = (2 * self._choices) ** listed

    def describe(self) -> list[str]:
        shared = self.shared
        if self.coins:
            return [counted(self.coins, "coin")]
        name = f"boxes {','.join(map(str, shared.rounds))}"
        if shared == SharedBoxes.entangled(shared.rounds):
            return [name]
        p_high = (1 + shared.table[0][0]) / 2
        if shared.settings == (2, 2) and np.allclose(shared.table, SharedBoxes.pr(p_high).table):
            return [f"{name} at p_high {p_high:g}"]
        return [f"{name} with correlations {np.round(shared.table, 3).tolist()}"]

    def deal(self, draws: Array) -> tuple[State, Results]:
        xp, games = library_of(draws), draws.shape[:-1]
        state = tuple(
            (xp.zeros((*games, count), int), xp.zeros((*games, count), bool))
            for count in self.shared.rounds
        )
        return state, {"outcomes": draws < 0.5}

    def play(self, state: State, turn: Turn, move: Array, draws: Array) -> tuple[State, Results]:
        if turn.kind != "measure":
            return state, as_chosen(turn, move)
        xp = library_of(draws)
        places = np.broadcast_to(np.arange(self.setting_bits), (*draws.shape, self.setting_bits))
        chosen = (xp.asarray(move, dtype=int).reshape(*draws.shape, -1) << places).sum(axis=-1)
        settings = chosen % self.shared.settings[AGENTS.index(turn.agent)]
        if turn.agent == ALICE:
            outcomes = draws < 0.5
            state = (*state[: turn.number], (settings, outcomes), *state[turn.number + 1 :])
        else:
            her_settings, her_outcomes = state[turn.number]
            differ = draws < xp.asarray(self._disagreement)[her_settings, settings]
            outcomes = her_outcomes ^ differ
        # A player sees the setting that was used, not the number that wrapped to it.
        shown = (settings[..., None] >> places & 1).reshape(*draws.shape[:-1], -1)
        return state, {"settings": shown, "outcomes": outcomes}

    def alice_table(
        self, examiner: Examiner, fields: Bits, rng: np.random.Generator | None = None
    ) -> Any:
        if rng is None:
            runs, outcomes = self.alice_runs, self._every_run(len(fields))
        else:
            runs, outcomes = 1, rng.integers(2, size=(len(fields), self.boxes), dtype=np.uint8)
        sent, settings = examiner.answers(
            self._own_turns[ALICE], field=fields.repeat(runs, axis=0), outcomes=outcomes
        )
        places = from_bits(sent) * self.hidden + self._entries(settings, outcomes)
        width = self.hidden << self.layout.comms_size
        return sparse_table(places.reshape(len(fields), runs), 1 / runs, width)

    def bob_table(self, examiner: Examiner, guns: Numbers, messages: Numbers) -> Chances:
        count = len(guns) * len(messages)
        parts = bobs_situations(guns, messages, self.layout, self.bob_runs)
        outcomes = self._every_run(count)
        shots, settings = examiner.answers(self._own_turns[BOB], outcomes=outcomes, **parts)
        table = np.zeros((count, self.hidden))
        table[np.arange(count).repeat(self.bob_runs), self._entries(settings, outcomes)] = (
            shots.flat
        )
        # Turn his entries into hers, one box at a time. The chance of his outcomes given hers is a
        # product over the boxes, even if settings depend on earlier outcomes, because each
        # outcome alone is a fair coin.
        given_hers = np.zeros((self._choices, 2, self._choices, 2))
        hers, his = self.shared.settings
        given_hers[:hers, :, :his] = 2 * box_kernel(self.shared)
        table = table.reshape(count, *[2 * self._choices] * self.boxes)
        for _ in range(self.boxes):  # each new axis goes last, so the order returns
            table = np.tensordot(table, given_hers.reshape(2 * self._choices, -1), axes=(1, 1))
        return table.reshape(len(guns), len(messages), self.hidden)

    def _measurements(self, agent: str) -> list[Turn]:
        turns, bits, first_draw = [], self.setting_bits, AGENTS.index(agent) * self.boxes
        for number, (start, stop) in enumerate(pairwise(accumulate(self.shared.rounds, initial=0))):
            boxes, draws = range(start, stop), range(first_draw + start, first_draw + stop)
            shows = ("settings", range(start * bits, stop * bits)), ("outcomes", boxes)
            width = len(boxes) * bits
            turns.append(Turn(agent, "measure", width, number, shows, draws=draws, boxes=boxes))
        return turns

    def _every_run(self, times: int) -> Bits:
        """All 2**K runs of outcomes, so many times over."""
        return np.tile(to_bits(np.arange(2**self.boxes), self.boxes), (times, 1))

    def _entries(self, settings: Numbers, outcomes: Bits) -> Numbers:
        """The hidden entry (B,) of one player's settings and outcomes (B, K)."""
        entries: Numbers = np.zeros(len(outcomes), np.int64)
        for box in range(self.boxes):
            entries = (entries * self._choices + settings[:, box]) * 2 + outcomes[:, box]
        return entries
