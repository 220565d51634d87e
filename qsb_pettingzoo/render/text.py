"""A scene as plain text."""

from collections.abc import Sequence

import numpy as np

from qsb_pettingzoo.game.turns import AGENTS
from qsb_pettingzoo.render.scene import NAMES, Scene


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
    lines += question_lines(scene)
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


def question_lines(scene: Scene) -> list[str]:
    """Bob's question, once he has asked it."""
    return [labelled("Bob's question", scene.question)] if scene.question else []


def box_lines(scene: Scene, agent: str) -> list[str]:
    """One player's settings and outcomes so far."""
    rows = {"settings": scene.settings[agent], "outcomes": scene.outcomes[agent]}
    return [labelled(f"{NAMES[agent]}'s {name}", row) for name, row in rows.items() if row]


def labelled(label: str, values: Sequence[int | str]) -> str:
    """A row of values that lines up with the others."""
    return f"{label:<18}{' '.join(map(str, values))}".rstrip()
