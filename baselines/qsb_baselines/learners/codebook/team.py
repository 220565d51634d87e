"""The players of `codebook`, and the groups into which a long message is cut."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.imitate import teacher
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError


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

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        field, gun, comm = (
            observations[:, self._schedule.slices[part]] for part in ("field", "gun", "comm")
        )
        return self._send(field) if turn.agent == ALICE else self._shoot(gun.argmax(dim=1), comm)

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
            message = (comm[rows, group.bits].long() << torch.arange(group.width)).sum(dim=1)
            shots[rows, 0] = self.shots[message, guns[rows]].to(torch.uint8)
        return shots


def teachers_shots(name: str, config: GameConfig, group: Group, seed: int) -> Tensor:
    """A scripted strategy's shots, by the group's message and by gun among the group's cells.

    Raises:
        ValueError: As `teacher` does, or those shots depend on the other bits too.
    """
    examiner, bits, cells = Examiner(teacher(name, config), config, seed), group.bits, group.cells
    values, guns = np.indices(group.shape).reshape(2, -1)
    answers = []
    for others in (0, 1):
        messages = np.full((len(guns), config.comms_size), others, np.uint8)
        messages[:, bits] = to_bits(values, group.width)
        shooting = config.schedule.turns_of(BOB)
        answers.append(examiner.answers(shooting, gun=cells.start + guns, comm=messages)[0])
    if not np.array_equal(answers[0], answers[1]):
        raise BadValueError(
            f"imitate={name!r} does not fit codebook's groups of bits: cells {cells.start} to "
            f"{cells.stop - 1} may depend on bits {bits.start} to {bits.stop - 1} only; "
            "use reinforce"
        )
    return torch.from_numpy(answers[0]).view(group.shape)
