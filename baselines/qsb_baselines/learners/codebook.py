"""A search for Bob's codewords that knows the game's payoffs. Alice is computed, not learned.

Bob is a table with a soft shot in [-1, 1] for each message and gun. Alice is a softmax over
messages, whose logits are what each would earn at Bob's end of the noisy channel. A penalty on
Bob's confidence makes the first updates a soft k-means on fields, and is annealed away to leave
the expected reward.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from qsb_baselines.adapters.bits import as_integers
from qsb_baselines.learners.frame import StagedLearner, Team, refuse_questions, step
from qsb_baselines.learners.games import Batch, known_payoffs
from qsb_baselines.learners.imitate import teacher
from qsb_baselines.learners.options import (
    BatchSize,
    Count,
    Decay,
    Options,
    Positive,
    Rate,
    Share,
    Values,
    Weight,
)
from qsb_pettingzoo import ALICE, BOB, GameConfig
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.tables import walk
from qsb_pettingzoo.game.arrays import to_bits
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory


class CodebookOptions(Options):
    learning_rate: Rate = 0.1
    """Adam's learning rate, which stays the same throughout."""
    restarts: Count
    """The number of tables that are annealed side by side, of which the best is kept. The default
    is 1 to 8, by the size of the game."""
    imitate: str | None = None
    """Start from Bob's table in this scripted strategy."""
    temperature: Positive = 0.1
    """The temperature of Alice's softmax, in standard deviations of a message's score."""
    penalty: Weight = 1.3
    """The penalty on Bob's confidence at the start, in units of the mean gain that a message can
    reveal. It falls to zero."""
    batch_size: BatchSize
    """The fields in each update. The default is 1,024, and fewer if they are large."""
    updates: Count = 1000
    """The length of the run, unless steps is given."""
    group_bits: Annotated[int, Field(ge=1, le=12)] = 8
    """A longer message is cut into groups of at most this many bits."""
    initial_scale: Weight = 0.1
    """The standard deviation of the first tables."""
    beta2: Decay = 0.99
    """The decay rate of Adam's mean of squared gradients."""
    bias_warmup: Share = 0.5
    """If one shot is usually right, that is hidden from Bob at first, and revealed over this share
    of the run."""
    imitate_progress: Share = 0.8
    """With imitate, this share of the annealing is skipped, since it would undo the copy."""
    judging_batches: Count = 16
    """After each stage, the restarts are compared on this many batches of fields."""


@dataclass(frozen=True)
class Group:
    """Some bits of the message, and the cells that they describe."""

    bits: slice
    cells: slice

    @property
    def width(self) -> int:
        return int(self.bits.stop - self.bits.start)

    @property
    def shape(self) -> tuple[int, int]:
        """Messages by cells."""
        return 2**self.width, self.cells.stop - self.cells.start


