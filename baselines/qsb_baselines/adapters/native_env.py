"""An SB3 `VecEnv` on the batch engine."""

import time
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from qsb_baselines.adapters.vec_env import SharedVecEnv
from qsb_pettingzoo.envs.vector import QSeaBattleVectorEnv
from qsb_pettingzoo.game.keywords import GameKeywords


def native_vec_env(num_envs: int, **game: Unpack[GameKeywords]) -> VecEnv:
    """Run `num_envs` games as `num_envs` rows, each showing whoever moves, so no tick is idle.

    This is the view of `qsb/Team-v0`: train a policy without memory on it. Episode statistics are
    in the infos, as SB3's `Monitor` would put them.

    Raises:
        ValueError: The games would take over 2 GB.
    """
    return _Native(QSeaBattleVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **game))


class _Native(SharedVecEnv):
    def __init__(self, games: QSeaBattleVectorEnv) -> None:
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
            turns = len(self._games.config.schedule.turns)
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

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
