"""A game is a list of turns. This file makes that list, and lays out the observation around it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, count, pairwise
from typing import Any, Final, Literal, NamedTuple

import numpy as np

from qsb_pettingzoo.game.arrays import Integers, Numbers
from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.qubits import SharedQubits, action_size
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, unknown

ALICE: Final = "alice_0"
BOB: Final = "bob_0"
AGENTS: Final = (ALICE, BOB)
MAX_SPEECHES = 16


class Speech(NamedTuple):
    """A player says so many bits, each of which flips on its way with probability `noise`."""

    agent: str
    bits: int
    noise: float


def read_talk(talk: Any) -> list[tuple[str, int]]:
    """The speaker and the bits of each turn in text such as "A1 B2 A1"."""
    wanted = "talk must be turns such as 'A1 B2 A1', each A or B and then at least 1 bit"
    if not isinstance(talk, str):
        raise BadTypeError(f"{wanted}, got {talk!r}")
    words = talk.upper().replace(",", " ").split()
    if not words or not all(re.fullmatch("[AB][1-9][0-9]{0,8}", word) for word in words):
        raise BadValueError(f"{wanted}, got {talk!r}")
    if len(words) > MAX_SPEECHES:
        raise BadValueError(f"talk must have at most {MAX_SPEECHES} turns, got {len(words)}")
    speakers = [ALICE if word[0] == "A" else BOB for word in words]
    if any(first == second for first, second in pairwise([*speakers, BOB])):
        raise BadValueError(f"in talk, speakers must alternate and A must be last, got {talk!r}")
    return [(agent, int(word[1:])) for agent, word in zip(speakers, words, strict=True)]


class Span(NamedTuple):
    """Some places in a player's history, all within one part of the observation."""

    part: str
    start: int
    stop: int

    @property
    def rows(self) -> slice:
        """The places, as an index into the history."""
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class Turn:
    """One move of one player.

    Attributes:
        index: Its place among all turns.
        spoken: The bits that were spoken before it.
        width: The bits in the move, or the numbers in an operator.
        number: Its place among this player's own turns.
        move: Where the player's history records the bits that they chose.
        outcome: Where it records what they measured.
        channel: The places that are then copied to the other player. A private turn has none.
        noise: The probability that the channel flips each of those bits. A policy does not see it,
            so turns that differ only in it are equal.
        draws: The resource's uniform draws that it takes. A turn that takes any is a measurement.
        boxes: The boxes that it measures.
    """

    agent: str
    kind: Literal["ask", "measure", "send", "shoot"]
    width: int
    number: int = 0
    move: Span | None = None
    outcome: Span | None = None
    channel: Span | None = None
    noise: float = field(default=0.0, compare=False)
    draws: range = range(0)
    boxes: range = range(0)
    index: int = 0
    spoken: int = 0

    @property
    def transcripts(self) -> int:
        """The ways in which the talk can have gone before this turn."""
        return 1 << self.spoken

    @property
    def bits(self) -> int:
        """The bits that the move yields. The shot is one, and so is a measurement of qubits."""
        return self.width if self.move else 1

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        """Where the turn's results go, in their order. The shot has no place."""
        return tuple(span for span in (self.move, self.outcome) if span)


