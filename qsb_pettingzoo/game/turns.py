"""The turns of a game, and where each part of an observation lies."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Final, Literal

from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.qubits import SharedQubits, action_size

ALICE: Final = "alice_0"
BOB: Final = "bob_0"
AGENTS: Final = (ALICE, BOB)


@dataclass(frozen=True)
class Turn:
    """One move of one player."""

    agent: str
    kind: Literal["measure", "send", "shoot"]
    width: int  # bits that the move uses; with qubits, the numbers in an action
    number: int  # its place among this player's own turns
    boxes: range = range(0)  # the boxes that it measures


class Schedule:
    """Turns, action widths and observation offsets; every form of the game reads them here."""

    def __init__(self, layout: GameLayout, shared: SharedBoxes | SharedQubits | None) -> None:
        boxes = shared if isinstance(shared, SharedBoxes) else None
        rounds = boxes.rounds if boxes else ()
        self.boxes = boxes.count if boxes else 0
        self.coins = self.boxes - sum(rounds)
        self.setting_bits = boxes.setting_bits if boxes else 1

        if isinstance(shared, SharedQubits):
            size = action_size(shared)
            hers = [Turn(ALICE, "send", size, bit) for bit in range(layout.comms_size)]
            his = [Turn(BOB, "shoot", size, 0)]
        else:
            groups = [range(*ends) for ends in pairwise(accumulate(rounds, initial=0))]
            hers, his = (self._measurements(agent, groups) for agent in AGENTS)
            hers.append(Turn(ALICE, "send", layout.comms_size, len(rounds)))
            his.append(Turn(BOB, "shoot", 1, len(rounds)))
        self.turns, self._her_turns = (*hers, *his), len(hers)
        self._bit_by_bit = isinstance(shared, SharedQubits)
        # The uniform draws that the players' measurements take in one game.
        self.draws = len(self.turns) if self._bit_by_bit else 2 * self.boxes
        self.own_width = {
            agent: max(turn.width for turn in self.turns if turn.agent == agent) for agent in AGENTS
        }
        self.width = max(self.own_width.values())

        lengths = {
            "field": layout.cells,
            "gun": layout.cells,
            "comm": layout.comms_size,
            "settings": self.boxes * self.setting_bits,
            "outcomes": self.boxes,
            "role": len(AGENTS),
            "turn": len(hers),
        }
        ends = pairwise(accumulate(lengths.values(), initial=0))
        self.slices = {name: slice(*end) for name, end in zip(lengths, ends, strict=True)}
        self.size = sum(lengths.values())

    def parts(self, agent: str | None) -> dict[str, slice]:
        """The non-empty parts of an agent's own view; with None, of a view that serves both."""
        hidden = {ALICE: ("gun", "role"), BOB: ("field", "role"), None: ()}[agent]
        return {
            name: part
            for name, part in self.slices.items()
            if name not in hidden and part.stop > part.start
        }

    def markers(self, agent: str, played: int) -> list[int]:
        """The places that are 1 in `role` and `turn` once `played` turns are over."""
        places = [self.slices["role"].start + AGENTS.index(agent)]
        if played < len(self.turns) and self.turns[played].agent == agent:
            places.append(self.slices["turn"].start + self.turns[played].number)
        return places

    def measured(self, agent: str, played: int) -> int:
        """How many boxes an agent has measured once `played` turns are over."""
        return sum(len(turn.boxes) for turn in self.turns[:played] if turn.agent == agent)

    def has_sent(self, played: int) -> bool:
        """Whether the whole message has gone once `played` turns are over."""
        return played >= self._her_turns

    def message_seen(self, agent: str, played: int) -> slice:
        """Where the bits of the message that an agent has by then lie in an observation."""
        start = self.slices["comm"].start
        so_far = slice(start, start + played * (self._bit_by_bit and agent == ALICE))
        return self.slices["comm"] if self.has_sent(played) else so_far

    def settings_of(self, boxes: range) -> slice:
        """Where the settings of these boxes lie in an observation."""
        start, bits = self.slices["settings"].start, self.setting_bits
        return slice(start + boxes.start * bits, start + boxes.stop * bits)

    def outcomes_of(self, boxes: range) -> slice:
        """Where the outcomes of these boxes lie in an observation."""
        start = self.slices["outcomes"].start
        return slice(start + boxes.start, start + boxes.stop)

    def _measurements(self, agent: str, groups: list[range]) -> list[Turn]:
        return [
            Turn(agent, "measure", len(group) * self.setting_bits, number, group)
            for number, group in enumerate(groups)
        ]
