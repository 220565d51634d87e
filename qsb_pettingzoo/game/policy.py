"""What a policy is, and how the package calls one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError

Observations = NDArray[np.float32]
PolicyFunction = Callable[[Observations], Any]
Policy = PolicyFunction | Mapping[str, PolicyFunction]


class GamePolicy:
    """A policy for one game, which it carries as `config`."""

    def __init__(self, config: GameConfig) -> None:
        self.config = config

    def __call__(self, observations: Observations) -> NDArray[Any]:
        """Map flat observations (B, D) to (B,) integers, or to (B, W) bits with actions="bits".

        With qubits the actions are (B, A) float32 from −1 to 1. Rows may mix roles and turns; a
        waiting player's action is 0. A single observation (D,) gives a single action.

        Raises:
            ValueError: The observations are not those of `config`.
        """
        rows = np.asarray(observations)
        size = self.config.schedule.size
        if rows.ndim not in (1, 2) or rows.shape[-1] != size:
            raise BadValueError(
                f"this policy takes flat observations of shape (B, {size}), got {rows.shape}"
            )
        actions = self.config.moves.as_actions(self._moves(rows.reshape(-1, size)))
        return actions if rows.ndim == 2 else actions[0]

    def _moves(self, observations: Observations) -> NDArray[Any]:
        schedule = self.config.schedule
        moves = np.zeros((len(observations), schedule.width), self.config.moves.dtype)
        for played, turn in enumerate(schedule.turns):
            role, number = schedule.markers(turn.agent, played)
            moving = (observations[:, role] > 0) & (observations[:, number] > 0)
            if moving.any():
                rows = slice(None) if moving.all() else moving  # a slice copies nothing
                moves[rows, : turn.width] = self._move(turn, observations[rows])
        return moves

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        """Return the (B, turn.width) bits or operators to play, for rows that are all on `turn`."""
        raise NotImplementedError

    def _drawing_from(self, rng: np.random.Generator) -> "GamePolicy":
        """Return this policy, or if it is random a copy that uses `rng`."""
        return self


class Player:
    """One agent's side of a user's policy, with its answers checked."""

    def __init__(
        self, policy: Policy, agent: str, config: GameConfig, rng: np.random.Generator
    ) -> None:
        function = side_of(policy, agent)
        if isinstance(function, GamePolicy):
            if _interface(function.config) != _interface(config):
                raise BadValueError(
                    f"the policy was made for other observations or turns: {function.config}"
                )
            function = function._drawing_from(rng)
        self._function: PolicyFunction = function
        self._config = config

    def __call__(self, observations: Observations, turn: Turn) -> NDArray[Any]:
        """Return the checked actions (B, turn.width) that the policy plays on `turn`."""
        actions = self._function(observations)
        return self._config.moves.checked_batch(actions, len(observations), turn, None)


def side_of(policy: Policy, agent: str) -> PolicyFunction:
    """The function that plays one agent's turns."""
    function = policy.get(agent) if isinstance(policy, Mapping) else policy
    if not callable(function):
        raise BadTypeError(
            f"a policy must be a function of observations, or a dict of one for each of "
            f"{AGENTS}; got {policy!r}"
        )
    return function


def _interface(config: GameConfig) -> tuple[Any, ...]:
    """All that must stay the same for a policy's observations and actions to keep their meaning."""
    return config.schedule.slices, config.schedule.turns, config.qubits and config.qubits.operators


def game_of(policies: Iterable[Policy], game: GameKeywords) -> GameConfig:
    """The game that the keywords describe, starting from any `config` that the policies carry."""
    if game.get("config") is not None:
        return GameConfig(**game)
    sides = [side_of(policy, agent) for policy in policies for agent in AGENTS]
    carried = [getattr(side, "config", None) for side in sides]
    configs = [config for config in carried if isinstance(config, GameConfig)]
    if not configs and all(value is None for value in game.values()):
        raise BadTypeError(
            "the policy carries no .config, so name its game by keywords or by config=; "
            "config=qsb.GameConfig() is the default game"
        )
    if not configs:
        return GameConfig(**game)
    first, *others = (GameConfig(**game | {"config": config}) for config in configs)
    if any(other != first for other in others):
        raise BadValueError("the policies were made for different games; pass config=")
    return first
