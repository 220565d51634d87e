"""The Gymnasium views on the batch engine, for `gymnasium.make_vec`."""

import warnings
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.envs.base import action_space, chosen_position, observation_space
from qsb_pettingzoo.envs.gym import Seats, WithSpec, unsealed
from qsb_pettingzoo.game.arrays import Flags, Floats
from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.stream import NpRandom, stream_from
from qsb_pettingzoo.game.turns import ALICE
from qsb_pettingzoo.support.checks import BadValueError, one_of


class QSeaBattleVectorEnv(WithSpec, NpRandom, VectorEnv[Any, Any, Any]):
    """`num_envs` copies of a Gymnasium view, which all end on the same step.

    Args:
        num_envs: At least 1.
        seat, partner: As for the single view.
        autoreset_mode: NEXT_STEP, Gymnasium's default, spends a step on each new deal. SAME_STEP
            deals at once, and puts the last observations in `info["final_obs"]`.
        **game: The keywords of `GameConfig`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        seat: str | None = None,
        partner: str | Policy | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        **game: Unpack[GameKeywords],
    ) -> None:
        if render_mode is not None:
            raise BadValueError(
                f"render_mode must be None on the batch engine, got {render_mode!r}; "
                'vectorization_mode="sync" gives copies that render'
            )
        modes = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP
        one_of("autoreset_mode", autoreset_mode, [*modes, *(mode.value for mode in modes)])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self._config = GameConfig(**unsealed(game))
        self._games = Games(self.config, num_envs)
        self._stream = self._games.stream
        self._seats = Seats(seat, partner, self.config)
        self.num_envs = self._games.count
        self.single_observation_space = observation_space(self.config, seat)
        self.single_action_space = action_space(self.config, seat)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Deal new games; a position chosen by `options` goes to all of them."""
        if options and "reset_mask" in options:
            raise BadValueError("options: the games move in lock-step, so there is no 'reset_mask'")
        games = self._games
        field, gun = chosen_position(options, self.config)
        games.deal(stream_from(seed))
        if field is not None:
            games.views[ALICE].fields = field.reshape(1, -1)
        if gun is not None:
            games.guns[:] = np.ravel_multi_index(gun, self.config.shape)
        self._play_partner(np.zeros(0))
        return games.shown_to(self._seats.learner), {}

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        """Play the learner's turn in every game, and then any of the partner's."""
        games = self._games
        never = np.zeros(self.num_envs, bool)
        if games.over:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        rewards = games.play(actions, for_both=self._seats.learner is None)
        rewards = self._play_partner(rewards)
        observations = games.shown_to(self._seats.learner)
        if not games.over:
            return observations, rewards, never, never.copy(), {}
        ends = {"win": games.wins, "shot": games.shots}
        info = dict[str, Any]()
        for name in games.schedule.reported:
            info |= {name: ends[name].astype(int), f"_{name}": ~never}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            last = {"final_obs": self._by_game(observations), "final_info": info}
            info = last | {f"_{name}": ~never for name in last}
            observations = self.reset()[0]
        return observations, rewards, ~never, never, info

    def render(self) -> None:
        """Warn and return None, as an environment without a render mode does."""
        warnings.warn('the batch engine cannot render; use vectorization_mode="sync"', stacklevel=2)

    def _play_partner(self, rewards: Floats) -> Floats:
        games = self._games
        while not games.over and (turn := games.turn).agent == self._seats.other:
            rewards = games.play_checked(
                self._seats.partner(games.rng)(games.observe(turn.agent), turn)
            )
        return rewards

    @staticmethod
    def _by_game(observations: Any) -> Any:
        """Observations that can be indexed by game, as Gymnasium's `final_obs` is."""
        if not isinstance(observations, dict):
            return observations
        rows = zip(*observations.values(), strict=True)
        return np.array([dict(zip(observations, row, strict=True)) for row in rows])
