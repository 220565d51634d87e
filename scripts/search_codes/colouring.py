"""Add the best cell to a table of codewords, for fair cells and a clean channel.

On the old cells a field has some nearest codewords. Alice gets the new cell right for free just
when those do not all agree on it. So the best cell is a 2-colouring of the codewords that leaves
the fewest such sets in one colour.
"""

import numpy as np

from qsb_pettingzoo.game.arrays import Integers
from qsb_pettingzoo.support.jit import kernel


def lengthen(words: Integers, cells: int, sweeps: int, rng: np.random.Generator) -> Integers:
    """Add a last cell to codewords of `cells` cells."""
    distances = np.bitwise_count(
        words.astype(np.uint16)[:, None] ^ np.arange(2**cells, dtype=np.uint16)
    )
    nearest = distances == distances.min(axis=0)
    nearest = nearest[:, nearest.sum(axis=0) > 1]
    starts = np.r_[0, np.cumsum(nearest.sum(axis=1))]
    return (
        words
        | _colour(starts, np.nonzero(nearest)[1].copy(), nearest.shape[1], sweeps, rng) << cells
    )


@kernel
def _colour(
    starts: Integers, sets: Integers, count: int, sweeps: int, rng: np.random.Generator
) -> Integers:
    """Anneal the colours; codeword w is in the sets `sets[starts[w] : starts[w + 1]]`."""
    colours = rng.integers(0, 2, len(starts) - 1)
    members = np.zeros((2, count), np.int16)
    for word, colour in enumerate(colours):
        members[colour][sets[starts[word] : starts[word + 1]]] += 1
    hottest = 0.15 * np.sqrt(len(sets) / len(colours))
    for sweep in range(sweeps):
        heat = hottest * (1 - sweep / sweeps)
        for word, colour in enumerate(colours):
            own, same, other = (
                sets[starts[word] : starts[word + 1]],
                members[colour],
                members[1 - colour],
            )
            gain = 0
            for number in own:
                gain += int(other[number] == 0) - int(same[number] == 1)
            if gain >= heat * np.log(1 - rng.random()):
                colours[word] = 1 - colour
                for number in own:
                    same[number] -= 1
                    other[number] += 1
    return colours
