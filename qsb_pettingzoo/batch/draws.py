"""All the chance in a batch of games, drawn at the deal.

Word i of a deal is SplitMix64 at position i after the deal's key. No word depends on another, so
nothing depends on the order of work.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.support.jit import kernel

Array = NDArray[Any]
U64 = np.uint64

_GAMMA = U64(0x9E3779B97F4A7C15)
_WORDS_PER_BLOCK = 512
_DIGITS_FOR_ALL = 9  # after these, one word in eight still has an undecided cell


def threshold(probability: float) -> np.uint64:
    """The first 64 binary digits of a probability; all ones stands for 1."""
    return U64(min(int(probability * 2.0**64), 2**64 - 1))


@kernel
def deal(
    key: int,
    fields: Array,
    enemy_threshold: np.uint64,
    guns: Array,
    cells: int,
    flips: Array,
    noise: float,
    uniforms: Array,
) -> None:
    """Draw packed cells, guns, the channel's flips and uniforms for boxes and rewards."""
    start = U64(key)
    field_words = fields.reshape(-1).view(np.uint64)
    _fill_cells(start, field_words, enemy_threshold)
    used = 64 * len(field_words)
    if cells & (cells - 1) == 0 and cells <= 256:
        _fill_guns_by_byte(start, used, guns, cells)
    else:
        for game in range(len(guns)):
            guns[game] = int(_uniform(start, used + game) * cells)
    used += len(guns)
    if noise > 0:
        each_flip = flips.reshape(-1)
        for i in range(len(each_flip)):
            each_flip[i] = _uniform(start, used + i) < noise
    used += flips.size
    each_uniform = uniforms.reshape(-1)
    for i in range(len(each_uniform)):
        each_uniform[i] = _uniform(start, used + i)


@kernel
def _fill_cells(key: np.uint64, words: Array, enemy_threshold: np.uint64) -> None:
    """Compare 64 uniforms with the probability at once, digit by digit, until all are decided.

    That takes one random word at p = ½, and about nine at any other p.
    """
    if enemy_threshold == ~U64(0):
        words[:] = ~U64(0)
        return
    count, open_lanes = len(words), np.empty(_WORDS_PER_BLOCK, np.uint64)
    unfinished = np.empty(_WORDS_PER_BLOCK, np.uint32)
    for top in range(0, count, _WORDS_PER_BLOCK):
        below, digits, place = words[top : top + _WORDS_PER_BLOCK], enemy_threshold, top
        below[:], open_lanes[:] = 0, ~U64(0)
        for _ in range(_DIGITS_FOR_ALL):  # no branch on chance here, so the loop vectorises
            if digits:
                state = key + U64(place) * _GAMMA
                for i in range(len(below)):
                    ones, open_lanes[i] = _compare(_mix(state), digits, open_lanes[i])
                    below[i] |= ones
                    state += _GAMMA
                digits, place = digits << U64(1), place + count
        waiting = 0
        for i in range(len(below) if digits else 0):  # list the rest, again without a branch
            unfinished[waiting] = i
            waiting += open_lanes[i] != 0
        for i in unfinished[:waiting]:
            lanes, later, at = open_lanes[i], digits, place + i
            while lanes and later:
                ones, lanes = _compare(_word(key, at), later, lanes)
                below[i] |= ones
                later, at = later << U64(1), at + count


@kernel
def _compare(drawn: np.uint64, digits: np.uint64, lanes: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Of the open lanes: those whose drawn bit is below the first digit, and those equal to it."""
    digit = U64(0) - (digits >> U64(63))
    return lanes & digit & ~drawn, lanes & ~(drawn ^ digit)


@kernel
def _fill_guns_by_byte(key: np.uint64, used: int, guns: Array, cells: int) -> None:
    """A power of two divides 256 evenly, so one word serves eight games."""
    mask, whole_words = U64(cells - 1), len(guns) // 8
    for i in range(whole_words):
        word = _word(key, used + i)
        for byte in range(8):
            guns[8 * i + byte] = word >> U64(8 * byte) & mask
    for game in range(8 * whole_words, len(guns)):
        guns[game] = _word(key, used + game) & mask


@kernel
def _word(key: np.uint64, place: int) -> np.uint64:
    return _mix(key + U64(place) * _GAMMA)


@kernel
def _mix(word: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    word = (word ^ word >> U64(30)) * U64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> U64(27)) * U64(0x94D049BB133111EB)
    return word ^ word >> U64(31)


@kernel
def _uniform(key: np.uint64, place: int) -> float:
    return float(np.int64(_word(key, place) >> U64(11))) * 2.0**-53
