"""Reward models in which firing near a hazard has a price."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Numbers
from qsb_pettingzoo.game.rewards import RewardModel
from qsb_pettingzoo.scenarios.board import Gridworld, Hazard, places
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, check_float, check_int

Zones = Sequence[tuple[int, int]] | Gridworld


@dataclass(frozen=True, init=False)
class HazardModel(RewardModel):
    """The match reward, plus a hazard term at the gun's cell when Bob fires (shot = 1)."""

    zones: tuple[tuple[int, int], ...]
    penalty: float
    _decays: ClassVar[bool] = False
    _zero_mean: ClassVar[bool] = False

    def __init__(self, zones: Zones, penalty: float, **reach: float) -> None:
        vars(self).update(zones=_centres(zones), penalty=check_float("penalty", penalty), **reach)

    def compute_reward(self, cell: int, gun: tuple[int, int], shot: int, draws: Floats) -> float:
        """Score one game; `draws` has shape (1,)."""
        prob = _kernels().exposure(*gun, *self._terms[:3])
        return float(_kernels().hazard_law(cell, shot, prob, float(draws[0]), *self._terms[3:]))

    def compute_reward_batch(
        self,
        cells: Numbers,
        guns: Numbers,
        shots: Numbers,
        draws: Floats,
    ) -> Floats:
        """Score B games from arrays of shape (B,), (B, 2), (B,) and (B, 1); else ValueError."""
        arrays = [np.asarray(array) for array in (cells, guns, shots, draws)]
        shapes = [array.shape for array in arrays]
        count = arrays[0].size
        if shapes != [(count,), (count, 2), (count,), (count, 1)]:
            raise BadValueError(
                "cells, guns, shots and draws must have shapes (B,), (B, 2), (B,) and (B, 1), "
                f"got {shapes}"
            )
        rewards = np.empty(count)
        _kernels().rewards(rewards, *arrays, *self._terms)
        return rewards

    def expected_reward(self, cells: Numbers, guns: Numbers, shots: Numbers) -> Floats:
        """Return the (B,) mean reward over the draws."""
        price = 0.0 if self._zero_mean else self.penalty
        probs = HazardModel.exposure(self, guns)  # the kernels do not see an override either
        expected: Floats = np.equal(cells, shots) - price * probs * shots
        return expected

    def exposure(self, guns: Numbers) -> Floats:
        """The (B,) probability that the hazard acts on a shot at each (row, col) of (B, 2)."""
        guns = np.asarray(guns)
        if guns.ndim != 2 or guns.shape[1] != 2:
            raise BadValueError(f"guns must have shape (B, 2), got {guns.shape}")
        probs = np.empty(len(guns))
        _kernels().exposures(probs, guns, *self._terms[:3])
        return probs

    def check_shape(self, shape: tuple[int, int]) -> None:
        """Raise ValueError if a zone's centre is off a field of (rows, cols)."""
        for row, col in self.zones:
            if row >= shape[0] or col >= shape[1]:
                raise BadValueError(
                    f"zones must lie on the {shape[0]} × {shape[1]} field, got {(row, col)}"
                )

    @cached_property
    def _terms(self) -> tuple[Floats, float, bool, float, bool]:
        centres = np.array(self.zones, dtype=float).reshape(-1, 2)
        reach = vars(self)["decay" if self._decays else "radius"]
        return centres, reach, self._decays, self.penalty, self._zero_mean


@dataclass(frozen=True, init=False)
class _Discs(HazardModel):
    radius: float

    def __init__(self, zones: Zones, radius: float = 1.0, penalty: float = 0.5) -> None:
        super().__init__(zones, penalty, radius=check_float("radius", radius))


class ConstantHazard(_Discs):
    """Firing within `radius` of any centre, inclusive, costs `penalty`; overlaps count once.

    Args:
        zones: The centres' (row, col), or a board whose `Hazard` entities mark them.
        radius: Euclidean distance in cells, at least 0.
        penalty: At least 0.

    Raises:
        TypeError, ValueError: A value has the wrong type or is out of range.
    """


class ZeroMeanHazardShock(_Discs):
    """Like `ConstantHazard`, but the term is −penalty for a draw below ½ and else +penalty."""

    _zero_mean = True


@dataclass(frozen=True, init=False)
class DistanceDecayedHazard(HazardModel):
    """Firing costs `penalty` with probability exp(−distance to the nearest centre / decay).

    Args:
        zones: The centres' (row, col), or a board whose `Hazard` entities mark them.
        decay: Euclidean distance in cells, above 0.
        penalty: At least 0.

    Raises:
        TypeError, ValueError: A value has the wrong type or is out of range.
    """

    decay: float
    _decays = True

    def __init__(self, zones: Zones, decay: float = 1.0, penalty: float = 0.5) -> None:
        if check_float("decay", decay) == 0:
            raise BadValueError(f"decay must be above 0, got {decay}")
        super().__init__(zones, penalty, decay=float(decay))


def _centres(zones: Any) -> tuple[tuple[int, int], ...]:
    if isinstance(zones, Gridworld):
        return tuple(places(zones, Hazard))
    try:
        pairs = [(row, col) for row, col in zones]
    except (TypeError, ValueError):
        raise BadTypeError(
            f"zones must be a list of (row, col) or a board, got {zones!r}"
        ) from None
    return tuple(
        (check_int("zones' row", row, 0), check_int("zones' col", col, 0)) for row, col in pairs
    )


def _kernels() -> ModuleType:
    from qsb_pettingzoo.scenarios import kernels  # Numba is slow to import

    return kernels
