"""The game as an SB3 `VecEnv`: through real SuperSuit wrappers, or on the batch engine."""

import time
import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
import supersuit
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo import ParallelEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from qsb_pettingzoo import GameConfig, parallel_env
from qsb_pettingzoo.envs.vector import QSeaBattleVectorEnv
from qsb_pettingzoo.game.config import GameKeywords
from qsb_pettingzoo.support.checks import BadValueError, check_int, fits_memory

_CHANGE_THE_GAME = ("reset", "step", "close")


class SharedVecEnv(VecEnv):
    """Each of `envs` serves an equal run of rows. What would part those rows is refused."""

    _actions: Any = None
    _acts_as: type | None = None  # It does the work of this wrapper.

    def __init__(
        self,
        envs: Sequence[Any],
        num_envs: int,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
    ) -> None:
        self._envs = envs
        self._rows_each = num_envs // len(envs)
        super().__init__(num_envs, observation_space, action_space)
        self.metadata = envs[0].metadata | self.metadata

    @abstractmethod
    def _reset(self, seed: int | None, options: list[dict[str, Any]]) -> Any:
        """Start new games, with options for each of `envs`, and return their observations."""

    def reset(self) -> Any:
        options = self._options[:: self._rows_each]
        self._reset_options()  # Options that are refused must not stop every later reset.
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

    def get_images(self) -> Sequence[Any]:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f"get_images() needs render_mode='rgb_array', got {self.render_mode!r}",
                stacklevel=2,
            )
            return [None] * self.num_envs
        return self.env_method("render")

    def step_async(self, actions: Any) -> None:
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

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is self._acts_as for _ in self._get_indices(indices)]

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


_BYTES_PER_COPY = 20_000
_BYTES_PER_FLOAT = 100  # A copy has spaces, each with its bounds, and observations.


def supersuit_vec_env(
    num_envs: int, *, render_mode: str | None = None, **game: Unpack[GameKeywords]
) -> VecEnv:
    """Run `num_envs` copies of `parallel_env(**game)`, as 2 · `num_envs` rows: Alice, Bob, ...

    Unlike SuperSuit's own result it can be seeded, with independent streams for all copies and
    seeds; `dones` is boolean; and its episode statistics count each game once.

    The two rows of a game share one environment. Giving them different options raises ValueError,
    and so does naming only one of them in `set_attr`, or in `env_method` for reset, step or close.

    Raises:
        ValueError: `spaces` is "role", which SuperSuit cannot take, or the copies exceed 2 GB.
    """
    env = parallel_env(render_mode, **game)
    if env.config.spaces != "uniform":
        raise BadValueError("spaces must be 'uniform' for SuperSuit, got 'role'")
    size = _BYTES_PER_COPY + _BYTES_PER_FLOAT * env.config.schedule.size
    fits_memory(
        f"num_envs={num_envs}", check_int("num_envs", num_envs, 1) * size, "use fewer games"
    )
    return through_supersuit(env, num_envs)


def through_supersuit(env: ParallelEnv[str, Any, Any], copies: int) -> VecEnv:
    """Vectorise any parallel environment whose agents share their spaces and their reward."""
    one = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return _OncePerGame(_Seeded(supersuit.concat_vec_envs_v1(one, copies)), one.num_envs)


class _Seeded(SharedVecEnv):
    """Stands in for SuperSuit's SB3 adapter, which cannot seed and gives `dones` as uint8."""

    def __init__(self, copies: Any) -> None:
        self._copies = copies
        envs = [copy.par_env for copy in copies.vec_envs]
        super().__init__(envs, copies.num_envs, copies.observation_space, copies.action_space)

    def _reset(self, seed: int | None, options: list[dict[str, Any]]) -> Any:
        # SuperSuit would give copy i the seed s + i, so that runs s and s + 1 share most games.
        streams = np.random.SeedSequence(seed).spawn(len(self._copies.vec_envs))
        observations = []
        for copy, stream, chosen in zip(self._copies.vec_envs, streams, options, strict=True):
            own = None if seed is None else int(stream.generate_state(1, np.uint64)[0])
            observations.append(copy.reset(seed=own, options=chosen)[0])
        return self._copies.concat_obs(observations)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, cut_short, infos = self._copies.step(self._actions)
        return observations, rewards, (ended | cut_short).astype(bool), infos

    def close(self) -> None:
        self._copies.close()

    def render(self, mode: str | None = None) -> Any:
        return self._copies.render()


class _OncePerGame(VecMonitor):
    """Reports a game on one of its agents' rows, in rotation.

    On every row it would count twice; always on the same one, `evaluate_policy` would wait for
    ever on the other.
    """

    def __init__(self, venv: VecEnv, agents: int) -> None:
        super().__init__(venv)
        self._agents = agents
        self._games = np.zeros(self.num_envs, int)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        for row in np.flatnonzero(dones):
            if (self._games[row] - row) % self._agents:
                del infos[row]["episode"]
        self._games += dones
        return observations, rewards, dones, infos


def native_vec_env(num_envs: int, **game: Unpack[GameKeywords]) -> VecEnv:
    """Run `num_envs` games as `num_envs` rows, each showing whoever moves, so no tick is idle.

    This is the view of `qsb/Team-v0`: train a policy without memory on it. Episode statistics are
    in the infos, as SB3's `Monitor` would put them.

    All rows share one environment, as the two rows of a game do in `supersuit_vec_env`.

    Raises:
        ValueError: The games would take over 2 GB.
    """
    return _Native(num_envs, **game)


class _Native(SharedVecEnv):
    _acts_as = Monitor

    def __init__(self, num_envs: int, **game: Unpack[GameKeywords]) -> None:
        games = QSeaBattleVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **game)
        self._games = games
        self._started = time.time()
        spaces = games.single_observation_space, games.single_action_space
        super().__init__([games], games.num_envs, *spaces)

    def _reset(self, seed: int | None, options: list[dict[str, Any]]) -> Any:
        return self._games.reset(seed=seed, options=options[0])[0]

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, _, info = self._games.step(self._actions)
        infos: list[dict[str, Any]]
        if dones[0]:
            turns = len(self._games.config.turns)
            seconds = round(time.time() - self._started, 6)
            ends = info["final_obs"], info["final_info"]["win"].tolist(), rewards.tolist()
            infos = [
                {
                    "terminal_observation": last,
                    "win": win,
                    "episode": {"r": reward, "l": turns, "t": seconds},
                }
                for last, win, reward in zip(*ends, strict=True)
            ]
            for row, shot in zip(infos, info["final_info"].get("shot", ()), strict=False):
                row["shot"] = int(shot)
        else:
            infos = [{} for _ in range(self.num_envs)]
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._games.close()


def quiet_vec_env(num_envs: int, config: GameConfig) -> VecEnv:
    """`native_vec_env` with empty infos. Filling them would take a third of PPO's time."""
    return _Quiet(num_envs, config=config)


class _Quiet(_Native):
    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, *_ = self._games.step(self._actions)
        return observations, rewards.astype(np.float32), dones, [{}] * self.num_envs
