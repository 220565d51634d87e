"""Independent PPO (de Witt et al. 2020, arXiv:2011.09533).

Each player runs PPO by itself, and to it the other is a part of the environment: it has its own
actor and its own critic, and both see only its own observations. The paper's agents share their
weights, and these do not.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from qsb_baselines.learners import actors, biases, transcripts
from qsb_baselines.learners.actors import (
    ActorLearner,
    ActorOptions,
    Actors,
    Inputs,
    Mlp,
    SymbolBits,
)
from qsb_baselines.learners.frame import step
from qsb_baselines.learners.games import Batch
from qsb_baselines.learners.options import Count, Decay, LogStd, Positive, Share, Values, Weight
from qsb_baselines.learners.transcripts import TranscriptNetworks
from qsb_pettingzoo import BOB, GameConfig
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory
from qsb_pettingzoo.theory.tasks import BUDGET


class IppoOptions(ActorOptions):
    network: Literal["mlp", "transcripts"] = "mlp"
    """With transcripts, each turn has one hidden layer, and an output layer for each transcript so
    far. That is the default with bob=plain in talks of up to 10 bits and 8 a turn, unless you give
    symbol_bits, loudness, or another number of hidden layers."""
    symbol_bits: SymbolBits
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
    ent_coef: Weight
    """The weight of the entropy bonus at the start, from which it falls to zero. The default is
    0.06 √(m / N) · |1 − 2 · channel_noise|, and at most 0.002 with qubits. With a question, 0.4
    takes the place of 0.06. In a talk of three turns or more it is 0.03."""
    bob_entropy: Weight = 3.0
    """Bob's entropy bonus is multiplied by this. With a question, only the bonus on that is. In
    a talk of three turns or more the default is 1."""
    shot_entropy: Weight = 1.0
    """With a question, the entropy bonus on Bob's shot is multiplied by this. In a talk of three
    turns or more the default is 10."""
    opening_entropy: Weight = 1.0
    """In a talk of three turns or more, the entropy bonus on the first is multiplied by this."""
    log_std_init: LogStd | None = None
    """With qubits, actions are Gaussian, and this is their log standard deviation at the start.
    The default is 0.4, or −1 with several bits or with all observables of several pairs."""
    signalling: Weight = 0.0
    """With network=transcripts, the weight of Eccles et al.'s bias towards signalling at the start,
    from which it falls to zero."""
    listening: Weight = 0.0
    """Likewise, the weight of their bias towards listening."""
    beta2: Decay = 0.999
    """The decay of Adam's second moments."""


