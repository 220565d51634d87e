"""The single-agent Gymnasium views."""

from typing import Any, Unpack

import gymnasium

from qsb_pettingzoo.envs import spaces
from qsb_pettingzoo.envs.base import SingleGame
from qsb_pettingzoo.envs.views import Seats
from qsb_pettingzoo.game.config import GameKeywords, as_observed
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.turns import BOB
from qsb_pettingzoo.render.viewer import FRAMES_PER_SECOND, RENDER_MODES


class QSeaBattleGymEnv(SingleGame, gymnasium.Env[Any, Any]):
    """One step for each of the learner's turns; a partner plays the others.

    Args:
        seat: The learner's agent name, or None for one policy that moves for both.
        partner: A strategy's name or a policy; by default "majority".
        render_mode: None, "ansi", "rgb_array" or "human".
        **game: The keywords of `GameConfig`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
    }

    def __init__(
        self,
        seat: str | None = None,
        partner: str | Policy | None = None,
        render_mode: str | None = None,
        **game: Unpack[GameKeywords],
    ) -> None:
        super().__init__(render_mode, **game)
        self._seats = Seats(seat, partner, self.config)
        self.observation_space = spaces.observation_space(self.config, seat)
        self.action_space = spaces.action_space(self.config, seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Deal a game, with the options of the PettingZoo forms, and play up to the learner."""
        self._deal(seed, options)
        self._seats.play_partner(self._match, self._show)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the learner's turn, and then any of the partner's."""
        match = self._match
        match.play_checked(self.config.moves.checked(action, match.turn, self._seats.learner))
        self._show()
        self._seats.play_partner(self._match, self._show)
        return self._observe(), match.reward, match.over, False, match.info()

    def _observe(self) -> Any:
        match = self._match
        seat = self._seats.learner
        agent = seat or (BOB if match.over else match.turn.agent)
        return as_observed(match.observe(agent), self.config, seat)
