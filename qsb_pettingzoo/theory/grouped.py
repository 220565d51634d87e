"""Long codes of few bits, whose cells fall into groups that Bob treats alike."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.theory.codes import Code, heard

_CHUNK = 2**17  # numbers that are worked on at once


@dataclass(frozen=True, eq=False)
class GroupedCode(Code):
    """For each run of cells Bob shoots the XOR of some bits of the message.

    Only the number of enemies in each run matters, so the score is a sum over those numbers.
    """

    cells: int
    bits: int
    masks: Integers  # for each run, the bits that Bob XORs; not 0
    lengths: Integers  # of each run; not 0

    @property
    def degrees(self) -> Integers:
        """How many bits Bob XORs for each cell."""
        return np.bitwise_count(self.masks).astype(np.int64).repeat(self.lengths)

    def encode(self, fields: Bits, strength: float) -> Bits:
        runs = np.split(fields, np.cumsum(self.lengths)[:-1], axis=1)
        margins = np.zeros((len(fields), 2**self.bits))
        # A matrix product could round by batch size, and so break ties differently in each batch.
        for run, means in zip(runs, self._means(strength), strict=True):
            margins += np.outer(2 * run.sum(axis=1, dtype=np.int32) - run.shape[1], means)
        return to_bits(margins.argmax(axis=1), self.bits)

    def decode(self, messages: Bits, places: NDArray[np.intp]) -> Bits:
        runs = np.arange(len(self.masks)).repeat(self.lengths)[places]
        return (self._shots()[runs, from_bits(messages)] > 0).astype(np.uint8)

    def margin(self, probability: float, strength: float) -> float:
        *runs, (length, last) = zip(self.lengths.tolist(), self._means(strength), strict=True)
        # The last run adds its sum to half of the messages and takes it from the others, so its
        # share depends only on how far the best of one half leads the best of the other.
        order = np.argsort(self._shots()[-1], kind="stable")
        leads, shares = _shares_by_lead(length, probability, float(np.abs(last).max()))
        # The other runs go into two tables, each of margins by message and state, with the states'
        # chances. One is kept small enough for the processor's cache.
        tables: list[tuple[Floats, Floats]] = [(np.zeros((len(order), 1)), np.ones(1))] * 2
        for length, means in runs:
            sums, chances = _sums(length, probability)
            side = int(tables[0][0].size * len(sums) > _CHUNK)
            margins = tables[side][0][:, :, None] + np.outer(means[order], sums)[:, None]
            tables[side] = (
                margins.reshape(len(order), -1),
                np.outer(tables[side][1], chances).ravel(),
            )
        (inner, inner_chances), (outer, outer_chances) = tables
        means_by_state = []
        for state in outer.T:
            holding, shooting = (inner + state[:, None]).reshape(2, len(order) // 2, -1).max(axis=1)
            share = np.interp(shooting - holding, leads, shares)
            means_by_state.append(inner_chances @ (np.maximum(holding, shooting) + share))
        return float(outer_chances @ means_by_state)

    def _shots(self) -> Floats:
        """Bob's shot as ±1, by run and message."""
        ones = np.bitwise_count(self.masks[:, None] & np.arange(2**self.bits))
        return np.where(ones % 2, 1.0, -1.0)

    def _means(self, strength: float) -> Floats:
        return heard(self._shots().T, strength).T


def _sums(length: int, probability: float) -> tuple[Floats, Floats]:
    """The values that a run's sum of ±1 cells can take, rising, and their chances."""
    chances = np.ones(1)
    for _ in range(length):
        chances = np.convolve(chances, [1 - probability, probability])
    return np.arange(-length, length + 1, 2.0), chances


def _shares_by_lead(length: int, probability: float, worth: float) -> tuple[Floats, Floats]:
    """The corners of E max(lead + X, −X) − max(lead, 0), for X = worth × a run's sum."""
    sums, chances = _sums(length, probability)
    leads = np.union1d(-2 * worth * sums, [0.0])
    best = np.maximum(leads[:, None] + worth * sums, -worth * sums) @ chances
    return leads, best - np.maximum(leads, 0)


def scoring_work(bits: int, lengths: Integers) -> int:
    """How many sums `margin` forms for runs of these lengths."""
    return math.prod((lengths[:-1] + 1).tolist()) << bits
