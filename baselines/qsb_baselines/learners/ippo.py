"""Independent PPO (de Witt et al. 2020, arXiv:2011.09533).

Each player runs PPO by itself, and to it the other is a part of the environment: it has its own
actor and its own critic, and both see only its own observations.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from qsb_baselines.learners.descent import (
    Descent,
    DescentOptions,
    SymbolBits,
    default_symbol_bits,
    signal,
)
from qsb_baselines.learners.options import Count, Positive, Share, Weight
from qsb_baselines.learners.players import Inputs, draw
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, BOB, Turn
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class IppoOptions(DescentOptions):
    symbol_bits: SymbolBits | None = None
    """Alice draws her message as symbols of this many bits, which Bob reads as one-hots; the most
    that divide it, up to 4."""
    critic: tuple[Count, ...] = ()
    """Units in each hidden layer of a critic."""
    n_epochs: Count = 2
    """Passes over each batch."""
    minibatches: Count = 1
    """Steps of Adam in each pass."""
    clip_range: Positive = 0.2
    """How far from 1 an update may take the ratio of an action's chances."""
    gae_lambda: Share = 0.95
    """Under 1, an advantage leans on the critic's value of the next turn."""
    ent_coef: Weight | None = None
    """The entropy bonus at the start, from which it falls to zero;
    0.06 √(m / N) · |1 − 2 · channel_noise|, and next to none with qubits."""
    bob_entropy: Weight = 3.0
    """A factor on that bonus for Bob."""
    log_std_init: Annotated[float, Field(ge=-10, le=10)] | None = None
    """With qubits, the logarithm of the first standard deviation of an action's numbers; 0.4, or
    −1 where matrices are needed."""

    def suited(self, config: GameConfig) -> Any:
        """These options with the tuned value for this game in place of each None."""
        options = self.with_plain_bob()
        if config.qubits and config.born.closed_form:
            options = options.filled(learning_rate=0.01, ent_coef=0.0, log_std_init=0.4)
        elif config.qubits:
            options = options.filled(learning_rate=0.02, ent_coef=0.002, log_std_init=-1.0)
        return options.idle(not config.qubits, "log_std_init").filled(
            hidden=(),
            batch_size=4096,
            learning_rate=min(0.1, 1 / config.layout.cells),
            ent_coef=0.06 * signal(config),
            symbol_bits=default_symbol_bits(config),
        )


@dataclass
class Step:
    """One turn of a batch of games, as it was played."""

    turn: Turn
    seen: Inputs  # by the actor
    judged: Inputs  # by the critic
    action: Tensor  # symbols (S, B), or with qubits numbers (A, B)
    log_chance: Tensor
    value: Tensor


class Ippo(Descent):
    """Independent PPO: each player has an actor and a critic, which see only its observations."""

    name, version, learns_from, Options = "ippo", 1, "rewards", IppoOptions

    def __init__(
        self, config: GameConfig, options: IppoOptions, steps: int | None, seed: int
    ) -> None:
        tuned = options.suited(config)
        if tuned.batch_size < 2 * options.minibatches:
            raise BadValueError(
                f"batch_size must be at least 2 × minibatches, {options.minibatches}"
            )
        super().__init__(config, tuned, steps, tuned.symbol_bits)

    def companions(self) -> dict[str, nn.Module]:
        turns, options = self.config.schedule.turns, self.options
        self.critics, self._log_stds = nn.ModuleDict(), nn.ParameterDict()
        for agent in AGENTS:
            own = [turn for turn in turns if turn.agent == agent]
            self.critics[agent] = self.players.network(
                self.critic_reads(agent), list(options.critic), [1] * len(own), options.initial_gain
            )
            if self.config.qubits:
                self._log_stds[agent] = torch.ones(own[0].width, 1) * options.log_std_init
        return {"critics": self.critics, "log_stds": self._log_stds}

    def critic_reads(self, agent: str) -> str | None:
        """Whose observations this agent's critic reads; None for both players'."""
        return agent

    def critic_inputs(self, games: Games, seen: Inputs) -> Inputs:
        """What the mover's critic reads, if its actor reads `seen`."""
        return seen

    def trajectories(self, steps: list[Step]) -> list[list[Step]]:
        """The runs of turns along which value flows back from the reward."""
        return [[step for step in steps if step.turn.agent == agent] for agent in AGENTS]

    def update(self, games: Games, left: float) -> None:
        options = self.options
        steps, rewards = self._play(games)
        lessons = [
            lesson for run in self.trajectories(steps) for lesson in self._advantages(run, rewards)
        ]
        bonus = options.ent_coef * left
        size = -(-games.count // options.minibatches)
        for _ in range(options.n_epochs):
            for start in range(0, games.count, size):  # games are independent, so no shuffle
                part = slice(start, start + size)
                losses = [self._loss(*lesson, part, bonus) for lesson in lessons]
                self.descend(torch.stack(losses).sum())

    @torch.no_grad()
    def _play(self, games: Games) -> tuple[list[Step], Tensor]:
        steps = []
        for turn in self.config.schedule.turns:
            seen = self.players.inputs(turn.agent, torch.from_numpy(games.observe(turn.agent)))
            judged, scores = self.critic_inputs(games, seen), self.players.scores(turn, seen)
            if self.config.qubits:
                action = scores + self._log_stds[turn.agent].exp() * torch.randn_like(scores)
                move = action.T
            else:
                action = draw(scores.softmax(dim=1))
                move = self.players.bits(turn, action)
            log_chance, _ = self._judge(turn, scores, action)
            value = self.critics[turn.agent](judged, turn.number)[0]
            steps.append(Step(turn, seen, judged, action, log_chance, value))
            rewards = games.play_checked(move.numpy())
        return steps, torch.from_numpy(rewards).float()

    def _advantages(self, run: list[Step], rewards: Tensor) -> list[tuple[Step, Tensor, Tensor]]:
        """Each step with its normalised advantage and its critic's target, by GAE."""
        lessons, target = [], rewards
        for step in reversed(run):
            advantage = target - step.value
            lessons.append(
                (step, (advantage - advantage.mean()) / (advantage.std() + 1e-8), target)
            )
            target = step.value + self.options.gae_lambda * advantage
        return lessons

    def _loss(
        self, step: Step, advantage: Tensor, target: Tensor, part: slice, bonus: float
    ) -> Tensor:
        """PPO's clipped objective and the entropy bonus, negated, plus the critic's error."""
        turn, advantage, reach = step.turn, advantage[part], self.options.clip_range
        scores = self.players.scores(turn, step.seen[part])
        log_chance, entropy = self._judge(turn, scores, step.action[:, part])
        ratio = (log_chance - step.log_chance[part]).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - reach, 1 + reach) * advantage)
        value: Tensor = self.critics[turn.agent](step.judged[part], turn.number)[0]
        bonus *= self.options.bob_entropy if turn.agent == BOB else 1
        return ((value - target[part]).square() - gain).mean() - bonus * entropy

    def _judge(self, turn: Turn, scores: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The log chance (B,) of an action and the mean entropy, each up to a constant."""
        if self.config.qubits:
            log_std = self._log_stds[turn.agent]
            squares = ((action - scores) / log_std.exp()).square().sum(dim=0)
            return -squares / 2 - log_std.sum(), log_std.sum()
        logs = scores.log_softmax(dim=1)
        entropy = -(logs.exp() * logs).sum() / logs.shape[-1]
        return logs.gather(1, action[:, None]).sum(dim=(0, 1)), entropy
