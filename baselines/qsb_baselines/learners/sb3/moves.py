"""What differs for SB3 between moves that are bits and moves that are operators."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TypeVar

from torch import nn

from qsb_baselines.adapters.features import Centred
from qsb_baselines.learners.sb3.options import A2cOptions, Sb3Options
from qsb_baselines.learners.sb3.team import MeasuringTeam, MlpTeam
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.refusals import BadValueError

OnPolicyOptions = TypeVar("OnPolicyOptions", bound=A2cOptions)


class Moves(ABC):
    """The tuned values, the action space and the stored players for one kind of move."""

    long_run_rate: float  # ppo's learning rate where it makes one pass over each rollout

    def __init__(self, config: GameConfig) -> None:
        self._config = config

    @abstractmethod
    def suited(self, options: OnPolicyOptions) -> tuple[OnPolicyOptions, GameConfig]:
        """The options with tuned values filled in, and the game with the actions that SB3 gets."""

    @abstractmethod
    def default_steps(self, steps_per_game: int) -> int:
        """The length of a run."""

    @abstractmethod
    def team(
        self, options: Sb3Options, game: GameConfig, features: nn.Module, actor: nn.Sequential
    ) -> Team:
        """Players who act as `actor` does on these `features`. They take `actor` as their own."""


class BitMoves(Moves):
    """Categorical actions."""

    long_run_rate = 0.005

    def suited(self, options: OnPolicyOptions) -> tuple[OnPolicyOptions, GameConfig]:
        config, crossed = self._config, options.bob == "crossed"
        tuned = replace(
            options,
            vec="supersuit",
            bob="plain",
            ent_coef=0.003 if crossed else 0.02,
            per_bit=crossed or config.actions == "bits",
        )
        options = options.filled_from(tuned).ignoring("log_std_init")
        return options, GameConfig(config=config, actions="bits" if options.per_bit else "discrete")

    def default_steps(self, steps_per_game: int) -> int:
        return 573_440

    def team(
        self, options: Sb3Options, game: GameConfig, features: nn.Module, actor: nn.Sequential
    ) -> Team:
        relu, per_bit = isinstance(actor[1], nn.ReLU), game.actions == "bits"
        products = options.loudness if options.bob == "crossed" else None
        team = MlpTeam(self._config, options.hidden, relu, per_bit, options.layers, products)
        team.layers = actor
        if isinstance(features, Centred):
            features.absorb(actor.get_parameter("0.weight").data)
        return team


class OperatorMoves(Moves):
    """Gaussian actions."""

    long_run_rate = 0.003

    def suited(self, options: OnPolicyOptions) -> tuple[OnPolicyOptions, GameConfig]:
        if options.imitate:
            raise BadValueError("imitate copies bits, so it does not apply to a game with qubits")
        tuned = replace(options, vec="native", bob="crossed", ent_coef=0.0)
        return options.filled_from(tuned).ignoring("per_bit"), self._config

    def default_steps(self, steps_per_game: int) -> int:
        return 2**17 * min(self._config.layout.cells, 16) * steps_per_game

    def team(
        self, options: Sb3Options, game: GameConfig, features: nn.Module, actor: nn.Sequential
    ) -> Team:
        team = MeasuringTeam(
            self._config, options.hidden, options.layers, options.loudness, options.bob
        )
        team.layers = actor
        return team


def moves_of(config: GameConfig) -> Moves:
    """The kind of move that this game has."""
    return OperatorMoves(config) if config.qubits else BitMoves(config)
