"""The interface for rewards other than the 0/1 match."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers, Numbers
from qsb_pettingzoo.support.checks import BadValueError, as_numbers


class RewardModel(ABC):
    """The whole reward of a game, which both players get.

    A model is a pure function: its randomness comes in as `num_draws` uniform numbers in [0, 1),
    so that it obeys the environment's seed. Only `compute_reward` must be written.

    A subclass or a mixin may override one method of an existing model. The newest of
    `compute_reward` and `compute_reward_batch` is then the reward in every form, and an older
    `expected_reward` is not used. A model gets copies of the games' arrays, and its results are
    copied, so it may change or reuse either.
    """

    num_draws: int = 1
    _batch_is_newer: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # What a class inherits from behind an override describes the old reward, not the new one.
        super().__init_subclass__(**kwargs)
        single, batch, mean = (
            next(depth for depth, base in enumerate(cls.__mro__) if name in vars(base))
            for name in ("compute_reward", "compute_reward_batch", "expected_reward")
        )
        own_batch = cls.compute_reward_batch is not RewardModel.compute_reward_batch
        cls._batch_is_newer = own_batch and batch < single
        newest = batch if cls._batch_is_newer else single
        for name, depth in (("compute_reward_batch", batch), ("expected_reward", mean)):
            if depth > newest:
                setattr(cls, name, getattr(RewardModel, name))

    @abstractmethod
    def compute_reward(self, cell: int, gun: tuple[int, int], shot: int, draws: Floats) -> float:
        """Score a game from the cell under the gun, the gun's (row, col), the shot and draws."""

    def compute_reward_batch(
        self,
        cells: Numbers,
        guns: Numbers,
        shots: Numbers,
        draws: Floats,
    ) -> Floats:
        """Score B games from arrays of shape (B,), (B, 2), (B,) and (B, num_draws).

        This version loops over `compute_reward`; override it for speed.
        """
        games = zip(cells.tolist(), map(tuple, guns.tolist()), shots.tolist(), draws, strict=True)
        return np.array([self.compute_reward(*game) for game in games], dtype=float)

    def expected_reward(self, cells: Numbers, guns: Numbers, shots: Numbers) -> Floats | None:
        """Return the (B,) mean of `compute_reward_batch` over the draws, or None if unknown."""
        return None

    def check_shape(self, shape: tuple[int, int]) -> None:  # noqa: B027
        """Raise ValueError if the model does not suit a field of (rows, cols)."""


def reward_of(
    model: RewardModel, cell: int, gun: tuple[int, int], shot: int, draws: Floats
) -> float:
    """The checked reward of one game."""
    if getattr(model, "_batch_is_newer", False):  # a registered class inherits nothing
        return float(rewards_of(model, *map(np.array, ([cell], [gun], [shot], [draws])))[0])
    return float(_checked(model.compute_reward(cell, gun, shot, draws), ()))


def rewards_of(
    model: RewardModel,
    cells: Numbers,
    guns: Numbers,
    shots: Numbers,
    draws: Floats,
) -> Floats:
    """The checked (B,) rewards of a batch, in an array that the model does not hold."""
    rewards = model.compute_reward_batch(*_copies(cells, guns, shots), draws.copy())
    return _checked(rewards, cells.shape)


def known_means(model: RewardModel, cells: Numbers, guns: Numbers, shots: Numbers) -> Floats | None:
    """The (B,) expected rewards, if the model states them or has no randomness."""
    if (means := model.expected_reward(*_copies(cells, guns, shots))) is not None:
        return _checked(means, cells.shape)
    if model.num_draws == 0:
        return rewards_of(model, cells, guns, shots, np.zeros((len(cells), 0)))
    return None


def payoffs(model: RewardModel | None, shape: tuple[int, int]) -> Floats | None:
    """The expected reward (N, 2, 2) by gun, the cell under it and the shot.

    None if the reward model is random and does not give its expectation.
    """
    guns, cells, shots = np.indices((shape[0] * shape[1], 2, 2)).reshape(3, -1)
    places = positions(guns, shape)
    rewards = 1.0 * (cells == shots) if model is None else known_means(model, cells, places, shots)
    return None if rewards is None else rewards.reshape(-1, 2, 2)


def positions(cells: Numbers, shape: tuple[int, int]) -> Integers:
    """Turn cell numbers (B,) into the (B, 2) rows and columns that a model takes."""
    return np.stack(np.divmod(cells.astype(np.int64), shape[1]), axis=1)


def _copies(cells: Numbers, guns: Numbers, shots: Numbers) -> tuple[Integers, Integers, Integers]:
    """Signed copies, so that a user's arithmetic can neither wrap nor touch the games."""
    return cells.astype(np.int64), guns.astype(np.int64), shots.astype(np.int64)


def _checked(rewards: Any, shape: tuple[int, ...]) -> Floats:
    """A copy of what a user's model returned, if that is finite numbers of the given shape."""
    array = as_numbers(rewards)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise BadValueError(
            f"reward_model must return finite numbers with shape {shape}, got {rewards!r}"
        )
    return array.astype(float)
