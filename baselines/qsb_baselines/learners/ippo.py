"""Independent PPO (de Witt et al. 2020, arXiv:2011.09533).

Each player runs PPO by itself, and to it the other is a part of the environment: it has its own
actor and its own critic, and both see only its own observations.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from qsb_baselines.learners.actor_learner import (
    ActorLearner,
    ActorOptions,
    SymbolBits,
    default_symbol_bits,
    normalized,
    signal,
)
from qsb_baselines.learners.actors import Inputs, Mlp
from qsb_baselines.learners.heads import Heads
from qsb_baselines.learners.options import BY_GAME, Count, LogStd, Positive, Share, Tuned, Weight
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, BOB, Turn
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class IppoOptions(ActorOptions):
    symbol_bits: Tuned[SymbolBits] = BY_GAME
    """Alice draws her message as symbols of this many bits, which Bob reads as one-hots. The
    default is the largest number up to 4 that divides the message."""
    critic: tuple[Count, ...] = ()
    """The units in each hidden layer of a critic."""
    n_epochs: Count = 2
    """The number of passes over each batch."""
    minibatches: Count = 1
    """The number of steps of Adam in each pass."""
    clip_range: Positive = 0.2
    """The ratio of an action's new probability to its old one is clipped to 1 ± this."""
    gae_lambda: Share = 0.95
    """The λ of generalised advantage estimation. Under 1, an advantage relies in part on the
    critic's value of the next turn."""
    ent_coef: Tuned[Weight] = BY_GAME
    """The weight of the entropy bonus at the start, from which it falls to zero. The default is
    0.06 √(m / N) · |1 − 2 · channel_noise|, and at most 0.002 with qubits. With a question, 0.4
    takes the place of 0.06."""
    bob_entropy: Weight = 3.0
    """Bob's entropy bonus is multiplied by this. With a question, only the bonus on that is."""
    log_std_init: Tuned[LogStd] = BY_GAME
    """With qubits, actions are Gaussian, and this is their log standard deviation at the start.
    The default is 0.4, or −1 with several bits or with all observables of several pairs."""

    def suited(self, config: GameConfig) -> Self:
        """These options with the tuned value for this game in place of each None."""
        options = self.suited_to_bob()
        tuned = replace(self, hidden=(), batch_size=4096, symbol_bits=default_symbol_bits(config))
        if not config.qubits:
            rate, bonus = min(0.1, 1 / config.layout.cells), 0.06 * signal(config)
            if config.question_size:  # Guns that settle early on one question seldom part again.
                rate, bonus = 0.1, 0.4 * signal(config)
            tuned = replace(tuned, learning_rate=rate, ent_coef=bonus)
            return options.filled_from(tuned).ignoring("log_std_init")
        if config.born.closed_form:
            tuned = replace(tuned, learning_rate=0.01, ent_coef=0.0, log_std_init=0.4)
        else:
            tuned = replace(tuned, learning_rate=0.02, ent_coef=0.002, log_std_init=-1.0)
        return options.filled_from(tuned)


@dataclass
class Step:
    """One turn of a batch of games, as it was played."""

    turn: Turn
    actor_inputs: Inputs
    critic_inputs: Inputs
    actions: Tensor
    log_probs: Tensor
    values: Tensor


