"""Improve tables with thousands of codewords, for biased cells and a clean channel.

Nearly every field lies within a flip or two of a codeword, so moving one changes little else.
"""

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.support.jit import kernel
from qsb_pettingzoo.theory.classical.codes import TableCode


def improve(
    start: TableCode, probability: float, sweeps: int, rng: np.random.Generator
) -> TableCode:
    """The best of `start` and what moving codewords makes of it, or of the likeliest fields."""
    fields = np.arange(2**start.cells)
    enemies = np.bitwise_count(fields).astype(np.int64)
    probs = field_probs(enemies, start.cells, probability)
    near = fields[enemies <= (1 if start.cells - start.bits <= 2 else 2)]
    codes = [start]
    for words in (start.words, np.argsort(enemies, kind="stable")[: 2**start.bits]):
        moved = _move_words(words.copy(), probs, near, enemies[near], sweeps, rng)
        codes.append(TableCode(start.cells, start.bits, np.sort(moved)))
    return max(codes, key=lambda code: code.margin(probability, 1.0))


@kernel
def _move_words(
    words: Integers,
    probs: Floats,
    near: Integers,
    distances: Integers,
    sweeps: int,
    rng: np.random.Generator,
) -> Integers:
    covers = np.zeros((len(probs), distances.max() + 1), np.int16)  # codewords within each radius
    for word in words:
        _cover(covers, word, 1, probs, near, distances)
    for sweep in range(sweeps):
        slack = 0.2 * max(0.0, 1 - 1.2 * sweep / sweeps)
        for place, word in enumerate(words):
            # Mostly a step to nearby, and now and then a jump to beside another codeword.
            origin = word if rng.random() < 0.7 else words[int(rng.random() * len(words))]
            target = origin ^ near[int(rng.random() * len(near))]
            if covers[target, 0]:
                continue
            lost = _cover(covers, word, -1, probs, near, distances)
            if _cover(covers, target, 0, probs, near, distances) > lost * (
                1 - slack * rng.random()
            ):
                words[place] = target
            _cover(covers, words[place], 1, probs, near, distances)
    return words


@kernel
def _cover(
    covers: NDArray[np.int16],
    word: int,
    change: int,
    probs: Floats,
    near: Integers,
    distances: Integers,
) -> float:
    """Change the counts around a word, and return the distance that a codeword there would save."""
    saved = 0.0
    for place in range(len(near)):
        field = np.uint32(word ^ near[place])
        for radius in range(distances[place], covers.shape[1]):
            covers[field, radius] += change
            saved += probs[field] * (covers[field, radius] == 0)
    return saved
