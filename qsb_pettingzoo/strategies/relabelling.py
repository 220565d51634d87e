"""Use any two-setting boxes as the PR boxes that they most resemble."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from qsb_pettingzoo.game.arrays import Floats

Merit = Callable[[Floats], tuple[float, ...]]

_PR_SIGNS = np.array([[1, 1], [1, -1]])


@dataclass(frozen=True)
class Relabelling:
    """What one player changes on their own side of every box."""

    swap: int  # 1 to give the box the other setting than the one meant
    flips: tuple[int, int]  # by the setting given: 1 to invert its outcome


def best_relabellings(table: Floats, merit: Merit) -> tuple[Relabelling, Relabelling, Floats]:
    """Alice's and Bob's relabellings with the highest merit, and the strengths that they give.

    `merit` gets a strength for each pair of settings as meant, which is 1 where the relabelled box
    always does what a perfect PR box would, and -1 where it never does. Ties keep the labels.
    """
    own = [Relabelling(swap, (first, last)) for swap, first, last in product((0, 1), repeat=3)]
    choices = []
    for alice, bob in product(own, own):
        flipped = table * (-1.0) ** np.add.outer(alice.flips, bob.flips)
        strengths = np.roll(flipped, (alice.swap, bob.swap), axis=(0, 1)) * _PR_SIGNS
        choices.append((alice, bob, strengths))
    # Rounded to significant digits, because a product over many boxes can be tiny.
    return max(choices, key=lambda choice: [float(f"{value:.12g}") for value in merit(choice[2])])
