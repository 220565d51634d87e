"""A search for Bob's codewords that knows the game's payoffs. Alice is computed, not learned.

Bob is a table with a soft shot in [-1, 1] for each message and gun. Alice is a softmax over
messages, whose logits are what each would earn at Bob's end of the noisy channel. A penalty on
Bob's confidence makes the first updates a soft k-means on fields, and is annealed away to leave
the expected reward.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from qsb_baselines.learners.base import refuse_questions
from qsb_baselines.learners.codebook.team import Codebook, Group, split_message, teachers_shots
from qsb_baselines.learners.descent import Descent
from qsb_baselines.learners.model import known_payoffs
from qsb_baselines.learners.options import (
    BY_GAME,
    Count,
    Decay,
    Options,
    Positive,
    Rate,
    Share,
    Tuned,
    Weight,
)
from qsb_baselines.learners.restarts import best_restarts
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class CodebookOptions(Options):
    learning_rate: Rate = 0.1
    """Adam's learning rate, which stays the same throughout."""
    restarts: Tuned[Count] = BY_GAME
    """The number of tables that are annealed side by side, of which the best is kept. The default
    is 1 to 8, by the size of the game."""
    imitate: str | None = None
    """Start from Bob's table in this scripted strategy."""
    temperature: Positive = 0.1
    """The temperature of Alice's softmax, in standard deviations of a message's score."""
    penalty: Weight = 1.3
    """The penalty on Bob's confidence at the start, in units of the mean gain that a message can
    reveal. It falls to zero."""
    batch_size: Tuned[Annotated[Count, Field(ge=2)]] = BY_GAME
    """The fields in each update. The default is 1,024, and fewer if they are large."""
    updates: Count = 1000
    """The length of the run, unless steps is given."""
    stages: Count = 10
    """The number of points on the learning curve, each with a checkpoint."""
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

    def suited(self, cells: int, messages: int) -> Self:
        """These options with the tuned value for a table of this size in place of each None."""
        restarts = max(1, min(8, 2**12 // (messages * cells)))
        batch_size = max(16, min(1024, 2**22 // cells))
        options = self.filled_from(replace(self, restarts=restarts, batch_size=batch_size))
        if not options.imitate:
            options = options.ignoring("imitate_progress")
        return options.ignoring("judging_batches") if options.restarts == 1 else options


class CodebookSearch(Descent):
    """Search for Bob's codewords, with Alice as a computed best reply. Its old name is dial."""

    name, version, learns_from, Options = "codebook", 2, "model", CodebookOptions
    label, coupling = "Codebook search", "none"
    options: CodebookOptions
    unit = "fields"

    def __init__(
        self, config: GameConfig, options: CodebookOptions, steps: int | None, seed: int
    ) -> None:
        refuse_questions(config, self.name)
        if config.shared is not None:
            raise BadValueError(
                "codebook needs a game without boxes or qubits; use reinforce, born or seesaw"
            )
        self.config, self._groups = config, split_message(config, options.group_bits)
        cells, messages = config.layout.cells, max(group.shape[0] for group in self._groups)
        options = options.suited(cells, messages)
        restarts, batch = options.restarts, options.batch_size
        fits_memory(
            f"codebook with {restarts} restart(s) of {messages} messages on {cells} cells",
            4 * restarts * messages * (10 * cells + 4 * batch) + 12 * batch * cells,
            "use a smaller field, fewer bits or fewer restarts",
        )
        self.cut_into_stages(steps or options.updates * batch, batch, options.stages, equal=True)
        self.options = replace(options, stages=self.stages, updates=self.updates)

        # What shooting gains over holding fire is `offset + slope * cell`, for each gun.
        gains = known_payoffs(config, self.name).diff(dim=2)[..., 0].float()
        self._offset, self._slope = gains[:, 0], gains[:, 1] - gains[:, 0]
        self._channels = {
            group.width: torch.tensor(channel_matrix(group.width, config.channel_noise)).float()
            for group in self._groups
        }
        self.begin_stage(0, seed)
        # The schedule is relative to how much a received bit can tell Bob.
        spread = float(self._deal().var(dim=0).mean().sqrt()) or 1.0
        self._scale = spread * max(abs(1 - 2 * config.channel_noise), 0.01)

        tables = [
            options.initial_scale * torch.randn(restarts, *group.shape) for group in self._groups
        ]
        if options.imitate:
            for table, group in zip(tables, self._groups, strict=True):
                table[:] = 2.0 * teachers_shots(options.imitate, config, group, seed) - 1
        self._tables = nn.ParameterList(tables)
        self.optimize(self._tables, options.beta2)
        self.leaders["leaders"] = torch.zeros(len(tables), dtype=torch.int64)  # one for each group

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        return {}  # it knows the model, so it is a reference and has no budget

    def begin_stage(self, stage: int, seed: int) -> None:
        self._games = Games(self.config, self.options.batch_size, np.random.default_rng(seed))

    def learning_rate(self, remaining: float) -> float:
        return self.options.learning_rate

    def update(self, remaining: float) -> None:
        options, gains = self.options, self._deal()
        skipped = options.imitate_progress if options.imitate else 0.0
        progress = skipped + (1 - skipped) * (1 - remaining)
        # Where one shot is usually right, Bob would settle on it before a message meant anything;
        # so he meets that bias gradually.
        if progress < options.bias_warmup:
            gains -= (1 - progress / options.bias_warmup) * gains.mean(dim=0)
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
        self.step()
        for table in self._tables:
            table.data.clamp_(-1, 1)

    def end_stage(self, stage: int) -> None:
        if self.options.restarts > 1:
            earned = sum(self._earnings(self._deal()) for _ in range(self.options.judging_batches))
            self.leaders["leaders"] = best_restarts(torch.as_tensor(earned))[:, 0]

    def team(self) -> Codebook:
        team = Codebook(self.config, self.options.group_bits)
        for number, group in enumerate(self._groups):
            shots = self._tables[number][self.leaders["leaders"][number]] > 0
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
        for table, group in zip(self._tables, self._groups, strict=True):
            scores = self._heard(2.0 * (table > 0) - 1, group) @ gains[:, group.cells].T
            earned.append(scores.amax(dim=1).mean(dim=1))
        return torch.stack(earned)

    def _deal(self) -> Tensor:
        """Deal fields, and return what shooting gains at every gun (B, N)."""
        games = self._games
        games.deal()
        self.count(games.count)
        return torch.addcmul(self._offset, torch.from_numpy(games.fields).float(), self._slope)

    def _heard(self, table: Tensor, group: Group) -> Tensor:
        """Turn rows by received message into their means by sent message."""
        return self._channels[group.width] @ table if self.config.channel_noise else table
