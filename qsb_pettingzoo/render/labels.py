"""How tables and charts name a game, its limits and a measurement."""

from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.born import Born, directions
from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.names import name_of
from qsb_pettingzoo.support.checks import counted
from qsb_pettingzoo.theory.limits import Limits

LIMIT_STYLES: dict[str, dict[str, Any]] = {
    "no_message": {"color": "#8a8f98", "linestyle": ":"},
    "majority": {"color": "#d98a1f", "linestyle": "-."},
    "classical_best": {"color": "#1d8a53", "linestyle": "--"},
    "classical_bound": {"color": "#0b4a2b", "linestyle": ":"},
    "quantum_best": {"color": "#b0339a", "linestyle": "-."},
    "quantum_bound": {"color": "#8250c8", "linestyle": "--"},
    "information_causality": {"color": "#c8404a", "linestyle": ":"},
}
_SHOWN = 5e-4


def describe_game(config: GameConfig) -> str:
    """The game in one line."""
    rows, cols = config.shape
    parts = [f"{rows} × {cols} field"]
    parts.append(f"talk {config.talk}" if config.talk else f"{config.comms_size}-bit message")
    fields = name_of(config.fields) or config.fields
    parts.append(str(fields or f"enemy probability {config.enemy_probability:g}"))
    parts.append(f"noise {config.channel_noise:g}")
    if config.question_size and not config.talk:
        parts.append(f"{config.question_size}-bit question")
    if config.question_noise:
        parts.append(f"question noise {config.question_noise:g}")
    if config.boxes:
        parts.append(_describe_boxes(config.boxes))
    if qubits := config.qubits:
        parts.append(counted(qubits.pairs, "qubit pair"))
        if qubits.observables == "all":
            parts.append("all observables")
        if qubits.visibility < 1:
            parts.append(f"visibility {qubits.visibility:g}")
    if config.reward_model:
        parts.append(type(config.reward_model).__name__)
    return ", ".join(parts)


def _describe_boxes(boxes: SharedBoxes) -> str:
    if not boxes.rounds:
        return counted(boxes.count, "coin")
    name = f"boxes {','.join(map(str, boxes.rounds))}"
    if boxes == SharedBoxes.entangled(boxes.rounds):
        return name
    p_high = (1 + boxes.table[0][0]) / 2
    if boxes.settings == (2, 2) and np.allclose(boxes.table, SharedBoxes.pr(p_high).table):
        return f"{name} at p_high {p_high:g}"
    return f"{name} with correlations {np.round(boxes.table, 3).tolist()}"


def limit_rows(known: Limits) -> dict[str, tuple[str, float | None, str]]:
    """Each limit's label, value and standing, by its name in `Limits`."""
    best = (
        ("classical optimum", "proven")
        if known.proven
        else ("best stored code", "not proven optimal")
    )
    entangled = "proven optimal" if known.quantum_proven else "exact score"
    return {
        "no_message": ("no message", known.no_message, "proven best without a message"),
        "majority": ("majority", known.majority, "exact score"),
        "classical_best": (best[0], known.classical_best, best[1]),
        "classical_bound": ("classical ceiling", known.classical_bound, "proven"),
        "quantum_best": ("best stored with these qubits", known.quantum_best, entangled),
        "quantum_bound": ("quantum ceiling", known.quantum_bound, "proven"),
        "information_causality": (
            "information causality",
            known.information_causality,
            "proven ceiling, classical and quantum",
        ),
    }


def describe_action(action: Floats, born: Born, most: int = 6) -> str:
    """The fixed move, or else the observable that is +1 for a 1, such as +0.707 X -0.707 Z."""
    effect = born.effects(action)
    if abs(effect[0] - round(effect[0])) < 1e-9:
        return f"always {round(effect[0])}"
    observable = directions(2 * effect - born.identity)
    names = born.qubits.operators
    terms = np.flatnonzero(np.abs(observable) >= _SHOWN)
    largest = np.sort(terms[np.argsort(-np.abs(observable[terms]), kind="stable")[:most]])
    long = born.qubits.pairs > 8
    words = [f"{observable[k]:+.3f} {f'P{k}' if long else names[k]}" for k in largest]
    if len(terms) > most:
        words.append(f"and {len(terms) - most} more")
    return " ".join(words)
