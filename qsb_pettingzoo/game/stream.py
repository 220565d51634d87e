"""How random streams are seeded and copied."""

import copy
from typing import Any, Self

import numpy as np

from qsb_pettingzoo.support.checks import checked_seed


def stream_from(seed: Any) -> np.random.Generator | None:
    """A new stream for a non-negative integer seed; None, meaning carry on, for None."""
    return None if seed is None else np.random.default_rng(checked_seed(seed))


class FreshStreamOnUnpickle:
    """`deepcopy` is exact, while unpickling keeps the game and starts a new `rng`.

    SuperSuit clones by pickle, and clones that shared a stream would all play the same games.
    """

    rng: np.random.Generator

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.rng = np.random.default_rng()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        clone = memo[id(self)] = object.__new__(type(self))
        vars(clone).update(copy.deepcopy(vars(self), memo))
        return clone
