"""A search for Bob's codewords that knows the game's payoffs. Alice is computed, not learned.

Bob is a table with a soft shot in [-1, 1] for each message and gun. Alice is a softmax over
messages, whose logits are what each would earn at Bob's end of the noisy channel. A penalty on
Bob's confidence makes the first updates a soft k-means on fields, and is annealed away to leave
the expected reward.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from qsb_pettingzoo.game.model import channel_matrix
from torch import Tensor, nn

from qsb_baselines.learners.base import StagedLearner, load_training_state, training_state
from qsb_baselines.learners.imitate import teachers_shots
from qsb_baselines.learners.model import known_payoffs
from qsb_baselines.learners.options import Count, Decay, Options, Positive, Rate, Share, Weight
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class CodebookOptions(Options):
    learning_rate: Rate = 0.1
    """Adam's."""
    restarts: Count | None = None
    """Tables that are annealed side by side, of which the best is kept; 1 to 8 by the game."""
    imitate: str | None = None
    """Start from the table of this scripted strategy."""
    temperature: Positive = 0.1
    """Of Alice's softmax, in standard deviations of a message's score."""
    penalty: Weight = 1.3
    """On Bob's confidence at the start, in units of the mean gain that a message can reveal."""
    batch_size: Annotated[Count, Field(ge=2)] | None = None
    """Fields in an update; 1,024, and fewer on large fields."""
    updates: Count = 1000
    """The length of the run, unless steps is given."""
    stages: Count = 10
    """Points of the learning curve, each with a checkpoint."""
    group_bits: Annotated[int, Field(ge=1, le=12)] = 8
    """A longer message is cut into groups of at most this many bits."""
    initial_scale: Weight = 0.1
    """The standard deviation of the first tables."""
    beta2: Decay = 0.99
    """Adam's second decay rate."""
    bias_warmup: Share = 0.5
    """The share of the run over which Bob gradually meets the bias of the cells."""
    imitate_progress: Share = 0.8
    """With imitate, the share of the annealing that is skipped, which would undo the copy."""
    judging_batches: Count = 16
    """Batches of fields on which the restarts are compared after each stage."""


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


def split_message(config: GameConfig, group_bits: int = 8) -> list[Group]:
    """Cut the message into near-equal groups that a softmax can cover, and the field with it."""
    bits, cells = config.comms_size, config.layout.cells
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
        self._schedule, self._groups = config.schedule, split_message(config, group_bits)
        messages, cells = max(group.shape[0] for group in self._groups), config.layout.cells
        fits_memory("the codebook", 9 * messages * cells, "use a smaller field or fewer bits")
        self.register_buffer("weight", torch.zeros(messages, cells))
        self.register_buffer("bias", torch.zeros(messages, len(self._groups)))
        self.register_buffer("shots", torch.zeros(messages, cells, dtype=torch.bool))

    def forward(self, observations: Tensor) -> Tensor:
        field, gun, comm, role = (
            observations[:, self._schedule.slices[part]]
            for part in ("field", "gun", "comm", "role")
        )
        actions = torch.zeros(len(observations), self._schedule.width, dtype=torch.uint8)
        alice, bob = (role > 0).T
        if alice.any():
            for number, group in enumerate(self._groups):
                messages = slice(group.shape[0])
                scores = field[:, group.cells] @ self.weight[messages, group.cells].T
                best = (scores + self.bias[messages, number]).argmax(dim=1)
                actions[:, group.bits] = torch.from_numpy(to_bits(best, group.width))
        if bob.any():
            actions[bob] = 0
            cell = gun.argmax(dim=1)
            for group in self._groups:
                rows = bob & (group.cells.start <= cell) & (cell < group.cells.stop)
                message = (comm[rows, group.bits].long() << torch.arange(group.width)).sum(dim=1)
                actions[rows, 0] = self.shots[message, cell[rows]].to(torch.uint8)
        return actions


