"""How the package calls a policy, and finds its game."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Numbers, Observations, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.game.policy import (
    GamePolicy,
    Policy,
    PolicyFunction,
    Stochastic,
    sampled,
)
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError

_PROBS_IN_A_CALL = 2**22


class Player:
    """One agent's side of a user's policy, with its answers checked.

    Attributes:
        varies: Whether a row's answer can change; None unless the policy is one of our own.
    """

    def __init__(
        self, policy: Policy, agent: str, config: GameConfig, rng: np.random.Generator
    ) -> None:
        function = side_of(policy, agent)
        _check_interface(function, config)
        if isinstance(function, GamePolicy):
            function = function._side(agent)
        if isinstance(function, GamePolicy):
            function = function._drawing_from(rng)
        if isinstance(function, Stochastic):
            _check_interface(function.probs, config)
            if config.qubits:
                raise BadValueError("stochastic is for moves of bits, but this game has qubits")
        self.function: PolicyFunction = function
        self.varies = function._varies if isinstance(function, GamePolicy) else None
        self._config = config
        self._rng = rng

    def __call__(self, observations: Observations, turn: Turn) -> Numbers:
        """Return the checked actions (B, turn.width) that the policy plays on `turn`."""
        if isinstance(self.function, Stochastic):
            parts = self._probs(self.function, observations, turn)
            actions = np.concatenate([sampled(probs, self._rng) for probs in parts])
        elif isinstance(self.function, GamePolicy) and not self._config.qubits:
            return self.function._bits(turn, observations)
        else:
            actions = self.function(observations)
        return self._config.moves.checked_batch(actions, len(observations), turn, None)

    def with_means(self, observations: Observations, turn: Turn) -> tuple[Numbers, Numbers]:
        """The moves and their `means`, from one call of the policy."""
        if not isinstance(self.function, Stochastic):
            moves = self(observations, turn)
            return moves, moves
        bits = to_bits(np.arange(2**turn.width), turn.width)
        parts = [
            (bits[sampled(probs, self._rng)], probs @ bits)
            for probs in self._probs(self.function, observations, turn)
        ]
        moves, means = map(np.concatenate, zip(*parts, strict=True))
        return moves, means

    def means(self, observations: Observations, turn: Turn) -> Numbers:
        """The probability (B, turn.width) that each bit is 1, if that is stated; else the moves."""
        return self.with_means(observations, turn)[1]

    def probs(self, observations: Observations, turn: Turn) -> Floats:
        """The probability (B, 2**turn.width) of each move, if that is stated or never varies."""
        if isinstance(self.function, Stochastic):
            return np.concatenate([*self._probs(self.function, observations, turn)])
        moves = np.arange(2**turn.width)
        return np.asarray(from_bits(self(observations, turn))[:, None] == moves, float)

    def _probs(
        self, policy: Stochastic, observations: Observations, turn: Turn
    ) -> Iterator[Floats]:
        """The probabilities of the turn's moves, for some of the rows at a time."""
        step = max(1, _PROBS_IN_A_CALL >> self._config.schedule.width)
        for start in range(0, len(observations), step):
            yield policy.on_turn(turn, observations[start : start + step], self._config)


def side_of(policy: Policy, agent: str) -> PolicyFunction:
    """The function that plays one agent's turns."""
    function = policy.get(agent) if isinstance(policy, Mapping) else policy
    if not callable(function):
        raise BadTypeError(
            f"a policy must be a function of observations, or a dict of one for each of "
            f"{AGENTS}; got {policy!r}"
        )
    return function


def _check_interface(function: PolicyFunction, config: GameConfig) -> None:
    if isinstance(function, GamePolicy) and _interface(function.config) != _interface(config):
        raise BadValueError(
            f"the policy was made for other observations or turns: {function.config}"
        )


def _interface(config: GameConfig) -> tuple[Any, ...]:
    """All that must stay the same for a policy's observations and actions to keep their meaning."""
    return config.schedule.slices, config.turns, config.qubits and config.qubits.operators


def game_of(policies: Iterable[Policy], game: GameKeywords) -> GameConfig:
    """The game that the keywords describe, starting from any `config` that the policies carry."""
    if game.get("config") is not None or game.get("task") is not None:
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
