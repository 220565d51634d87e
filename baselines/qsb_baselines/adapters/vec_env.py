"""The bookkeeping that SB3 asks of a `VecEnv` whose rows are not separate environments."""

from abc import abstractmethod
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices


class SharedVecEnv(VecEnv):
    """One seed and one set of options serve all rows."""

    _actions: Any = None

    @abstractmethod
    def _reset(self, seed: int | None, options: dict[str, Any]) -> Any:
        """Start new games, and return their observations."""

    @abstractmethod
    def _holder(self, index: int) -> Any:
        """The object that holds the attributes of a row."""

    def reset(self) -> Any:
        seed, options = self._seeds[0], self._options[0]
        if any(other is not options and str(other) != str(options) for other in self._options):
            raise ValueError("set_options must give one dict for all rows, not a list")
        self._reset_seeds()
        self._reset_options()
        return self._reset(seed, options)

    def step_async(self, actions: np.ndarray[Any, Any]) -> None:
        self._actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._holder(row), attr_name) for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for row in self._get_indices(indices):
            setattr(self._holder(row), attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
