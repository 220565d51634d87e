"""Improve a table of codewords for one bias and one noise.

Alice and Bob take turns to answer each other. While Bob's shots are soft numbers in [−1, 1] this is
k-means, which sticks less often than it does with whole shots; they harden as the search cools.
"""

import math

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers, from_bits
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.support.jit import kernel
from qsb_pettingzoo.theory.classical.codes import signs

Scored = tuple[float, Integers]  # a margin, and the codewords that earn it


class Annealer:
    """Searches among codes of one size, for one game."""

    def __init__(
        self, cells: int, bits: int, probability: float, noise: float, rng: np.random.Generator
    ) -> None:
        self._cells, self._bits, self._rng = cells, bits, rng
        self._probs = field_probs(np.bitwise_count(np.arange(2**cells)), cells, probability)
        self._halves = [
            signs(np.arange(2**half), half) for half in (cells - cells // 2, cells // 2)
        ]
        # The channel treats the two halves of a message apart, which saves most of the product.
        self._channels = [channel_matrix(half, noise) for half in (bits // 2, bits - bits // 2)]
        self._softest = 1.3 * math.sqrt(bits / cells) * (1 - 2 * noise) + (1 - 2 * probability)

    def fresh(self, steps: int) -> Scored:
        """Cool a random table."""
        shots = 0.1 * self._rng.standard_normal((2**self._bits, self._cells))
        return self._cool(shots, 0.8, steps)

    def reheat(self, words: Integers, steps: int) -> Scored:
        """Soften and shake a table by a random amount, and cool it again."""
        return self._cool(signs(words, self._cells), self._rng.uniform(0.3, 0.8), steps)

    def from_rules(self, steps: int) -> Scored:
        """Anneal among tables in which each cell depends on at most three bits of the message.

        Noise harms such cells least, and k-means seldom finds them.
        """
        bits = signs(np.arange(2**self._bits), self._bits).T
        literals = np.r_[bits, -bits]
        shots = np.column_stack([self._rule(literals) for _ in range(self._cells)])
        best, margin = (-math.inf, shots), -math.inf
        for step in range(steps):
            trial = shots.copy()
            trial[:, step % self._cells] = self._rule(literals)
            earned = float((self._received(trial) * trial).sum())
            if earned > margin - self._rng.exponential(0.012 * (1 - step / steps)):
                shots, margin = trial, earned
            if earned > best[0]:
                best = earned, trial
        return self.settle(from_bits(best[1] > 0))

    def settle(self, words: Integers) -> Scored:
        """Let the players answer each other until neither gains."""
        best = -math.inf, words
        while True:
            shots = signs(words, self._cells)
            sums = self._received(shots)
            if (margin := float((sums * shots).sum())) <= best[0] + 1e-9:
                return best
            best, words = (margin, words), from_bits(sums + 1e-9 * shots > 0)

    def relabel(self, words: Integers, sweeps: int) -> Integers:
        """Give codewords that are alike messages that are one flip apart."""
        shots = signs(words, self._cells)
        worth = self._sums(shots, np.zeros(len(shots)))[:, :-1] @ shots.T
        return words[_arrange(worth + worth.T, self._bits, sweeps, self._rng)]

    def _rule(self, literals: Floats) -> Floats:
        """A bit, an XOR, a choice between two bits by a third, a vote, or an AND."""
        a, b, c = literals[self._rng.integers(len(literals), size=3)]
        choice, both = np.where(a > 0, b, c), np.minimum(a, b)
        rules = a, a * b, choice, choice, choice, np.sign(a + b + c), both, np.minimum(both, c)
        return np.asarray(rules[self._rng.integers(len(rules))])

    def _received(self, shots: Floats) -> Floats:
        """Under Alice's best reply, the weighted sum of each cell by received message."""
        return self._mix(self._sums(self._mix(shots), np.zeros(len(shots))))[:, :-1]

    def _cool(self, shots: Floats, heat: float, steps: int) -> Scored:
        shake = self._rng.uniform(0.2, 0.6)
        for step in range(steps):
            softness = self._softest * heat * (1 - 0.75 * step / steps)
            costs = self._mix((shots**2).sum(axis=1, keepdims=True))[:, 0] * softness / 2
            sums = self._mix(self._sums(self._mix(shots), costs))
            means = sums[:, :-1] / (sums[:, -1:] + 1e-12)
            jolts = shake * self._rng.standard_normal(shots.shape)
            # Going past the best answer speeds up what is otherwise a slow drift.
            shots = np.clip(shots + 1.5 * (means / softness - shots) + jolts, -1, 1)
        return self.settle(from_bits(shots > 0))

    def _sums(self, means: Floats, costs: Floats) -> Floats:
        """By message, over the fields for which it is best: each cell's sum, then their weight."""
        lower, upper = self._halves
        low, high = _tally(_choices(means, costs), self._probs.reshape(len(upper), -1), len(means))
        return np.column_stack([low @ lower, high @ upper, high.sum(axis=1)])

    def _mix(self, table: Floats) -> Floats:
        high, low = self._channels
        halfway = low @ table.reshape(len(high), len(low), -1)
        return (high @ halfway.reshape(len(high), -1)).reshape(table.shape)


@kernel
def _choices(means: Floats, costs: Floats) -> NDArray[np.int32]:
    """Alice's best message for each field.

    A score is a whole number whose lowest bits are its message, so that a plain maximum finds both.
    """
    count, cells = means.shape
    split, unit = min(cells, 8), 2**25 // count
    low, high = (
        np.empty((count, 2**split), np.int32),
        np.empty((count, 2 ** (cells - split)), np.int32),
    )
    for message in range(count):
        low[message, 0] = round(unit * (-means[message].sum() - costs[message])) * count + message
        high[message, 0] = 0
        for cell in range(cells):
            half, size = (low, 1 << cell) if cell < split else (high, 1 << cell - split)
            step = np.int32(round(2 * unit * means[message, cell]) * count)
            without, within = half[message, :size], half[message, size : 2 * size]
            for field in range(size):
                within[field] = without[field] + step
    best = np.full((high.shape[1], low.shape[1]), -(2**31), np.int32)
    for upper in range(high.shape[1]):
        row = best[upper]
        for message in range(count):
            scores, extra = low[message], high[message, upper]
            for field in range(len(row)):
                row[field] = max(row[field], np.int32(scores[field] + extra))
    return best.ravel() & np.int32(count - 1)


@kernel
def _tally(choices: NDArray[np.int32], probs: Floats, count: int) -> tuple[Floats, Floats]:
    """The probability of each message with each lower half of a field, and each upper half."""
    uppers, lowers = probs.shape
    low, high = np.zeros((count, lowers)), np.zeros((count, uppers))
    for upper in range(uppers):
        for lower in range(lowers):
            message = np.uint32(choices[upper * lowers + lower])
            low[message, lower] += probs[upper, lower]
            high[message, upper] += probs[upper, lower]
    return low, high


@kernel
def _arrange(worth: Floats, bits: int, sweeps: int, rng: np.random.Generator) -> Integers:
    """Anneal an order of the codewords that puts much `worth` on the edges of the message cube."""
    count = len(worth)
    order, hottest = np.arange(count), worth.std()
    for sweep in range(sweeps):
        heat = hottest * (1 - sweep / sweeps)
        for one in range(count):
            other, gain = int(rng.random() * count), 0.0
            first, second = worth[order[one]], worth[order[other]]
            for bit in range(bits):
                if one ^ other != 1 << bit:
                    here, there = order[one ^ 1 << bit], order[other ^ 1 << bit]
                    gain += second[here] - first[here] + first[there] - second[there]
            if gain > heat * math.log(1 - rng.random()):
                order[one], order[other] = order[other], order[one]
    return order
