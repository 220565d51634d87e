"""The rewards that JAX can trace."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.rewards import positions
from qsb_pettingzoo.scenarios.hazards import (
    ConstantHazard,
    DistanceDecayedHazard,
    HazardModel,
    ZeroMeanHazardShock,
)
from qsb_pettingzoo.support.refusals import BadValueError

_HAZARDS = ConstantHazard, ZeroMeanHazardShock, DistanceDecayedHazard


def reward_law(config: GameConfig) -> Callable[[Array, Array, Array, Array], Array]:
    """The reward as a function of the cell under the gun, the gun, the shot and the draws.

    Raises:
        ValueError: The reward model is a user's, which includes a subclass of a hazard.
    """
    model = config.reward_model
    if model is None:
        return lambda cell, gun, shot, draws: cell.astype(bool) == shot
    if not (isinstance(model, HazardModel) and type(model) in _HAZARDS):
        names = ", ".join(hazard.__name__ for hazard in _HAZARDS)
        raise BadValueError(
            f"JAX can trace only the reward models {names}; got reward_model={model!r}"
        )
    from qsb_pettingzoo.scenarios.hazard_kernels import hazard_law  # Numba is slow to import

    exposure = model.exposure(positions(np.arange(config.layout.cells), config.layout.shape))
    terms = model.penalty, isinstance(model, ZeroMeanHazardShock)

    def reward(cell: Array, gun: Array, shot: Array, draws: Array) -> Array:
        with jax.numpy_dtype_promotion("standard"):  # The law is Numba's too, and mixes types.
            return jnp.asarray(hazard_law(cell, shot, jnp.asarray(exposure)[gun], draws[0], *terms))

    return reward
