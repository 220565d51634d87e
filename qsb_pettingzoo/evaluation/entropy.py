"""Entropy and mutual information in bits, from chances or from counts."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr


def entropy_of(weights: NDArray[Any]) -> Any:
    """Bits along the last axis. Integers are counts, and get the Miller-Madow correction."""
    total = weights.sum(axis=-1)
    nats = entr(weights / total[..., None]).sum(axis=-1)
    if weights.dtype.kind == "i":
        nats = nats + (np.count_nonzero(weights, axis=-1) - 1) / (2 * total)
    return nats / math.log(2)


def information_of(weights: NDArray[Any]) -> Any:
    """The mutual information of the last two axes. From counts, noise can take it below 0."""
    both = entropy_of(weights.reshape(*weights.shape[:-2], -1))
    bits = entropy_of(weights.sum(axis=-1)) + entropy_of(weights.sum(axis=-2)) - both
    return bits if weights.dtype.kind == "i" else np.maximum(bits, 0)


def coin_entropy(chances: NDArray[Any]) -> Any:
    """The entropy of a coin with each of these chances."""
    chances = chances.clip(0, 1)
    return entropy_of(np.stack([chances, 1 - chances], axis=-1))
