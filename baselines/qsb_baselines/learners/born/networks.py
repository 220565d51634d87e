"""Players whose moves are measurements: Alice is linear in the field, and Bob is a table."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from qsb_baselines.learners.restarts import weights_of
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import BOB, Turn


class Measurers(Team):
    """The operators of several restarts at once.

    Alice has one affine map from her field, as ±1, for each run of bits that she may have sent.
    Bob has one operator for each gun and message.
    """

    kind = "measurers"
    gains: Tensor

    def __init__(self, config: GameConfig, restarts: int = 1) -> None:
        super().__init__()
        self.arguments = {}
        self._config, cells, size = config, config.layout.cells, config.schedule.width
        messages = 2**config.comms_size
        self.alice = nn.Parameter(torch.zeros(restarts, messages - 1, cells + 1, size))
        self.bob = nn.Parameter(torch.zeros(restarts, cells * messages, size))
        self.register_buffer("gains", torch.ones(restarts, 1, size))  # on each operator

    def operators(self, turn: Turn, observations: Tensor, restarts: Tensor) -> Tensor:
        """Map observations (R, B, D) of some restarts (R,) to actions (R, B, A)."""
        config, gains = self._config, self.gains[restarts]
        field, gun, comm = (
            observations[..., config.schedule.slices[part]] for part in ("field", "gun", "comm")
        )
        message = (comm.long() << torch.arange(config.comms_size)).sum(dim=-1)
        if turn.agent == BOB:
            rows = gun.argmax(dim=-1) << config.comms_size | message
            table = self.bob[restarts] * gains
            return table.gather(1, rows[..., None].expand(-1, -1, table.shape[-1]))
        inputs = pad(2 * field - 1, (0, 1), value=1.0) / math.sqrt(field.shape[-1])
        sent = turn.number  # the bits that have gone so far
        if sent:
            inputs = (one_hot(message, 2**sent)[..., None] * inputs[..., None, :]).flatten(2)
        maps = self.alice[restarts, 2**sent - 1 : 2 ** (sent + 1) - 1]
        return inputs @ (maps.flatten(1, 2) * gains)

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        return self.operators(turn, observations[None], torch.zeros(1, dtype=torch.int64))[0]

    def select(self, restarts: Tensor) -> "Measurers":
        """Copy some of the restarts."""
        chosen = Measurers(self._config, len(restarts))
        chosen.load_state_dict(weights_of(self, restarts))
        return chosen
