"""The bookkeeping that SB3 asks of a `VecEnv` whose rows are not separate environments."""

import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from qsb_pettingzoo.support.refusals import BadValueError

_CHANGE_THE_GAME = ("reset", "step", "close")


class SharedVecEnv(VecEnv):
    """Each of `envs` serves an equal run of rows. What would part those rows is refused."""

    _actions: Any = None

    def __init__(
        self,
        envs: Sequence[Any],
        num_envs: int,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
    ) -> None:
        self._envs, self._rows_each = envs, num_envs // len(envs)
        super().__init__(num_envs, observation_space, action_space)
        self.metadata = envs[0].metadata | self.metadata

    @abstractmethod
    def _reset(self, seed: int | None, options: list[dict[str, Any]]) -> Any:
        """Start new games, with options for each of `envs`, and return their observations."""

    def reset(self) -> Any:
        options = self._options[:: self._rows_each]
        self._reset_options()  # first, or options that are refused would stop every later reset
        observations = self._reset(self._seeds[0], options)
        self._reset_seeds()
        return observations

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        if isinstance(options, list | tuple):
            if len(options) != self.num_envs:
                raise BadValueError(f"options must list {self.num_envs} rows, got {len(options)}")
            for row, own in enumerate(options):
                first = row - row % self._rows_each
                if own is not options[first] and not data_equivalence(own, options[first], True):
                    raise BadValueError(f"{self._together(row)}, so their options must be the same")
        super().set_options(options)

    def get_images(self) -> Sequence[np.ndarray[Any, Any] | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f"get_images() needs render_mode='rgb_array', got {self.render_mode!r}",
                stacklevel=2,
            )
            return [None] * self.num_envs
        return self.env_method("render")

    def step_async(self, actions: np.ndarray[Any, Any]) -> None:
        self._actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._envs[place], attr_name) for place in self._places(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_whole(f"set_attr({attr_name!r})", indices)
        for place in set(self._places(indices)):
            setattr(self._envs[place], attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call each environment once. The rows that it serves all get its result."""
        if method_name in _CHANGE_THE_GAME:
            self._require_whole(f"env_method({method_name!r})", indices)
        places = self._places(indices)
        results = {
            place: getattr(self._envs[place], method_name)(*args, **kwargs)
            for place in dict.fromkeys(places)
        }
        return [results[place] for place in places]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[row] for row in self._get_indices(indices)]

    def _places(self, indices: VecEnvIndices) -> list[int]:
        """For each row, the place in `envs` of the environment that serves it."""
        return [row // self._rows_each for row in self._rows(indices)]

    def _require_whole(self, call: str, indices: VecEnvIndices) -> None:
        named = Counter(self._places(set(self._rows(indices))))
        for place, count in named.items():
            if count < self._rows_each:
                together = self._together(place * self._rows_each)
                raise BadValueError(
                    f"{together}, so {call} needs all of them, got indices={indices}"
                )

    def _together(self, row: int) -> str:
        first = row - row % self._rows_each
        return f"rows {first} to {first + self._rows_each - 1} belong to one environment"
