"""Two searches for a code: simulated annealing for a good one, and branch and bound over all.

The latter bounds the loss from below by prices on the fields. At best, the message that is
likeliest to arrive stands for the field's nearest word, the next ones for the next nearest, and so
on. That *ideal loss* is a mix of *levels*, each the sum of the n smallest distances. For any price,
that sum is at least n · price − Σ max(0, price − distance) over all K words. Without noise there is
one level, with n = 1.
"""

import math
from dataclasses import dataclass

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Flags, Floats, Integers
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.theory.classical.blocks import channel_strength
from qsb_pettingzoo.theory.listed.kernels import anneal, savings
from qsb_pettingzoo.theory.listed.problem import ROUNDING, Problem

_MOMENTUM = 0.8
_STEP_WORK = 200_000  # a step's own overhead takes about as long as pricing so many distances
_MAX_WALKS = 96
_MAX_ANNEALING = 12 * 10**9  # walks × steps × messages × fields; a few seconds
_STEPS_PER_BIT = 80  # of the code, in one walk
_HEATS = 0.05, 0.1, 0.2  # the first temperature of a walk, in cells for each message
_CHANNEL_UNIT = 2**26  # 16 wrong cells times this still fit in 32 bits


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
        shares = -np.diff(field_probs(flips, problem.bits, problem.noise), append=0)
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


_ROUNDS = 24  # of the first climb, after each of which all words are priced
_ROUND_STEPS = 150
_NEW_WORDS = 64  # that join the climb in each round
_COOLING = 0.8  # each round's rate over the one before
_BRANCH_STEPS = 30
_FIRST_WORK = 3 * 10**9  # for the first climb, as `Pricer.work` counts it
_MAX_WORK = 4 * 10**9  # in all; a few seconds


class Search:
    """Tries to beat a code, and to prove that nothing does.

    Attributes:
        words: The code (K,) with the least ideal loss so far.
    """

    def __init__(self, problem: Problem, words: Integers) -> None:
        self._problem = problem
        self._pricer = Pricer(problem)
        self.words = words
        self._loss = self._pricer.ideal_loss(words)

    def least_loss(self) -> float:
        """A loss that no code is under.

        If the search finishes, that is the ideal loss of `words`, less twice `ROUNDING`.
        """
        first = self._first_prices()
        if self._finishes(self.words[:0], np.arange(2**self._problem.cells), first):
            return self._loss - 2 * ROUNDING
        return self._problem.certain(first.bound)

    def _first_prices(self) -> Priced:
        """Climb on a growing pool of words, since few of the 2**N ever matter."""
        problem = self._problem
        pricer = self._pricer
        every = problem.distances(np.arange(2**problem.cells))
        none = problem.distances(self.words[:0])
        pool = self.words
        best = now = pricer.priced(pricer.highest(self.words), none, every)
        for rate in 2 * np.cumprod(np.full(_ROUNDS, _COOLING)):
            if problem.rules_out(best.bound, self._loss) or pricer.work > _FIRST_WORK:
                break
            pool = np.union1d(pool, np.argsort(-now.savings, kind="stable")[:_NEW_WORDS])
            few = problem.distances(pool)
            start = pricer.priced(now.prices, none, few)
            now = pricer.climb(start, none, few, self._loss, _ROUND_STEPS, rate)
            now = pricer.priced(now.prices, none, every)
            best = now if now.bound > best.bound else best
        return best

    def _finishes(self, chosen: Integers, candidates: Integers, priced: Priced) -> bool:
        """Try every way to fill up the chosen words; False if that takes too much work."""
        self._try(np.r_[chosen, candidates[priced.picks]])
        (kept,) = np.nonzero(self._may_join(priced.bound, priced.savings, priced.picks))
        kept = kept[np.argsort(-priced.savings[kept], kind="stable")]
        words = candidates[kept]
        savings = priced.savings[kept]
        # Each branch takes one word, and gives up all that come before it.
        stride = 0 if self._pricer.repeats else 1
        offsets = stride * np.arange(len(priced.picks))
        for place in range(len(words) - offsets[-1]):
            bound = priced.base - savings[place + offsets].sum()
            if self._problem.rules_out(bound, self._loss):
                break
            if self._pricer.work > _MAX_WORK:
                return False
            end = np.count_nonzero(self._may_join(bound, savings, place + offsets))
            if not self._branch(
                np.r_[chosen, words[place]], words[place + stride : end], priced.prices
            ):
                return False
        return True

    def _may_join(self, bound: float, savings: Floats, picks: Integers) -> Flags:
        """Whether each word may be in a better code, standing in for the last of the picks."""
        bounds = bound + np.maximum(savings[picks[-1]] - savings, 0)
        return ~np.asarray(self._problem.rules_out(bounds, self._loss), bool)

    def _branch(self, chosen: Integers, candidates: Integers, prices: Floats) -> bool:
        """Improve the prices for one branch, and then search it as `_finishes` does."""
        problem = self._problem
        pricer = self._pricer
        distances = problem.distances(chosen), problem.distances(candidates)
        highest = pricer.highest(chosen)
        if len(chosen) == problem.size - 1:  # at these prices each bound is the ideal loss itself
            self._try(np.r_[chosen, candidates[pricer.priced(highest, *distances).picks]])
            return True
        start = pricer.priced(np.minimum(prices, highest), *distances)
        priced = pricer.climb(start, *distances, self._loss, _BRANCH_STEPS, 1.0)
        return self._finishes(chosen, candidates, priced)

    def _try(self, words: Integers) -> None:
        if (loss := self._pricer.ideal_loss(words)) < self._loss:
            self.words = words
            self._loss = loss
