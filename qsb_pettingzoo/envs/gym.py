"""The single-agent Gymnasium views, who learns in each, and the registered ids."""

from collections.abc import Callable
from dataclasses import is_dataclass, replace
from typing import Any, Unpack

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.envs.registration import EnvSpec

from qsb_pettingzoo.envs.base import SingleGame, action_space, observation_space
from qsb_pettingzoo.game.config import FixedGame, GameConfig, GameKeywords, as_plain_keywords
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.player import Player
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.turns import ALICE, BOB, other
from qsb_pettingzoo.strategies.catalog import strategy
from qsb_pettingzoo.support.checks import BadTypeError


class Sealed:
    """A game that JSON cannot hold. A bare one would be written as a dict, and not come back."""

    def __init__(self, config: GameConfig) -> None:
        self.config = config


class WithSpec(FixedGame):
    """Spells the game in its `spec`, so that `to_json` either keeps all of it or refuses."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """How Gymnasium makes this environment again."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec
        if spec and any(map(is_dataclass, spec.kwargs.values())):
            others = spec.kwargs.keys() - GameKeywords.__annotations__
            game = as_plain_keywords(self.config) or {"config": Sealed(self.config)}
            self._spec = replace(spec, kwargs={key: spec.kwargs[key] for key in others} | game)


def unsealed(game: GameKeywords) -> GameKeywords:
    """The keywords of a `spec`, as `GameConfig` takes them."""
    config: Any = game.get("config")
    return game | {"config": config.config} if isinstance(config, Sealed) else game


class QSeaBattleGymEnv(WithSpec, SingleGame, gymnasium.Env[Any, Any]):
    """One step for each of the learner's turns; a partner plays the others.

    Args:
        seat: The learner's agent name, or None for one policy that moves for both.
        partner: A strategy's name or a policy; by default "majority".
        render_mode: None, "ansi", "rgb_array" or "human".
        **game: The keywords of `GameConfig`.
    """

    def __init__(
        self,
        seat: str | None = None,
        partner: str | Policy | None = None,
        render_mode: str | None = None,
        **game: Unpack[GameKeywords],
    ) -> None:
        super().__init__(render_mode, **unsealed(game))
        self._seats = Seats(seat, partner, self.config)
        self.observation_space = observation_space(self.config, seat)
        self.action_space = action_space(self.config, seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Deal a game, with the options of the PettingZoo forms, and play up to the learner."""
        self._deal(seed, options)
        self._seats.play_partner(self._match, self._show)
        return self._match.shown_to(self._seats.learner), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the learner's turn, and then any of the partner's."""
        match = self._match
        seat = self._seats.learner
        match.play_checked(self.config.moves.checked(action, match.turn, seat))
        self._show()
        self._seats.play_partner(match, self._show)
        return match.shown_to(seat), match.reward, match.over, False, match.info()


class Seats:
    """The learner's seat (None for both) and the partner who fills the other."""

    def __init__(self, seat: str | None, partner: str | Policy | None, config: GameConfig) -> None:
        if seat is None and partner is not None:
            raise BadTypeError("partner does not apply to qsb/Team-v0, where one policy plays both")
        self.learner = seat
        self.other = None if seat is None else other(seat)
        self._config = config
        partner = "majority" if partner is None else partner
        self.policy = strategy(partner, config=config) if isinstance(partner, str) else partner
        self.partner(np.random.default_rng())  # refuses a bad partner now, not at the first step

    def play_partner(self, match: Match, after_each: Callable[[], None] = lambda: None) -> None:
        """Play the partner's turns, until the learner is to move or the game is over."""
        while not match.over and (turn := match.turn).agent == self.other:
            match.play_checked(self.partner(match.rng)(match.observe(turn.agent)[None], turn)[0])
            after_each()

    def partner(self, rng: np.random.Generator) -> Player:
        """The partner, drawing from `rng` if it is the random strategy."""
        return Player(self.policy, self.other or BOB, self._config, rng)


def register_ids() -> None:
    """Register the Gymnasium views, and the PettingZoo forms where it has a registry (1.27 on)."""
    for name, seat in (("Team", None), ("Alice", ALICE), ("Bob", BOB)):
        gymnasium.register(
            f"qsb/{name}-v0",
            entry_point="qsb_pettingzoo.envs.gym:QSeaBattleGymEnv",
            vector_entry_point="qsb_pettingzoo.envs.vector:QSeaBattleVectorEnv",
            kwargs={"seat": seat},
            order_enforce=False,  # the views check call order themselves
        )
    if hasattr(pettingzoo, "register"):
        pettingzoo.register("aec", "qsb/qsb-v0", "qsb_pettingzoo.qsb_v0:env")
        pettingzoo.register("parallel", "qsb/qsb-v0", "qsb_pettingzoo.qsb_v0:parallel_env")