class Schedule:
    """The turns of a game and the offsets in its observations, which every form reads here.

    Attributes:
        turns: All turns in order. The last is the shot.
        channels: The places that each delivery copies, in order.
        dealt: Where both histories record what the resource shows at the deal.
        slices: Where each part lies in a flat observation of `size` floats.
        history: Where the parts lie that the turns fill in. It has `history_size` places.
        boxes, coins, setting_bits: The outcomes of boxes that each player sees, how many of those
            come with the deal, and the bits in a setting.
        before_bob: How many turns come before Bob's first, and so cannot depend on the gun.
        width: The widest move.
        reported: What a player's info holds once the game is over.
    """

    def __init__(
        self, cells: int, speeches: Sequence[Speech], shared: SharedBoxes | SharedQubits | None
    ) -> None:
        boxes = shared if isinstance(shared, SharedBoxes) else None
        self.boxes = boxes.count if boxes else 0
        self.coins = self.boxes - sum(boxes.rounds) if boxes else 0
        self.setting_bits = boxes.setting_bits if boxes else 1
        lengths = {
            "field": cells,
            "gun": cells,
            "comm": sum(speech.bits for speech in speeches if speech.agent == ALICE),
            "question": sum(speech.bits for speech in speeches if speech.agent == BOB),
            "settings": self.boxes * self.setting_bits,
            "outcomes": self.boxes,
            "role": len(AGENTS),
        }
        ends = pairwise(accumulate(lengths.values(), initial=0))
        self.slices = {name: slice(*end) for name, end in zip(lengths, ends, strict=True)}
        self.history = slice(self.slices["comm"].start, self.slices["role"].start)
        self.history_size = self.history.stop - self.history.start
        self.dealt = (self.span("outcomes"),) if self.coins else ()

        turns = [*self._spoken(speeches), Turn(BOB, "shoot", 1)]
        if boxes:
            *spoken, shot = turns
            turns = [*self._rounds(ALICE, boxes), *spoken, *self._rounds(BOB, boxes), shot]
        elif isinstance(shared, SharedQubits):
            turns = self._measured(*turns, size=action_size(shared))
        self.turns = _numbered(turns)
        self.channels = [turn.channel for turn in turns if turn.channel]

        self.size = self.slices["role"].stop + 1 + max(turn.number for turn in self.turns)
        self.slices["turn"] = slice(self.slices["role"].stop, self.size)
        self.before_bob = self.turns_of(BOB)[0].index
        self.width = max(turn.width for turn in turns)
        self.reported = ("win", "shot") if turns[-1].draws else ("win",)

    @cached_property
    def spoken_places(self) -> Integers:
        """Where the spoken bits lie in an observation, in the order spoken."""
        places = np.arange(self.history.start, self.history.stop)
        return np.concatenate([places[span.rows] for span in self.channels])

    def turn_indices(self, observations: Numbers) -> Integers:
        """The index (B,) of the turn that each row (B, D) is on, or −1 if its player waits."""
        weights, indices = self._turn_codes
        marks = observations[:, self.slices["role"].start + 1 :] > 0
        return indices.take(marks @ weights, mode="clip")

    @cached_property
    def _turn_codes(self) -> tuple[Integers, Integers]:
        """Weights that make one number of Bob's role and the turn's one-hot, and its meanings."""
        numbers = self.size - self.slices["turn"].start
        indices = np.full((len(AGENTS), 1 + numbers), -1)
        for turn in self.turns:
            indices[AGENTS.index(turn.agent), 1 + turn.number] = turn.index
        return np.array([1 + numbers, *range(1, 1 + numbers)]), indices

    def turns_of(self, agent: str) -> list[Turn]:
        """One player's turns, in order."""
        return [turn for turn in self.turns if turn.agent == agent]

    def span(self, part: str, start: int = 0, stop: int | None = None) -> Span:
        """Some places of a part, counted from its beginning; by default all of them."""
        places = self.slices[part]
        first = places.start - self.history.start
        length = places.stop - places.start if stop is None else stop
        return Span(part, first + start, first + length)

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

    def received(self, agent: str, played: int) -> list[Span]:
        """What an agent has heard or measured once `played` turns are over, in that order."""
        spans = (
            turn.outcome if turn.agent == agent else turn.channel for turn in self.turns[:played]
        )
        return [*self.dealt, *filter(None, spans)]

    def seen(self, agent: str, played: int) -> dict[str, slice]:
        """By part, the places of an observation that an agent has filled or received by then."""
        moves = [turn.move for turn in self.turns[:played] if turn.agent == agent and turn.move]
        return {
            span.part: slice(self.slices[span.part].start, self.history.start + span.stop)
            for span in self.received(agent, played) + moves  # A part fills up from its start.
        }

    def _spoken(self, speeches: Sequence[Speech]) -> list[Turn]:
        """Alice's speeches fill `comm` from its start, and Bob's fill `question`."""
        turns = []
        said = dict.fromkeys(AGENTS, 0)
        for agent, bits, noise in speeches:
            span = self.span(
                "comm" if agent == ALICE else "question", said[agent], said[agent] + bits
            )
            said[agent] += bits
            kind: Literal["send", "ask"] = "send" if agent == ALICE else "ask"
            turns.append(Turn(agent, kind, bits, move=span, channel=span, noise=noise))
        return turns

    def _rounds(self, agent: str, boxes: SharedBoxes) -> list[Turn]:
        """A player measures the boxes in private, a round at a time."""
        bits = boxes.setting_bits
        first_draw = AGENTS.index(agent) * boxes.count
        return [
            Turn(
                agent,
                "measure",
                width=(stop - start) * bits,
                move=self.span("settings", start * bits, stop * bits),
                outcome=self.span("outcomes", start, stop),
                draws=range(first_draw + start, first_draw + stop),
                boxes=range(start, stop),
            )
            for start, stop in pairwise(accumulate(boxes.rounds, initial=0))
        ]

    def _measured(self, message: Turn, shot: Turn, *, size: int) -> list[Turn]:
        """With qubits, each bit and the shot is an outcome. The bits arrive together."""
        bits = message.width
        *private, last = (
            Turn(
                ALICE,
                "send",
                size,
                outcome=self.span("comm", bit, bit + 1),
                draws=range(bit, bit + 1),
            )
            for bit in range(bits)
        )
        return [
            *private,
            replace(last, channel=message.channel, noise=message.noise),
            replace(shot, width=size, draws=range(bits, bits + 1)),
        ]


def _numbered(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    """The turns with their places, and with the bits that come before each."""
    numbers = {agent: count() for agent in AGENTS}
    spoken = accumulate((turn.bits * (turn.kind != "measure") for turn in turns), initial=0)
    return tuple(
        replace(turn, index=index, number=next(numbers[turn.agent]), spoken=next(spoken))
        for index, turn in enumerate(turns)
    )


def other(agent: str) -> str:
    """The player who is not `agent`."""
    return BOB if agent == ALICE else ALICE


def known(agent: str) -> str:
    """Return the agent's name, or raise ValueError if it is neither Alice's nor Bob's."""
    if agent not in AGENTS:
        raise BadValueError(unknown("agent", agent, AGENTS))
    return agent


def check_by_agent(actions: Any, movers: Sequence[str]) -> None:
    """Refuse what is not a dict of actions by agent name, or lacks one of a mover."""
    if not isinstance(actions, Mapping):
        raise BadTypeError(f"actions must be a dict by agent name, got {actions!r}")
    for agent in actions:
        known(agent)
    for agent in movers:
        if agent not in actions:
            raise BadValueError(f"{agent} moves now, but has no action in {actions!r}")
