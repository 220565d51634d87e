"""An SB3 `VecEnv` through real SuperSuit wrappers, with their traps removed."""

from typing import Any, Unpack

import numpy as np
import supersuit
from pettingzoo import ParallelEnv
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from qsb_baselines.adapters.vec_env import SharedVecEnv
from qsb_pettingzoo import parallel_env
from qsb_pettingzoo.game.keywords import GameKeywords
from qsb_pettingzoo.support.checks import fits_memory, whole
from qsb_pettingzoo.support.refusals import BadValueError

_BYTES_PER_COPY = 20_000
_BYTES_PER_FLOAT = 100  # a copy's spaces, each with its bounds, and its observations


def supersuit_vec_env(
    num_envs: int, *, render_mode: str | None = None, **game: Unpack[GameKeywords]
) -> VecEnv:
    """Run `num_envs` copies of `parallel_env(**game)`, as 2 · `num_envs` rows: Alice, Bob, ...

    Unlike SuperSuit's own result it can be seeded, with independent streams for all copies and
    seeds; `dones` is boolean; and its episode statistics count each game once.

    Raises:
        ValueError: `spaces` is "role", which SuperSuit cannot take, or the copies exceed 2 GB.
    """
    env = parallel_env(render_mode, **game)
    if env.config.spaces != "uniform":
        raise BadValueError("spaces must be 'uniform' for SuperSuit, got 'role'")
    size = _BYTES_PER_COPY + _BYTES_PER_FLOAT * env.config.schedule.size
    fits_memory(f"num_envs={num_envs}", whole("num_envs", num_envs, 1) * size, "use fewer games")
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
