"""A network for each player, as `ippo`, `mappo`, `gumbel` and `dru` train them."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, cast

import torch
from pydantic import Field
from torch import Tensor, nn

from qsb_baselines.learners.frame import StagedLearner, Team
from qsb_baselines.learners.games import Batch
from qsb_baselines.learners.heads import Categorical, Gaussian
from qsb_baselines.learners.options import BatchSize, Count, Options, Rate, Values, Weight
from qsb_pettingzoo import BOB, GameConfig
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory

SymbolBits = Annotated[int, Field(ge=1, le=12)]


class ActorOptions(Options):
    stages: Count = 8
    """The number of points on the learning curve, each with a checkpoint."""
    bob: Literal["per_cell", "plain"] = "per_cell"
    """With per_cell, Bob's network reads the message and has outputs for each cell, among which
    the gun chooses; any question chooses among Alice's outputs likewise. With plain, the gun and
    the question are inputs like the others, and if nothing is shared the defaults are one setting
    for a whole track, in place of those that are named here."""
    hidden: tuple[Count, ...]
    """The units in each hidden layer of a player's network, or [] for no hidden layer. The default
    is [], but 32 for dru and in a talk of three turns or more, and 64 with a plain Bob."""
    learning_rate: Rate
    """Adam's learning rate at the start, from which it falls to zero. The default depends on the
    game."""
    batch_size: BatchSize
    """The fresh games in each update. The default is 2,048, or 4,096 for ippo and mappo."""
    initial_gain: Weight = 0.1
    """The first weights of the output layers are multiplied by this."""
    loudness: Weight = 0.0
    """Each one-hot among the inputs is centred on zero and multiplied by this. With 0 it stays as
    it is."""


@dataclass(frozen=True)
class Inputs:
    """What a network reads of B games.

    A network may have several sets of outputs: Bob's for each gun, or Alice's for each question.

    Attributes:
        features: (F, B).
        choice: Which set (B,) each game uses, out of so many `choices`.
    """

    features: Tensor
    choice: Tensor | None = None
    choices: int = 1

    def __getitem__(self, games: slice) -> "Inputs":
        choice = None if self.choice is None else self.choice[games]
        return Inputs(self.features[:, games], choice, self.choices)


class Mlp(nn.Module):
    """Hidden layers of rectified units, and an output layer for each of some turns."""

    def __init__(
        self, example: Inputs, hidden: tuple[int, ...], outputs: dict[Turn, int], gain: float
    ) -> None:
        super().__init__()
        sizes = [len(example.features), *hidden]
        self._turns = list(outputs)
        self.hidden = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(sizes))
        self.heads = nn.ModuleList(
            nn.Linear(sizes[-1], example.choices * size) for size in outputs.values()
        )
        for weights in self.heads.parameters():
            weights.data *= gain

    def forward(self, turn: Turn, inputs: Inputs) -> Tensor:
        """The outputs (·, B) for this turn."""
        values = inputs.features
        for layer in self.hidden:
            values = _apply(layer, values).relu_()
        values = _apply(self.heads[self._turns.index(turn)], values)
        if inputs.choice is None:
            return values
        sets = torch.unflatten(values, 0, (inputs.choices, -1))
        return sets.gather(0, inputs.choice.expand_as(sets[:1]))[0]


class QuestionTable(nn.Module):
    """If Bob speaks first, the logits of his question for each gun, which is all that he sees."""

    def __init__(self, guns: int, size: int, gain: float) -> None:
        super().__init__()
        self.logits = nn.Parameter(gain * (2 * torch.rand(size, guns) - 1))

    def forward(self, turn: Turn, inputs: Inputs) -> Tensor:
        """The outputs (size, B)."""
        return self.logits.index_select(1, cast(Tensor, inputs.choice))


class Actors(Team):
    """Alice's network and Bob's, which share nothing. In play they take the likeliest action.

    Attributes:
        heads: The head for each turn.
        message: Spells and reads the message, in symbols of `symbol_bits` bits.
        log_stds: With qubits, each player's log standard deviations (A, 1). They serve only to
            explore, so they are not stored with the players.
    """

    kind = "players"

    def __init__(
        self,
        config: GameConfig,
        hidden: tuple[int, ...],
        bob: str,
        symbol_bits: int,
        gain: float = 1.0,
        loudness: float = 0.0,
    ) -> None:
        super().__init__()
        self.arguments = {
            "hidden": hidden,
            "bob": bob,
            "symbol_bits": symbol_bits,
            "loudness": loudness,
        }
        self._loudness = loudness
        self.symbol_bits: int = symbol_bits
        self._config = config
        self._per_cell = bob == "per_cell"
        self.message = Categorical(config.comms_size, symbol_bits)
        self._question = Categorical(config.question_size, max(1, config.question_size))
        self.log_stds: dict[str, Tensor] = {}
        turns = config.turns
        self.heads = {turn: self._head(turn) for turn in turns}
        # If Alice sends her message over several turns, she reads what has gone so far.
        self._readers = AGENTS if sum(turn.kind == "send" for turn in turns) > 1 else (BOB,)
        tabled = turns[:1] if turns[0].kind == "ask" and self._per_cell else ()
        self._names = {turn: "question" if turn in tabled else turn.agent for turn in turns}
        self.networks = nn.ModuleDict()
        for agent in AGENTS:
            sizes = {turn: self.heads[turn].size for turn in turns if self._names[turn] == agent}
            example = self.inputs(agent, torch.zeros(1, config.schedule.size))
            self.networks[agent] = Mlp(example, hidden, sizes, gain)
        if tabled:
            size = self.heads[turns[0]].size
            self.networks["question"] = QuestionTable(config.cells, size, gain)

    def inputs(self, agent: str, observations: Tensor, message: Tensor | None = None) -> Inputs:
        """Read observations (B, D): bits as ±1, and any question and the message as one-hots.

        `message` (S, K, B) stands in for its symbols' one-hots, so that gradients can reach Alice.
        """
        places = self._config.schedule.parts(agent)
        seen = {name: observations[:, place].T for name, place in places.items()}
        parts = [2 * seen[name] - 1 for name in ("field", "settings", "outcomes") if name in seen]
        if agent in self._readers:
            message = self.message.one_hots(seen["comm"]) if message is None else message
            parts.append(self._scaled(message).flatten(0, 1))
        if not self._per_cell:
            if "question" in seen:
                parts.append(self._scaled(self._question.one_hots(seen["question"])[0]))
            if agent == BOB:
                parts.append(self._scaled(seen["gun"]))
        elif agent == BOB:
            cells = torch.arange(len(seen["gun"])).to(observations)
            return Inputs(torch.cat(parts), (cells @ seen["gun"]).long(), len(cells))
        elif "question" in seen:
            questions = self._question.symbols(seen["question"])[0]
            return Inputs(torch.cat(parts), questions, self._question.size)
        return Inputs(torch.cat(parts))

    def outputs(self, turn: Turn, inputs: Inputs) -> Tensor:
        """What the mover's network gives to the turn's head."""
        outputs: Tensor = self.networks[self._names[turn]](turn, inputs)
        return outputs

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        head = self.heads[turn]
        return head.moves(head.mode(self.outputs(turn, self.inputs(turn.agent, observations))))

    def _scaled(self, one_hots: Tensor) -> Tensor:
        """One-hots (..., K, B) as inputs. Raw ones are faint beside the cells of a field."""
        if not self._loudness:
            return one_hots
        return self._loudness * (one_hots - 1 / one_hots.shape[-2])

    def _head(self, turn: Turn) -> Categorical | Gaussian:
        if self._config.qubits:
            log_std = nn.Parameter(torch.zeros(turn.width, 1))
            return Gaussian(self.log_stds.setdefault(turn.agent, log_std))
        symbol_bits = {"send": self.symbol_bits, "ask": turn.width}
        return Categorical(turn.width, symbol_bits.get(turn.kind, 1))


class ActorLearner(StagedLearner):
    """Trains `Actors` on batches of fresh games."""

    Options: ClassVar[type[ActorOptions]] = ActorOptions
    options: ActorOptions
    actors: Team

    def new_actors(self, symbol_bits: int, critic: tuple[int, ...] = ()) -> Actors:
        """Untrained actors; ValueError unless they and such a critic fit in memory."""
        options = self.options
        _check_size(self.config, options, symbol_bits, critic)
        return Actors(
            self.config,
            options.hidden,
            options.bob,
            symbol_bits,
            options.initial_gain,
            options.loudness,
        )

    def division_with(self, chosen: Values) -> str:
        # If something is shared, the defaults depend on the game.
        return "shaped" if self.options.bob == "per_cell" or self.config.shared else "general"

    def given(self) -> dict[str, str]:
        words = "built in: the gun chooses among Bob's outputs, and a question among Alice's"
        return {"Bob: per_cell": words} if self.options.bob == "per_cell" else {}

    def train_stage(self, stage: int, seed: int) -> None:
        batch = Batch(self.config, self.options.batch_size, seed)
        for remaining in self.countdown(stage):
            self.games += batch.deal()
            self.learn(batch, remaining)

    @abstractmethod
    def learn(self, batch: Batch, remaining: float) -> None:
        """Play fresh games and learn from them, with this share of the run still to come."""

    def team(self) -> Team:
        return self.actors


def _check_size(
    config: GameConfig, options: ActorOptions, symbol_bits: int, critic: tuple[int, ...]
) -> None:
    if whole_symbol(config) % symbol_bits:
        raise BadValueError(
            f"symbol_bits must divide the bits of each message, and so {whole_symbol(config)}; "
            f"got {symbol_bits}"
        )
    schedule = config.schedule
    layers = (*options.hidden, *critic)
    message = Categorical(config.comms_size, symbol_bits).size
    questions = 2**config.question_size
    # There are outputs for each gun and for each question. A table of questions is only looked up.
    per_cell = sum(
        2**turn.width if turn.kind == "ask" else 2 * turn.width
        for turn in schedule.turns[1:]
        if turn.agent == BOB
    )
    inner = schedule.size + message + sum(layers) + 2 * (questions - 1)
    outer = message * questions + config.cells * per_cell
    if options.bob == "plain":
        outer = message + per_cell
    weights = inner * max(layers, default=0) + outer * max(layers, default=message + 2)
    weights += message * questions * config.cells
    game = len(schedule.turns) * (2 * bytes_per_game(config) + 16 * (inner + outer))
    remedy = "use a smaller game, batch_size or network"
    fits_memory("training on this game", 32 * weights + options.batch_size * game, remedy)


def default_symbol_bits(config: GameConfig) -> int:
    """The most bits, up to 4, that divide each message evenly."""
    return max(bits for bits in range(1, 5) if whole_symbol(config) % bits == 0)


def signal(config: GameConfig) -> float:
    """Roughly what a message can tell of one cell, which is the scale for an entropy bonus."""
    return abs(1 - 2 * config.channel_noise) * math.sqrt(config.comms_size / config.cells)


def normalized(advantages: Tensor) -> Tensor:
    """Shift and scale a batch's advantages to a mean of 0 and a standard deviation of 1."""
    return (advantages - advantages.mean()) / (advantages.std() + 1e-8)


def whole_symbol(config: GameConfig) -> int:
    """The most bits that a symbol can have, if none is to span two of Alice's turns."""
    return math.gcd(*(bits for agent, bits, _ in config.speeches if agent != BOB))


def _apply(layer: nn.Module, values: Tensor) -> Tensor:
    return torch.addmm(layer.get_parameter("bias")[:, None], layer.get_parameter("weight"), values)
