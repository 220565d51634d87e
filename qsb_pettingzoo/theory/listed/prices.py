"""A lower bound on the loss from any prices on the fields, and a climb to good prices.

At best, the message that is likeliest to arrive stands for the field's nearest word, the next ones
for the next nearest, and so on. That *ideal loss* is a mix of *levels*, each the sum of the n
smallest distances. For any price, that sum is at least n · price − Σ max(0, price − distance) over
all K words. Without noise there is one level, with n = 1.
"""

import math
from dataclasses import dataclass

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.fields import field_chances
from qsb_pettingzoo.theory.listed.kernels import savings
from qsb_pettingzoo.theory.listed.problem import Problem

_MOMENTUM = 0.8
_STEP_WORK = 200_000  # a step's own overhead takes about as long as pricing so many distances


@dataclass(frozen=True)
class Priced:
    """What some prices (levels, F) prove about the codes that add candidates to chosen words.

    Attributes:
        base: The bound before any candidate is added.
        savings: What each candidate (C,) takes off it.
        picks: The places of the candidates that take off most, the best first.
    """

    prices: Floats
    base: float
    savings: Floats
    picks: Integers

    @property
    def bound(self) -> float:
        """No such code has a smaller ideal loss."""
        return self.base - float(self.savings[self.picks].sum())


class Pricer:
    """Prices the words of one problem.

    Attributes:
        repeats: Whether a code may gain by using one word for several messages.
        work: The distances priced so far. It limits a search in place of a clock.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.repeats = problem.noise > 0
        self.work = 0
        flips = np.arange(problem.bits + 1)
        shares = -np.diff(field_chances(flips, problem.bits, problem.noise), append=0)
        counts = np.cumsum([math.comb(problem.bits, count) for count in flips])
        self._counts = counts[shares > 0, None]
        self._weights = shares[shares > 0, None] * problem.weights

    def ideal_loss(self, words: Integers) -> float:
        """The ideal loss of a code (K,). It is the true loss without noise, and for one bit."""
        sums = np.sort(self.problem.distances(words), axis=1).cumsum(axis=1)
        return float((self._weights * sums.T[self._counts[:, 0] - 1]).sum())

    def highest(self, words: Integers) -> Floats:
        """The highest useful prices once these words are chosen: each level's nth distance."""
        shape = len(self.problem.weights), self.problem.size
        nearest = np.full(shape, float(self.problem.cells))
        nearest[:, : len(words)] = np.sort(self.problem.distances(words), axis=1)
        return np.asarray(nearest.T[self._counts[:, 0] - 1])

    def priced(self, prices: Floats, chosen: Bits, candidates: Bits) -> Priced:
        """Apply prices, given the distances (F, words) of the chosen words and the candidates."""
        self.work += _STEP_WORK + candidates.size * len(prices)
        base = (self._weights * self._counts * prices).sum()
        base -= savings(chosen, self._weights, prices).sum()
        saved = savings(candidates, self._weights, prices)
        left = self.problem.size - chosen.shape[1]
        if self.repeats:
            picks = np.full(left, saved.argmax())
        else:
            (near,) = np.nonzero(saved >= np.partition(saved, -left)[-left])
            picks = near[np.argsort(-saved[near], kind="stable")[:left]]
        return Priced(prices, float(base), saved, picks)

    def climb(
        self, now: Priced, chosen: Bits, candidates: Bits, target: float, steps: int, rate: float
    ) -> Priced:
        """The best prices on a subgradient ascent from those of `now`.

        A step at a `rate` of 1 would reach the loss `target` if the bound were linear.
        """
        best = now
        direction = np.zeros_like(now.prices)
        for _ in range(steps):
            if self.problem.rules_out(best.bound, target):
                break
            used = np.vstack([chosen.T, candidates.T[now.picks]])
            slope = self._counts - (used[:, None] < now.prices).sum(axis=0)
            direction = _MOMENTUM * direction + slope
            if not (length := (self._weights * direction**2).sum()) > 0:
                break
            prices = now.prices + rate * (target - now.bound) / length * direction
            now = self.priced(prices.clip(0, self.problem.cells), chosen, candidates)
            best = now if now.bound > best.bound else best
        return best
