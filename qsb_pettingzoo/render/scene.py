"""What a picture shows, apart from how it is drawn, and the same as plain text."""

from collections.abc import Sequence

import numpy as np

from qsb_pettingzoo.game.arrays import from_bits
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.rewards import positions
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB
from qsb_pettingzoo.render.labels import describe_action
from qsb_pettingzoo.scenarios.hazards import HazardModel

NAMES = {ALICE: "Alice", BOB: "Bob"}


class Scene:
    """One moment of a match that has been dealt, as a spectator sees it.

    Attributes:
        exposure: For each cell, the probability that a hazard acts on a shot there.
        sent, received: Alice's bits so far. A turn's bits arrive together.
        question, settings, outcomes: By agent, these parts so far, as that player knows them.
        measurements: By agent, what each move on the qubits was.
        win: None until Bob shoots.
    """

    def __init__(self, match: Match) -> None:
        self.config = config = match.config
        self.field, self.gun = match.position()
        self.exposure = np.zeros(config.shape)
        if isinstance(model := config.reward_model, HazardModel):
            self.exposure.flat[:] = model.exposure(positions(np.arange(config.cells), config.shape))
        self.sent, self.received = _seen(match, "comm").values()
        self.question = _seen(match, "question")
        self.settings = _seen(match, "settings", config.schedule.setting_bits)
        self.outcomes = _seen(match, "outcomes")
        self.measurements = _measurements(match) if config.qubits else {}
        self.win = bool(match.win) if match.over else None
        self.caption = _caption(match, bool(self.field[self.gun]))


def _seen(match: Match, part: str, bits: int = 1) -> dict[str, list[int]]:
    """By agent, the numbers of so many bits each that one part of the observation holds so far."""
    numbers = {}
    for agent in AGENTS:
        places = match.schedule.seen(agent, match.played).get(part, slice(0))
        numbers[agent] = from_bits(match.observe(agent)[places].reshape(-1, bits)).tolist()
    return numbers


def _measurements(match: Match) -> dict[str, list[str]]:
    measurements: dict[str, list[str]] = {agent: [] for agent in AGENTS}
    for turn, action in zip(match.schedule.turns, match.moves, strict=False):
        words = describe_action(action, match.config.born, most=3)
        if turn.agent == BOB and "Y" in words:
            words += ", transposed"
        measurements[turn.agent].append(words)
    return measurements


def _caption(match: Match, enemy: bool) -> str:
    if not match.over:
        verb = "measure" if match.turn.draws else match.turn.kind.replace("shoot", "decide")
        words = f"{NAMES[match.turn.agent]} to {verb}"
        if match.config.talk and match.turn.channel:
            words += f": turn {match.played + 1} of {match.config.talk}"
        return words
    verdict = "Win" if match.win else "Loss"
    shot = "fires at" if match.shot else "holds fire over"
    target = "an enemy" if enemy else "open water"
    return f"{verdict}: Bob {shot} {target}. Reward {match.reward:g}"


def draw_text(scene: Scene) -> str:
    """Both players' grids side by side, then the boxes, the message and the verdict."""
    left = field_lines(scene)
    right = gun_lines(scene)
    width = max(map(len, left)) + 4
    lines = [hers.ljust(width) + his for hers, his in zip(left, right, strict=True)]
    for agent in AGENTS:
        lines += box_lines(scene, agent)
        moves = scene.measurements.get(agent, [])
        lines += [labelled(f"{NAMES[agent]}'s move", [move]) for move in moves]
    lines += question_lines(scene, BOB)
    if scene.question[ALICE] != scene.question[BOB]:
        lines.append(labelled("arrived as", scene.question[ALICE]))
    if scene.sent:
        lines.append(labelled("sent", scene.sent))
    if scene.received:
        lines.append(labelled("received", scene.received))
        flips = [" ^"[a != b] for a, b in zip(scene.sent, scene.received, strict=True)]
        if "^" in flips:
            lines.append(labelled("flipped", flips))
    return "\n".join([*lines, scene.caption])


def field_lines(scene: Scene) -> list[str]:
    """Alice's view: # for an enemy."""
    return ["Alice's field", *map(" ".join, np.where(scene.field, "#", "."))]


def gun_lines(scene: Scene) -> list[str]:
    """Bob's view: + for the gun, ! where a hazard is likely and : where it is possible."""
    marks = np.select([scene.exposure >= 0.5, scene.exposure >= 0.1], ["!", ":"], ".")
    marks[scene.gun] = "*" if marks[scene.gun] == "!" else "+"  # * is a gun in a zone
    return ["Bob's gun", *map(" ".join, marks)]


def question_lines(scene: Scene, agent: str) -> list[str]:
    """All that Bob has asked so far, as one player knows it."""
    return [labelled("Bob's question", scene.question[agent])] if scene.question[agent] else []


def box_lines(scene: Scene, agent: str) -> list[str]:
    """One player's settings and outcomes so far."""
    rows = {"settings": scene.settings[agent], "outcomes": scene.outcomes[agent]}
    return [labelled(f"{NAMES[agent]}'s {name}", row) for name, row in rows.items() if row]


def labelled(label: str, values: Sequence[int | str]) -> str:
    """A row of values that lines up with the others."""
    return f"{label:<18}{' '.join(map(str, values))}".rstrip()
