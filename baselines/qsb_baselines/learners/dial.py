"""DIAL: train both players through a differentiable channel, then play with discrete messages.

Bob is a table with a soft shot in [-1, 1] for each message and gun. Alice is a softmax over
messages, whose logits are what each would earn at Bob's end of the noisy channel. A penalty on
Bob's confidence makes the first updates a soft k-means on fields, and is annealed away to leave
the expected reward.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from qsb_baselines.learners.base import Learner, Team, load_training_state, training_state
from qsb_baselines.learners.imitate import teachers_shots
from qsb_baselines.learners.payoffs import channel, payoffs
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory

GROUP_BITS = 8
STAGES = 10
UPDATES = 1000
LEARNING_RATE = 0.1
TEMPERATURE = 0.1  # Alice's, in standard deviations of a message's score
PENALTY = 1.3  # at the start, in units of the mean gain that a message can reveal
TEACHER_PROGRESS = 0.8  # any warmer, and a teacher's code would melt
JUDGING_BATCHES = 16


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


def split_message(config: GameConfig) -> list[Group]:
    """Cut the message into near-equal groups that a softmax can cover, and the field with it."""
    bits, cells = config.comms_size, config.layout.cells
    count = math.ceil(bits / GROUP_BITS)
    ends = pairwise(group * bits // count for group in range(count + 1))
    return [Group(slice(a, b), slice(a * cells // bits, b * cells // bits)) for a, b in ends]


class Codebook(Team):
    """Alice names the message with the highest linear score; Bob looks his shot up."""

    kind = "codebook"
    weight: Tensor
    bias: Tensor
    shots: Tensor

    def __init__(self, config: GameConfig) -> None:
        super().__init__()
        self.arguments = {}
        self._schedule, self._groups = config.schedule, split_message(config)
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


class Dial(Learner):
    """Anneals several restarts side by side on the same fields, and keeps the best."""

    unit = "fields"

    def __init__(self, config: GameConfig, settings: TrainSettings, seed: int) -> None:
        if config.shared is not None:
            raise ValueError(
                "dial needs a game without boxes or coins, since no gradient passes through a "
                "measurement; use reinforce or seesaw"
            )
        self._config, self._groups = config, split_message(config)
        cells, messages = config.layout.cells, max(group.shape[0] for group in self._groups)
        restarts = settings.restarts or max(1, min(8, 2**12 // (messages * cells)))
        self._batch = max(16, min(1024, 2**22 // cells))
        fits_memory(
            f"dial with {restarts} restart(s) of {messages} messages on {cells} cells",
            4 * restarts * messages * (10 * cells + 4 * self._batch),
            "use a smaller field, fewer bits or fewer restarts",
        )
        updates = math.ceil(settings.steps / self._batch) if settings.steps else UPDATES
        self.stages = min(STAGES, updates)
        self._updates = math.ceil(updates / self.stages)
        self.steps = self.stages * self._updates * self._batch

        # What shooting gains over holding fire is `offset + slope * cell`, for each gun.
        gains = payoffs(config, "dial").diff(dim=2)[..., 0].float()
        self._offset, self._slope = gains[:, 0], gains[:, 1] - gains[:, 0]
        self._channels = {
            group.width: channel(group.width, config.channel_noise).float()
            for group in self._groups
        }
        games = Games(config, self._batch, np.random.default_rng(seed))
        # The schedule is relative to how much a received bit can tell Bob.
        spread = float(self._gains(games).var(dim=0).mean().sqrt()) or 1.0
        self._scale = spread * max(abs(1 - 2 * config.channel_noise), 0.01)

        self._start = 0.0
        tables = [0.1 * torch.randn(restarts, *group.shape) for group in self._groups]
        if settings.imitate:
            self._start = TEACHER_PROGRESS
            for table, group in zip(tables, self._groups, strict=True):
                shots = teachers_shots(settings.imitate, config, group.bits, group.cells, seed)
                table[:] = 2.0 * shots - 1
        self._tables = nn.ParameterList(tables)
        self._leaders = torch.zeros(len(tables), dtype=torch.int64)
        rate = settings.learning_rate or LEARNING_RATE
        self._optimizer = torch.optim.Adam(self._tables, rate, betas=(0.9, 0.99), fused=True)

    def train_stage(self, stage: int, seed: int) -> None:
        games = Games(self._config, self._batch, np.random.default_rng(seed))
        for update in range(self._updates):
            done = (stage + update / self._updates) / self.stages
            self._update(self._gains(games), self._start + (1 - self._start) * done)
        if len(self._tables[0]) > 1:
            earned = sum(self._earnings(self._gains(games)) for _ in range(JUDGING_BATCHES))
            self._leaders = torch.as_tensor(earned).argmax(dim=1)

    def team(self) -> Codebook:
        team = Codebook(self._config)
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
        if progress < 0.5:
            gains -= (1 - 2 * progress) * gains.mean(dim=0)
        self._optimizer.zero_grad()
        for table, group in zip(self._tables, self._groups, strict=True):
            cells = group.shape[1]
            penalty = PENALTY * (1 - progress) * self._scale * math.sqrt(group.width / cells)
            temperature = TEMPERATURE * self._scale * math.sqrt(cells)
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
        return torch.addcmul(self._offset, torch.from_numpy(games.fields).float(), self._slope)

    def _heard(self, table: Tensor, group: Group) -> Tensor:
        """Turn rows by received message into their means by sent message."""
        return self._channels[group.width] @ table if self._config.channel_noise else table
