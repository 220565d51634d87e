"""An SB3 actor-critic policy on the networks of general `ippo`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from qsb_baselines.adapters.features import check_space, check_unscaled
from qsb_baselines.learners.heads import draw
from qsb_baselines.learners.transcripts import TranscriptNetworks
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, check_float, check_int


class TalkPolicy(ActorCriticPolicy):
    """A policy for SB3's `PPO` and `A2C` that learns any talk of up to 12 bits.

    Each turn has a hidden layer on the player's own input, and an output layer for each transcript
    so far. A waiting player's action is always 0, so those rows teach the actor nothing. The critic
    is linear. It plays on `supersuit_vec_env` and `native_vec_env`, with `actions="discrete"`.

    SB3's `ent_coef` is constant, but a code settles only if the bonus falls. So the entropy that
    this policy reports falls in step with the learning rate.

    Args:
        config: The game. Give it, and any of the others, in `policy_kwargs`.
        hidden: The units in each turn's hidden layer.
        shot_entropy: The entropy of the shot is multiplied by this.
        optimizer_class, optimizer_kwargs: As for any policy of SB3's.

    Raises:
        TypeError, ValueError: The game has boxes, qubits or too many bits, the spaces are not its
            own, or a wrapper such as `VecNormalize` has changed the observations.
    """

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        config: GameConfig | None = None,
        hidden: int = 64,
        shot_entropy: float = 4.0,
        use_sde: bool = False,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        if not isinstance(config, GameConfig):
            raise BadTypeError(
                f'TalkPolicy needs policy_kwargs={{"config": qsb.GameConfig(...)}}, got {config!r}'
            )
        check_space(observation_space, config)
        self.config = config
        self.hidden = check_int("hidden", hidden, 1)
        self.shot_entropy = check_float("shot_entropy", shot_entropy, 0)
        networks = TranscriptNetworks(config, hidden)
        if action_space != (moves := spaces.Discrete(2**config.schedule.width)):
            raise BadValueError(
                f"TalkPolicy needs the actions {moves} in this game, got {action_space}; give the "
                "environment the same game, with actions='discrete'"
            )
        super().__init__(observation_space, action_space, lr_schedule, [], ortho_init=False)
        del self.action_net
        self.actors = networks
        self._first_rate = lr_schedule(1)
        settings: dict[str, Any] = {"lr": self._first_rate, **(optimizer_kwargs or {})}
        self.optimizer = optimizer_class(self.parameters(), **settings)

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        actions = obs.new_zeros(len(obs), dtype=torch.long)
        log_prob = obs.new_zeros(len(obs))
        for _, rows, log_probs in self._by_turn(obs):
            moves = log_probs.argmax(dim=0)[None] if deterministic else draw(log_probs.exp()[None])
            actions[rows] = moves[0]
            log_prob[rows] = log_probs.gather(0, moves)[0]
        return actions, self.value_net(obs), log_prob

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_prob = obs.new_zeros(len(obs))
        entropy = obs.new_zeros(len(obs))
        remaining = self.optimizer.param_groups[0]["lr"] / (self._first_rate or 1)
        for turn, rows, log_probs in self._by_turn(obs):
            weight = remaining * (self.shot_entropy if turn.kind == "shoot" else 1)
            log_prob[rows] = log_probs.gather(0, actions[None, rows])[0]
            entropy[rows] = -weight * (log_probs.exp() * log_probs).sum(dim=0)
        return self.value_net(obs), log_prob, entropy

    def get_distribution(self, obs: Any) -> Distribution:
        logits = obs.new_full((len(obs), 2**self.config.schedule.width), -torch.inf)
        logits[:, 0] = 0
        for _, rows, log_probs in self._by_turn(obs):
            logits[rows, : len(log_probs)] = log_probs.T
        return self.action_dist.proba_distribution(logits)

    def _by_turn(self, obs: Tensor) -> Iterator[tuple[Turn, Tensor, Tensor]]:
        """Each turn that some rows are on, with their places (B,) and log probabilities (·, B)."""
        schedule = self.config.schedule
        check_unscaled(obs[:, schedule.slices["role"]])
        indices = schedule.turn_indices(obs.numpy(force=True))
        for turn in schedule.turns:
            rows = torch.from_numpy(np.flatnonzero(indices == turn.index)).to(obs.device)
            if not len(rows):
                continue
            moving = obs.index_select(0, rows)
            transcript = self.actors.transcript(moving)
            if transcript.max() >= turn.transcripts:  # Another talk can have the same spaces.
                raise BadValueError(
                    f"this TalkPolicy plays the talk {self.config.spelled_talk!r}, but these "
                    "observations are of another; use the game in model.policy.config"
                )
            logits = self.actors.logits(turn, self.config.parse(turn, moving).own, transcript)
            yield turn, rows, logits.log_softmax(dim=0)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = "observation_space", "action_space", "config", "hidden", "shot_entropy"
        return {name: getattr(self, name) for name in names} | {"lr_schedule": self._dummy_schedule}
