"""Search for fair cells and a clean channel, among linear codes and unions of their cosets.

All fields with one syndrome are equally far from such a code, so the search works on syndromes.
Each step takes out one column or one coset, and draws its successor from all that could follow.
"""

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.support.jit import kernel
from qsb_pettingzoo.theory.classical.codes import LinearCode

Distances = NDArray[np.int8]


def search_linear(cells: int, bits: int, steps: int, rng: np.random.Generator) -> LinearCode:
    """The best linear code that this many steps find."""
    return LinearCode(cells, bits, _anneal(cells - bits, bits, 1, steps, rng)[1])


def search_union(
    cells: int, bits: int, linear_bits: int, steps: int, rng: np.random.Generator
) -> tuple[float, Integers]:
    """The mean distance and codewords of a union of cosets of a code with `linear_bits` bits."""
    count = 2 ** (bits - linear_bits)
    distance, columns, cosets = _anneal(cells - linear_bits, linear_bits, count, steps, rng)
    return distance, (cosets[:, None] << linear_bits ^ span(columns)).ravel()


def span(columns: Integers) -> Integers:
    """The codewords, by message, of the linear code with these columns."""
    words = np.zeros(1, np.int64)
    for bit, column in enumerate(columns):
        words = np.r_[words, words ^ (1 << bit | column << len(columns))]
    return words


@kernel
def _anneal(
    checks: int, bits: int, count: int, steps: int, rng: np.random.Generator
) -> tuple[float, Integers, Integers]:
    size = 2**checks
    columns, cosets = rng.integers(0, size, bits), rng.integers(0, size, count)
    best = np.inf, columns.copy(), cosets.copy()
    hottest = 0.002 * size * rng.random() / np.sqrt(count) + 0.5
    for step in range(steps):
        place = step % (bits + count * (count > 1))
        if place < bits:
            columns[place] = 0
            rest = _distances(cosets, columns, checks)
            totals = _totals(rest, rest + np.int8(1))
        else:
            rest = _distances(np.delete(cosets, place - bits), columns, checks)
            totals = _totals(rest, _distances(np.zeros(1, np.int64), columns, checks))
        heat = hottest * max(0.01, 1 - 1.2 * step / steps)
        odds = np.cumsum(np.exp(np.maximum((totals.min() - totals) / heat, -40)))
        choice = np.searchsorted(odds, rng.random() * odds[-1])
        if place < bits:
            columns[place] = choice
        else:
            cosets[place - bits] = choice
        if totals[choice] / size < best[0]:
            best = totals[choice] / size, columns.copy(), cosets.copy()
    return best


@kernel
def _distances(cosets: Integers, columns: Integers, checks: int) -> Distances:
    """The fewest flips from each syndrome to one of the cosets."""
    distances = np.full(2**checks, checks, np.int8)
    distances[cosets] = 0
    for column in np.concatenate((columns, 1 << np.arange(checks))):
        for syndrome in range(len(distances)):
            offer = distances[np.uint32(syndrome ^ column)] + 1
            distances[syndrome] = min(distances[syndrome], offer)
    return distances


@kernel
def _totals(first: Distances, second: Distances) -> Floats:
    """For each shift h, the sum over s of min(first[s], second[s ^ h]).

    A minimum counts the levels that both exceed, and each level is a convolution.
    """
    product = np.zeros(len(first))
    for level in range(min(first.max(), second.max())):
        one, other = (first > level).astype(np.float64), (second > level).astype(np.float64)
        product += np.multiply(_transform(one), _transform(other))
    return _transform(product) / len(first)


@kernel
def _transform(values: Floats) -> Floats:
    """Walsh's transform, in passes that all have the same shape and so vectorise."""
    half, spare = len(values) // 2, np.empty_like(values)
    for _ in range(round(np.log2(len(values)))):
        sums, differences = spare[:half], spare[half:]
        for pair in range(half):
            sums[pair] = values[2 * pair] + values[2 * pair + 1]
            differences[pair] = values[2 * pair] - values[2 * pair + 1]
        values, spare = spare, values
    return values