class Ippo(ActorLearner):
    """Independent PPO: each player has an actor and a critic, which see only its observations."""

    name, version, learns_from, Options = "ippo", 1, "rewards", IppoOptions
    label, coupling = "IPPO", "none"
    options: IppoOptions

    def __init__(
        self, config: GameConfig, options: IppoOptions, steps: int | None, seed: int
    ) -> None:
        options = options.suited(config)
        if options.batch_size < 2 * options.minibatches:
            raise BadValueError(
                f"batch_size must be at least 2 × minibatches, {options.minibatches}"
            )
        super().__init__(config, options, steps, options.symbol_bits, options.critic)

    def make_heads(self, symbol_bits: int) -> Heads:
        return Heads(self.config, symbol_bits, self.options.log_std_init)

    def training_aids(self) -> dict[str, nn.Module]:
        config, hidden, gain = self.config, list(self.options.critic), self.options.initial_gain
        blank = torch.zeros(1, config.schedule.size)
        self.critics = nn.ModuleDict()
        for agent in AGENTS:
            example = self.critic_inputs(self.actors.inputs(agent, blank), lambda _: blank)
            outputs = dict.fromkeys(config.schedule.turns_of(agent), 1)
            self.critics[agent] = Mlp(example, hidden, outputs, gain)
        return {"critics": self.critics, "log_stds": self.heads.log_stds}

    def critic_inputs(self, actor_inputs: Inputs, observe: Callable[[str], Tensor]) -> Inputs:
        """What the mover's critic reads. `observe` gives either agent's observations."""
        return actor_inputs

    def trajectories(self, steps: list[Step]) -> list[list[Step]]:
        """The sequences of turns along which value flows back from the reward."""
        return [[step for step in steps if step.turn.agent == agent] for agent in AGENTS]

    def update(self, remaining: float) -> None:
        options = self.options
        steps, rewards = self.rollout()
        samples = [
            (step, normalized(returns - step.values), returns)
            for trajectory in self.trajectories(steps)
            for step, returns in lambda_returns(trajectory, rewards, options.gae_lambda)
        ]
        ent_coef = options.ent_coef * remaining
        size = -(-options.batch_size // options.minibatches)
        for _ in range(options.n_epochs):
            # The games of a batch are independent, so they need no shuffling.
            for start in range(0, options.batch_size, size):
                minibatch = slice(start, start + size)
                losses = [self.loss(*sample, minibatch, ent_coef) for sample in samples]
                self.descend(torch.stack(losses).sum())

    def rollout(self) -> tuple[list[Step], Tensor]:
        """Play a batch of fresh games, and return its turns and its rewards (B,)."""
        self.deal()
        steps = []
        with torch.no_grad():
            for turn in self.config.schedule.turns:
                head = self.heads[turn]
                actor_inputs = self.actors.inputs(turn.agent, self.observe(turn.agent))
                critic_inputs = self.critic_inputs(actor_inputs, self.observe)
                outputs = self.actors.outputs(turn, actor_inputs)
                actions = head.sample(outputs)
                log_probs, _ = head.evaluate(outputs, actions)
                values = self.critics[turn.agent](turn, critic_inputs)[0]
                steps.append(Step(turn, actor_inputs, critic_inputs, actions, log_probs, values))
                rewards = self.play(head.moves(actions))
        return steps, rewards

    def loss(
        self, step: Step, advantages: Tensor, returns: Tensor, games: slice, ent_coef: float
    ) -> Tensor:
        """PPO's loss on one turn of some of the games."""
        turn, advantages, clip_range = step.turn, advantages[games], self.options.clip_range
        outputs = self.actors.outputs(turn, step.actor_inputs[games])
        log_probs, entropy = self.heads[turn].evaluate(outputs, step.actions[:, games])
        ratios = (log_probs - step.log_probs[games]).exp()
        policy_loss = -torch.minimum(
            ratios * advantages, ratios.clamp(1 - clip_range, 1 + clip_range) * advantages
        ).mean()

        values: Tensor = self.critics[turn.agent](turn, step.critic_inputs[games])[0]
        value_loss = (values - returns[games]).square().mean()

        if turn.agent == BOB and not (turn.kind == "shoot" and self.config.question_size):
            ent_coef *= self.options.bob_entropy
        return policy_loss + value_loss - ent_coef * entropy


def lambda_returns(
    trajectory: list[Step], rewards: Tensor, gae_lambda: float
) -> Iterator[tuple[Step, Tensor]]:
    """Each step with its returns, last step first. Less its values, they are GAE's advantages.

    The only reward comes at the end of the game, and is not discounted.
    """
    returns = rewards
    for step in reversed(trajectory):
        yield step, returns
        returns = step.values + gae_lambda * (returns - step.values)
