"""Search for a good code, by many short walks of simulated annealing from a fixed seed."""

import numpy as np

from qsb_pettingzoo.game.arrays import Integers
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.theory.listed.kernels import anneal
from qsb_pettingzoo.theory.listed.problem import Problem
from qsb_pettingzoo.theory.majority import channel_strength

_MAX_WALKS = 96
_MAX_ANNEALING = 12 * 10**9  # walks × steps × messages × fields; a few seconds
_STEPS_PER_BIT = 80  # of the code, in one walk
_HEATS = 0.05, 0.1, 0.2  # the first temperature of a walk, in cells for each message
_CHANNEL_UNIT = 2**26  # 16 wrong cells times this still fit in 32 bits


def annealed(problem: Problem) -> Integers:
    """The best code (K,) that the walks find."""
    rng = np.random.default_rng(0)
    size = problem.size
    cells = problem.cells
    channel = np.rint(channel_matrix(problem.bits, problem.noise) * _CHANNEL_UNIT).astype(np.int32)
    by_cell = np.array(problem.fields.T, order="C")
    steps = _STEPS_PER_BIT * size * cells
    # Only under noise does it matter which message stands for which word.
    kinds = cells + size if problem.noise else cells
    cooling = np.arange(steps, 0, -1) / steps * _CHANNEL_UNIT * channel_strength(problem.noise)
    codes: list[Integers] = []
    for walk in range(min(_MAX_WALKS, _MAX_ANNEALING // (steps * size * len(problem.weights)))):
        words = rng.choice(problem.numbers, size, p=problem.weights)
        flips = np.stack([rng.integers(size, size=steps), rng.integers(kinds, size=steps)], axis=1)
        allowances = _HEATS[walk % len(_HEATS)] / size * cooling * rng.standard_exponential(steps)
        anneal(words, by_cell, problem.weights, channel, flips, allowances)
        codes.append(words)
    return min(codes, key=problem.loss)
