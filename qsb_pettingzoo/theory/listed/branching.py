"""Branch and bound over all codes, for the least ideal loss."""

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.theory.listed.prices import Priced, Pricer
from qsb_pettingzoo.theory.listed.problem import ROUNDING, Problem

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

    def _may_join(self, bound: float, savings: Floats, picks: Integers) -> NDArray[np.bool_]:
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