def split_message(config: GameConfig, group_bits: int) -> list[Group]:
    """Cut the message into near-equal groups that a softmax can cover, and the field with it."""
    bits = config.comms_size
    cells = config.cells
    count = math.ceil(bits / group_bits)
    ends = pairwise(group * bits // count for group in range(count + 1))
    return [Group(slice(a, b), slice(a * cells // bits, b * cells // bits)) for a, b in ends]


class Codebook(Team):
    """Alice names the message with the highest linear score; Bob looks his shot up."""

    kind = "codebook"
    weight: Tensor
    bias: Tensor
    shots: Tensor

    def __init__(self, config: GameConfig, group_bits: int = 8) -> None:
        super().__init__()
        self.arguments = {"group_bits": group_bits}
        self._config = config
        self._groups = split_message(config, group_bits)
        messages = max(group.shape[0] for group in self._groups)
        cells = config.cells
        fits_memory("the codebook", 9 * messages * cells, "use a smaller field or fewer bits")
        self.register_buffer("weight", torch.zeros(messages, cells))
        self.register_buffer("bias", torch.zeros(messages, len(self._groups)))
        self.register_buffer("shots", torch.zeros(messages, cells, dtype=torch.bool))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        seen = self._config.parse(turn, observations)
        if turn.agent == ALICE:
            return self._send(seen.own)
        return self._shoot(seen.own.argmax(dim=1), seen.said)

    def _send(self, fields: Tensor) -> Tensor:
        bits = []
        for number, group in enumerate(self._groups):
            messages = slice(group.shape[0])
            scores = fields[:, group.cells] @ self.weight[messages, group.cells].T
            best = (scores + self.bias[messages, number]).argmax(dim=1)
            bits.append(torch.from_numpy(to_bits(best, group.width)))
        return torch.cat(bits, dim=1)

    def _shoot(self, guns: Tensor, comm: Tensor) -> Tensor:
        shots = torch.zeros(len(guns), 1, dtype=torch.uint8)
        for group in self._groups:
            rows = (group.cells.start <= guns) & (guns < group.cells.stop)
            message = as_integers(comm[rows, group.bits])
            shots[rows, 0] = self.shots[message, guns[rows]].to(torch.uint8)
        return shots


class CodebookSearch(StagedLearner):
    """Search for Bob's codewords, with Alice as a computed best reply."""

    name = "codebook"
    version = 2
    label = "Codebook search"
    learns_from = "model"
    coupling = "none"
    division = "wired"
    unit = "fields"
    Options = CodebookOptions
    options: CodebookOptions
    model: nn.ParameterList  # It has a table (restarts, messages, cells) for each group.

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        refuse_questions(config, self.name)
        if config.shared is not None:
            raise BadValueError(
                "codebook needs a game without boxes or qubits; use reinforce, born or seesaw"
            )
        cells = config.cells
        tuned: Values = {"restarts": 1, "batch_size": max(16, min(1024, 2**22 // cells))}
        options = self.Options(**tuned | given)
        self._groups = split_message(config, options.group_bits)
        messages = max(group.shape[0] for group in self._groups)
        options.restarts = given.get("restarts", max(1, min(8, 2**12 // (messages * cells))))
        if not options.imitate:
            options.reset("imitate_progress")
        if options.restarts == 1:
            options.reset("judging_batches")
        fields = options.batch_size
        fits_memory(
            f"codebook with {options.restarts} restart(s) of {messages} messages on {cells} cells",
            4 * options.restarts * messages * (10 * cells + 4 * fields) + 12 * fields * cells,
            "use a smaller field, fewer bits or fewer restarts",
        )
        self.set_up(config, options, steps or options.updates * fields, fields, equal=True)
        options.updates = self.updates

        # What shooting gains over holding fire is `offset + slope * cell`, for each gun.
        gains = known_payoffs(config, self.name).diff(dim=2)[..., 0].float()
        self._offset = gains[:, 0]
        self._slope = gains[:, 1] - gains[:, 0]
        self._channels = {
            group.width: torch.tensor(channel_matrix(group.width, config.channel_noise)).float()
            for group in self._groups
        }
        seed = torch.initial_seed()
        # The schedule is relative to how much a received bit can tell Bob.
        spread = float(self.deal(Batch(config, fields, seed)).var(dim=0).mean().sqrt()) or 1.0
        self._scale = spread * max(abs(1 - 2 * config.channel_noise), 0.01)

        tables = nn.ParameterList()
        for group in self._groups:
            table = options.initial_scale * torch.randn(options.restarts, *group.shape)
            if options.imitate:
                table[:] = 2.0 * _teachers_shots(options.imitate, config, group, seed) - 1
            tables.append(table)
        self.optimize(tables, options.beta2)
        self.leaders["leaders"] = torch.zeros(len(tables), dtype=torch.int64)

    @classmethod
    def fit_budget(cls, config: GameConfig, budget: str, given: Values) -> tuple[int, Values]:
        return 0, {}  # It knows the model, so it has no budget.

    def train_stage(self, stage: int, seed: int) -> None:
        options = self.options
        batch = Batch(self.config, options.batch_size, seed)
        skipped = options.imitate_progress if options.imitate else 0.0
        for remaining in self.countdown(stage):
            self.backward(self.deal(batch), skipped + (1 - skipped) * (1 - remaining))
            step(self.optimizer, options.learning_rate)
            for table in self.model:
                table.data.clamp_(-1, 1)
        if options.restarts > 1:
            earned = sum(self._earnings(self.deal(batch)) for _ in range(options.judging_batches))
            self.leaders["leaders"] = torch.as_tensor(earned).argmax(dim=1)

    def deal(self, batch: Batch) -> Tensor:
        """Deal fields, and return what shooting gains at every gun (B, N)."""
        self.games += batch.deal()
        fields = torch.from_numpy(batch.games.fields).float()
        return torch.addcmul(self._offset, fields, self._slope)

    def backward(self, gains: Tensor, progress: float) -> None:
        """Give each table its gradient on these fields, at this share of the annealing."""
        options = self.options
        # Where one shot is usually right, Bob would settle on it before a message meant anything;
        # so he meets that bias gradually.
        if progress < options.bias_warmup:
            gains -= (1 - progress / options.bias_warmup) * gains.mean(dim=0)
        for table, group in zip(self.model, self._groups, strict=True):
            cells = group.shape[1]
            penalty = (
                options.penalty * (1 - progress) * self._scale * math.sqrt(group.width / cells)
            )
            temperature = options.temperature * self._scale * math.sqrt(cells)
            cost = self._heard(table.square().sum(dim=2, keepdim=True), group) * penalty / 2
            scores = self._heard(table, group) @ gains[:, group.cells].T - cost
            # Alice's softmax is her best answer at this temperature, so the gradient of her
            # smoothed score is that of the scores weighted by it.
            messages = (scores.detach() / temperature).softmax(dim=1)
            scores.backward(messages.div_(-self._scale))

    def team(self) -> Codebook:
        team = Codebook(self.config, self.options.group_bits)
        for number, group in enumerate(self._groups):
            shots = self.model[number][self.leaders["leaders"][number]] > 0
            heard = self._heard(2.0 * shots - 1, group)
            team.shots[: len(shots), group.cells] = shots
            team.weight[: len(shots), group.cells] = heard * self._slope[group.cells]
            team.bias[: len(shots), number] = heard @ self._offset[group.cells]
        # On a binary grid every sum is exact, so tied messages are tied in any batch.
        grid = 2.0 ** (math.frexp(float(self._slope.abs().max()))[1] - 20)
        for scores in (team.weight, team.bias):
            scores.div_(grid).round_().mul_(grid)
        return team

    def _earnings(self, gains: Tensor) -> Tensor:
        """What discrete play earns on these fields, by group and restart."""
        earned = []
        for table, group in zip(self.model, self._groups, strict=True):
            scores = self._heard(2.0 * (table > 0) - 1, group) @ gains[:, group.cells].T
            earned.append(scores.amax(dim=1).mean(dim=1))
        return torch.stack(earned)

    def _heard(self, table: Tensor, group: Group) -> Tensor:
        """Turn rows by received message into their means by sent message."""
        return self._channels[group.width] @ table if self.config.channel_noise else table


def _teachers_shots(name: str, config: GameConfig, group: Group, seed: int) -> Tensor:
    """A scripted strategy's shots, by the group's message and by gun among the group's cells.

    Raises:
        ValueError: As `teacher` does, or those shots depend on the other bits too.
    """
    examiner = Examiner(teacher(name, config), config, seed)
    bits = group.bits
    cells = group.cells
    values, guns = np.indices(group.shape).reshape(2, -1)
    answers = []
    for others in (0, 1):
        messages = np.full((len(guns), config.comms_size), others, np.uint8)
        messages[:, bits] = to_bits(values, group.width)
        outcomes = np.zeros((len(guns), config.schedule.boxes), np.uint8)
        found = walk(examiner, BOB, cells.start + guns, comm=messages, outcomes=outcomes)
        answers.append(np.ascontiguousarray(found.moves[-1]))
    if not np.array_equal(answers[0], answers[1]):
        raise BadValueError(
            f"imitate={name!r} does not fit codebook's groups of bits: cells {cells.start} to "
            f"{cells.stop - 1} may depend on bits {bits.start} to {bits.stop - 1} only; "
            "use reinforce"
        )
    return torch.from_numpy(answers[0]).view(group.shape)