def tuned(config: GameConfig) -> Values:
    """The defaults that are formulas. defaults.toml has the rest."""
    # Guns that settle early on one question seldom part again.
    bonus = 0.4 if config.question_size else 0.06
    return {
        "symbol_bits": actors.default_symbol_bits(config),
        "learning_rate": min(0.1, 1 / config.cells),
        "ent_coef": bonus * actors.signal(config),
    }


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

    name = "ippo"
    label = "IPPO"
    learns_from = "rewards"
    coupling = "none"
    Options = IppoOptions
    options: IppoOptions
    actors: Actors | TranscriptNetworks

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        options = self.Options(**self.resolve(config, given, **tuned(config)))
        if not config.qubits:
            options.reset("log_std_init")
        if not config.question_size:
            options.reset("shot_entropy")
        if len(config.speeches) < 3:
            options.reset("opening_entropy")
        if options.batch_size < 2 * options.minibatches:
            raise BadValueError(
                f"batch_size must be at least 2 × minibatches, {options.minibatches}"
            )
        self.set_up(config, options, steps or BUDGET, options.batch_size)
        log_stds = nn.ParameterDict()
        if options.network == "transcripts":
            self.actors = self.new_transcript_networks()
        elif options.signalling or options.listening:
            raise BadValueError("signalling and listening need network=transcripts and bob=plain")
        else:
            self.actors = self.new_actors(options.symbol_bits, options.critic)
            log_stds.update(self.actors.log_stds)
        for log_std in log_stds.values():
            log_std.data.fill_(options.log_std_init)

        blank = torch.zeros(1, config.schedule.size)
        self.critics = nn.ModuleDict()
        for agent in AGENTS:
            example = self.critic_inputs(self.actors.inputs(agent, blank), lambda _: blank)
            outputs = dict.fromkeys(config.schedule.turns_of(agent), 1)
            self.critics[agent] = Mlp(example, options.critic, outputs, options.initial_gain)
        parts = {"players": self.actors, "critics": self.critics, "log_stds": log_stds}
        self.optimize(nn.ModuleDict(parts), options.beta2)

    @staticmethod
    def facts(config: GameConfig, given: Values) -> dict[str, bool]:
        needs_mlp = {"symbol_bits", "loudness"} & given.keys() or len(given.get("hidden", [1])) != 1
        return {"few": transcripts.are_few(config) and not needs_mlp}

    def new_transcript_networks(self) -> TranscriptNetworks:
        """Untrained actors; ValueError unless they suit the game and the other options."""
        options = self.options
        if options.bob != "plain" or len(options.hidden) != 1:
            raise BadValueError("network=transcripts needs bob=plain and one hidden layer")
        options.reset("loudness")
        options.symbol_bits = 1
        networks = TranscriptNetworks(self.config, options.hidden[0], gain=options.initial_gain)
        units = sum(options.critic)
        floats = networks.floats(options.batch_size) + units * (units + options.batch_size)
        remedy = "use a smaller game, batch_size or network"
        fits_memory("training on this game", 16 * floats, remedy)
        return networks

    def given(self) -> dict[str, str]:
        added = [name for name in ("signalling", "listening") if getattr(self.options, name)]
        return super().given() | {f"{name} bias": f"adds a bias towards {name}" for name in added}

    def learn(self, batch: Batch, remaining: float) -> None:
        self.update(*self.rollout(batch), remaining)

    def rollout(self, batch: Batch) -> tuple[list[Step], Tensor]:
        """Play a batch of fresh games, and return its turns and its rewards (B,)."""
        steps = []
        with torch.no_grad():
            for turn, head in self.actors.heads.items():
                actor_inputs = self.actors.inputs(turn.agent, batch.observe(turn.agent))
                critic_inputs = self.critic_inputs(actor_inputs, batch.observe)
                outputs = self.actors.outputs(turn, actor_inputs)
                actions = head.sample(outputs)
                log_probs, _ = head.evaluate(outputs, actions)
                values = self.critics[turn.agent](turn, critic_inputs)[0]
                steps.append(Step(turn, actor_inputs, critic_inputs, actions, log_probs, values))
                rewards = batch.play(head.moves(actions))
        return steps, rewards

    def update(self, steps: list[Step], rewards: Tensor, remaining: float) -> None:
        """Make PPO's passes over a rollout, with this share of the run still to come."""
        options = self.options
        samples = [
            (played, actors.normalized(self.advantages(played, returns)), returns)
            for trajectory in self.trajectories(steps)
            for played, returns in lambda_returns(trajectory, rewards, options.gae_lambda)
        ]
        size = -(-options.batch_size // options.minibatches)
        for _ in range(options.n_epochs):
            # The games of a batch are independent, so they need no shuffling.
            for start in range(0, options.batch_size, size):
                minibatch = slice(start, start + size)
                losses = [self.loss(*sample, minibatch, remaining) for sample in samples]
                torch.stack(losses).sum().backward()
                step(self.optimizer, options.learning_rate * remaining)

    def loss(
        self, played: Step, advantages: Tensor, returns: Tensor, games: slice, remaining: float
    ) -> Tensor:
        """PPO's loss on one turn of some of the games."""
        turn = played.turn
        inputs = played.actor_inputs[games]
        outputs = self.actors.outputs(turn, inputs)
        log_probs, entropy = self.actors.heads[turn].evaluate(outputs, played.actions[:, games])
        ratios = (log_probs - played.log_probs[games]).exp()
        unclipped = ratios * advantages[games]
        clip_range = self.options.clip_range
        clipped = ratios.clamp(1 - clip_range, 1 + clip_range) * advantages[games]
        policy_loss = -torch.minimum(unclipped, clipped).mean()

        values: Tensor = self.critics[turn.agent](turn, played.critic_inputs[games])[0]
        value_loss = (values - returns[games]).square().mean()

        ent_coef = self.options.ent_coef * remaining
        if turn.index == 0:
            ent_coef *= self.options.opening_entropy
        if turn.kind == "shoot" and self.config.question_size:
            ent_coef *= self.options.shot_entropy
        elif turn.agent == BOB:
            ent_coef *= self.options.bob_entropy
        bonus = ent_coef * entropy + remaining * self.biases(turn, inputs, outputs)
        return policy_loss + value_loss - bonus

    def biases(self, turn: Turn, inputs: Inputs, logits: Tensor) -> Tensor | float:
        """The weighted biases on one turn."""
        options = self.options
        total: Tensor | float = 0.0
        signals = options.signalling and turn.kind != "shoot"
        listens = options.listening and turn.spoken
        if not (isinstance(self.actors, TranscriptNetworks) and (signals or listens)):
            return total
        observations = inputs.features.T
        transcript = self.actors.transcript(observations)
        if signals:
            variety = biases.signalling(logits.log_softmax(0), transcript, turn.transcripts)
            total += options.signalling * variety
        if listens:
            own = self.config.parse(turn, observations).own
            with torch.no_grad():
                misled = self.actors.logits(turn, own, transcript.roll(1))
            total += options.listening * biases.listening(logits.softmax(0), misled.softmax(0))
        return total

    def advantages(self, played: Step, returns: Tensor) -> Tensor:
        """How much better than expected each game went."""
        return returns - played.values

    def critic_inputs(self, actor_inputs: Inputs, observe: Callable[[str], Tensor]) -> Inputs:
        """What the mover's critic reads. `observe` gives either agent's observations."""
        return actor_inputs

    def trajectories(self, steps: list[Step]) -> list[list[Step]]:
        """The sequences of turns along which value flows back from the reward."""
        return [[played for played in steps if played.turn.agent == agent] for agent in AGENTS]


def lambda_returns(
    trajectory: list[Step], rewards: Tensor, gae_lambda: float
) -> Iterator[tuple[Step, Tensor]]:
    """Each step with its returns, last step first. Less its values, they are GAE's advantages.

    The only reward comes at the end of the game, and is not discounted.
    """
    returns = rewards
    for played in reversed(trajectory):
        yield played, returns
        returns = played.values + gae_lambda * (returns - played.values)