class CodebookSearch(StagedLearner):
    """Search for Bob's codewords, with Alice as a computed best reply. Its old name is dial."""

    name, version, learns_from, Options = "codebook", 2, "model", CodebookOptions
    unit = "fields"

    def __init__(
        self, config: GameConfig, options: CodebookOptions, steps: int | None, seed: int
    ) -> None:
        if config.shared is not None:
            raise BadValueError(
                "codebook needs a game without boxes or qubits; use reinforce, born or seesaw"
            )
        self.config, self._groups = config, split_message(config, options.group_bits)
        cells, messages = config.layout.cells, max(group.shape[0] for group in self._groups)
        self.options = options.filled(
            restarts=max(1, min(8, 2**12 // (messages * cells))),
            batch_size=max(16, min(1024, 2**22 // cells)),
        )
        restarts, self._batch = self.options.restarts, self.options.batch_size
        fits_memory(
            f"codebook with {restarts} restart(s) of {messages} messages on {cells} cells",
            4 * restarts * messages * (10 * cells + 4 * self._batch) + 12 * self._batch * cells,
            "use a smaller field, fewer bits or fewer restarts",
        )
        updates = math.ceil(steps / self._batch) if steps else options.updates
        self.stages = min(options.stages, updates)
        self._updates = math.ceil(updates / self.stages)
        self.steps = self.stages * self._updates * self._batch
        self.options = replace(
            self.options, stages=self.stages, updates=self.stages * self._updates
        )
        self.options = self.options.idle(not options.imitate, "imitate_progress")
        self.options = self.options.idle(restarts == 1, "judging_batches")

        # What shooting gains over holding fire is `offset + slope * cell`, for each gun.
        gains = known_payoffs(config, self.name).diff(dim=2)[..., 0].float()
        self._offset, self._slope = gains[:, 0], gains[:, 1] - gains[:, 0]
        self._channels = {
            group.width: torch.tensor(channel_matrix(group.width, config.channel_noise)).float()
            for group in self._groups
        }
        games = Games(config, self._batch, np.random.default_rng(seed))
        # The schedule is relative to how much a received bit can tell Bob.
        spread = float(self._gains(games).var(dim=0).mean().sqrt()) or 1.0
        self._scale = spread * max(abs(1 - 2 * config.channel_noise), 0.01)

        self._start = 0.0
        tables = [
            options.initial_scale * torch.randn(restarts, *group.shape) for group in self._groups
        ]
        if options.imitate:
            self._start = options.imitate_progress
            for table, group in zip(tables, self._groups, strict=True):
                shots = teachers_shots(options.imitate, config, group.bits, group.cells, seed)
                table[:] = 2.0 * shots - 1
        self._tables = nn.ParameterList(tables)
        self._leaders = torch.zeros(len(tables), dtype=torch.int64)
        rate, betas = options.learning_rate, (0.9, options.beta2)
        self._optimizer = torch.optim.Adam(self._tables, rate, betas, fused=True)

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        return {}  # it knows the model, so it is a reference and has no budget

    def train_stage(self, stage: int, seed: int) -> None:
        games = Games(self.config, self._batch, np.random.default_rng(seed))
        for update in range(self._updates):
            done = (stage + update / self._updates) / self.stages
            self._update(self._gains(games), self._start + (1 - self._start) * done)
        if len(self._tables[0]) > 1:
            batches = range(self.options.judging_batches)
            earned = sum(self._earnings(self._gains(games)) for _ in batches)
            self._leaders = torch.as_tensor(earned).argmax(dim=1)

    def team(self) -> Codebook:
        team = Codebook(self.config, self.options.group_bits)
        for number, group in enumerate(self._groups):
            shots = self._tables[number][self._leaders[number]] > 0
            heard = self._heard(2.0 * shots - 1, group)
            team.shots[: len(shots), group.cells] = shots
            team.weight[: len(shots), group.cells] = heard * self._slope[group.cells]
            team.bias[: len(shots), number] = heard @ self._offset[group.cells]
        # On a binary grid every sum is exact, so tied messages are tied in any batch.
        grid = 2.0 ** (math.frexp(float(self._slope.abs().max()))[1] - 20)
        for scores in (team.weight, team.bias):
            scores.div_(grid).round_().mul_(grid)
        return team

    def state(self) -> dict[str, Tensor]:
        return training_state(self._tables, self._optimizer) | {"leaders": self._leaders}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self._tables, self._optimizer, state)
        self._leaders = state["leaders"]

    def _update(self, gains: Tensor, progress: float) -> None:
        # Where one shot is usually right, Bob would settle on it before a message meant anything;
        # so he meets that bias gradually.
        options = self.options
        if progress < options.bias_warmup:
            gains -= (1 - progress / options.bias_warmup) * gains.mean(dim=0)
        self._optimizer.zero_grad()
        for table, group in zip(self._tables, self._groups, strict=True):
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
        self._optimizer.step()
        for table in self._tables:
            table.data.clamp_(-1, 1)

    def _earnings(self, gains: Tensor) -> Tensor:
        """What discrete play earns on these fields, by group and restart."""
        earned = []
        for table, group in zip(self._tables, self._groups, strict=True):
            scores = self._heard(2.0 * (table > 0) - 1, group) @ gains[:, group.cells].T
            earned.append(scores.amax(dim=1).mean(dim=1))
        return torch.stack(earned)

    def _gains(self, games: Games) -> Tensor:
        """Deal fields, and return what shooting gains at every gun (B, N)."""
        games.deal()
        self.count(games.count)
        return torch.addcmul(self._offset, torch.from_numpy(games.fields).float(), self._slope)

    def _heard(self, table: Tensor, group: Group) -> Tensor:
        """Turn rows by received message into their means by sent message."""
        return self._channels[group.width] @ table if self.config.channel_noise else table
