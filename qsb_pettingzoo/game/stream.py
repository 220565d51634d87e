"""How random streams are seeded and copied."""

import copy
import os
import weakref
from typing import Any

import numpy as np

from qsb_pettingzoo.support.checks import BadTypeError, checked_seed

_unseeded: "weakref.WeakSet[Stream]" = weakref.WeakSet()


def stream_from(seed: Any) -> np.random.Generator | None:
    """A new stream for a non-negative integer seed; None, meaning carry on, for None."""
    return None if seed is None else np.random.default_rng(checked_seed(seed))


class Stream:
    """Holds a generator, so that copies of its owner do not draw alike by accident.

    An unseeded generator is made at the first draw, and made anew in a forked process. `deepcopy`
    is exact from then on. Unpickling always starts afresh, because SuperSuit clones by pickle.
    """

    def __init__(self, rng: np.random.Generator | None = None) -> None:
        self._rng = rng
        self.seed: int | None = None  # Gymnasium is told this in place of the generator's own.

    @property
    def rng(self) -> np.random.Generator:
        """The generator to draw from now."""
        if self._rng is None:
            self._rng = np.random.default_rng()
            _unseeded.add(self)
        return self._rng

    def use(self, rng: np.random.Generator | None) -> None:
        """Draw from `rng` from now on; with None, from a new unseeded generator."""
        if rng is not self._rng:
            _unseeded.discard(self)
            self._rng = rng
            self.seed = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Stream, ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Stream":
        clone = Stream(copy.deepcopy(self._rng, memo))
        clone.seed = self.seed
        if self in _unseeded:
            _unseeded.add(clone)
        return clone


class NpRandom:
    """An environment's stream, under the names that PettingZoo's and Gymnasium's clients use."""

    _stream: Stream

    @property
    def np_random(self) -> np.random.Generator:
        """The generator that deals the games. Assign another to deal from that."""
        return self._stream.rng

    @np_random.setter
    def np_random(self, rng: Any) -> None:
        if isinstance(rng, np.random.RandomState):
            rng = np.random.default_rng(rng.randint(2**31, size=4))
        if not isinstance(rng, np.random.Generator | None):
            raise BadTypeError(f"np_random must be a numpy.random.Generator, got {rng!r}")
        self._stream.use(rng)
        self._stream.seed = None if rng is None else -1

    _np_random: Any = np_random

    @property
    def _np_random_seed(self) -> int | None:
        if self._stream.seed is not None:
            return self._stream.seed
        seeds: Any = self.np_random.bit_generator.seed_seq
        return int(seeds.entropy)

    @_np_random_seed.setter
    def _np_random_seed(self, seed: int | None) -> None:
        self._stream.seed = seed


def _renew_unseeded() -> None:
    for stream in list(_unseeded):
        stream.use(None)


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_renew_unseeded)
