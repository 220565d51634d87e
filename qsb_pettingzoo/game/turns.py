"""The turns of a game, and where each part of an observation lies."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Final, Literal

if TYPE_CHECKING:
    from qsb_pettingzoo.game.sharing.base import Sharing

ALICE: Final = "alice_0"
BOB: Final = "bob_0"
AGENTS: Final = (ALICE, BOB)

Shown = tuple[tuple[str, range], ...]  # parts of an observation, each with some of its places


@dataclass(frozen=True)
class Turn:
    """One move of one player.

    Attributes:
        width: The bits in the move, or the numbers in an operator.
        number: Its place among this player's own turns.
        shows: Where the mover's observation records the results.
        delivers: The part that the other player gets when this turn is over, if any. Only the
            message, "comm", passes through the noisy channel.
        draws: Which of the game's uniform draws it takes.
        boxes: The boxes that it measures.
    """

    agent: str
    kind: Literal["ask", "measure", "send", "shoot"]
    width: int
    number: int
    shows: Shown = ()
    delivers: str | None = None
    draws: range = range(0)
    boxes: range = range(0)


class Schedule:
    """Turns, action widths and observation offsets; every form of the game reads them here.

    Attributes:
        before_bob: How many turns come before Bob's first, and so cannot depend on the gun.
        slices: Where each part lies in a flat observation of `size` floats.
        history: Where the parts lie that the turns fill in.
    """

    def __init__(self, sharing: "Sharing") -> None:
        self.turns, self._dealt = sharing.turns, sharing.shown_at_deal
        self.boxes, self.coins = sharing.boxes, sharing.coins
        self.setting_bits = sharing.setting_bits
        self.own_width = {
            agent: max(turn.width for turn in self.turns_of(agent)) for agent in AGENTS
        }
        self.before_bob = self.turns.index(self.turns_of(BOB)[0])
        self.width = max(self.own_width.values())

        lengths = {
            "field": sharing.layout.cells,
            "gun": sharing.layout.cells,
            "comm": sharing.layout.comms_size,
            "question": sharing.question_bits,
            "settings": self.boxes * self.setting_bits,
            "outcomes": self.boxes,
            "role": len(AGENTS),
            "turn": 1 + max(turn.number for turn in self.turns),
        }
        ends = pairwise(accumulate(lengths.values(), initial=0))
        self.slices = {name: slice(*end) for name, end in zip(lengths, ends, strict=True)}
        self.history = slice(self.slices["comm"].start, self.slices["role"].start)
        self.size = sum(lengths.values())

    def turns_of(self, agent: str) -> list[Turn]:
        """One player's turns, in order."""
        return [turn for turn in self.turns if turn.agent == agent]

    def parts(self, agent: str | None) -> dict[str, slice]:
        """The non-empty parts of an agent's own view; with None, of a view that serves both."""
        hidden = {ALICE: ("gun", "role"), BOB: ("field", "role"), None: ()}[agent]
        return {
            name: part
            for name, part in self.slices.items()
            if name not in hidden and part.stop > part.start
        }

    def place(self, name: str, within: range) -> slice:
        """Where some places of a part lie in an observation."""
        start = self.slices[name].start
        return slice(start + within.start, start + within.stop)

    def markers(self, agent: str, played: int) -> list[int]:
        """The places that are 1 in `role` and `turn` once `played` turns are over."""
        places = [self.slices["role"].start + AGENTS.index(agent)]
        if played < len(self.turns) and self.turns[played].agent == agent:
            places.append(self.slices["turn"].start + self.turns[played].number)
        return places

    def seen(self, agent: str, played: int) -> dict[str, slice]:
        """By part, the places that the deal and the first `played` turns have shown an agent."""
        seen = {name: self.place(name, places) for name, places in self._dealt}
        for turn in self.turns[:played]:
            if turn.agent == agent:  # a part fills up from its start
                seen |= {name: self.place(name, range(places.stop)) for name, places in turn.shows}
            elif turn.delivers:
                seen[turn.delivers] = self.slices[turn.delivers]
        return seen


def other(agent: str) -> str:
    """The player who is not `agent`."""
    return BOB if agent == ALICE else ALICE
