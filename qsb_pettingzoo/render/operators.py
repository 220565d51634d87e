"""A measurement in words."""

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.born import Born, directions

_SHOWN = 5e-4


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
