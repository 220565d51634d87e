"""Networks with an output layer for each transcript, which suit any game of messages.

A network that gets the transcript as an input instead settles early on one answer for all of them.
"""

import torch
from torch import Tensor, nn

from qsb_baselines.learners.frame import Team
from qsb_pettingzoo import ALICE, GameConfig
from qsb_pettingzoo.game.turns import Turn


class TurnNetwork(nn.Module):
    """One turn's hidden layer of rectified units and its output layers, for each of R restarts."""

    def __init__(self, turn: Turn, cells: int, hidden: int, restarts: int, gain: float) -> None:
        super().__init__()
        self._turn = turn
        outputs = 2**turn.bits * turn.transcripts
        self.hidden = nn.Parameter(torch.randn(restarts, cells, hidden) / cells**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(restarts, 1, hidden))
        self.output = nn.Parameter(gain * torch.randn(restarts, hidden, outputs) / hidden**0.5)
        self.output_bias = nn.Parameter(torch.zeros(restarts, 1, outputs))

    def forward(self, own: Tensor) -> Tensor:
        """The logits (R, B, moves, transcripts) for fields or one-hot guns (B, N)."""
        cells = own.shape[1]
        inputs = 2 * own - 1 if self._turn.agent == ALICE else (own - 1 / cells) * cells**0.5
        units = self.hidden_bias.baddbmm(inputs.expand(len(self.hidden), -1, -1), self.hidden)
        logits = self.output_bias.baddbmm(units.relu_(), self.output)
        return logits.view(*logits.shape[:2], -1, self._turn.transcripts)


class TranscriptNetworks(Team):
    """A network for each turn. In play, the first restart takes its likeliest move."""

    kind = "transcripts"

    def __init__(self, config: GameConfig, hidden: int, restarts: int = 1, gain: float = 1) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden}
        self._config = config
        self.networks = nn.ModuleList(
            TurnNetwork(turn, config.cells, hidden, restarts, gain) for turn in config.turns
        )

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        seen = self._config.parse(turn, observations)
        logits = self.networks[turn.index](seen.own)[0]
        moves: Tensor = logits[torch.arange(len(logits)), :, seen.transcript].argmax(dim=1)
        return (moves[:, None] >> torch.arange(turn.bits) & 1).to(torch.uint8)
