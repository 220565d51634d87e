"""Networks with an output layer for each transcript, which suit any game of messages.

A network that gets the transcript as an input instead settles early on one answer for all of them.
"""

from typing import cast

import torch
from torch import Tensor, nn

from qsb_baselines.adapters.bits import as_integers
from qsb_baselines.learners.actors import Inputs, whole_symbol
from qsb_baselines.learners.frame import Team
from qsb_baselines.learners.heads import Categorical
from qsb_pettingzoo import ALICE, GameConfig
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory

_MOST_BITS = 12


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

    def logits(self, own: Tensor, transcript: Tensor) -> Tensor:
        """The first restart's logits (moves, B), each after its own transcript (B,)."""
        count, cells = own.shape
        rows = torch.arange(count, device=own.device)
        if self._turn.agent != ALICE and count > cells:  # Each gun is then worked out only once.
            rows = (own * rows[:cells]).sum(dim=1).long()
            own = torch.eye(cells).to(own)
        table = self.forward(own).squeeze(0)
        if not self._turn.spoken and self._turn.agent == ALICE:
            return table.squeeze(2).T.contiguous()
        size = table.shape[1] * table.shape[2]
        moves = torch.arange(0, size, self._turn.transcripts, device=own.device)
        places = rows * size + transcript + moves[:, None]
        return table.flatten().gather(0, places.flatten()).view(places.shape)


class TranscriptNetworks(Team):
    """A network for each turn. In play, the first restart takes its likeliest move.

    Like `Actors`, it has `heads`, `inputs` and `outputs` for the learners that sample moves.
    """

    kind = "transcripts"

    def __init__(self, config: GameConfig, hidden: int, restarts: int = 1, gain: float = 1) -> None:
        super().__init__()
        check_talk(config)
        self._sizes = sum(config.cells + (turn.transcripts << turn.bits) for turn in config.turns)
        weights = restarts * hidden * self._sizes
        fits_memory("these networks", 16 * weights, "use a smaller game or fewer units")
        self.arguments = {"hidden": hidden}
        self.symbol_bits = whole_symbol(config)
        self._config = config
        self._spoken = torch.tensor(config.schedule.spoken_places)
        self.heads = {turn: Categorical(turn.bits, turn.bits) for turn in config.turns}
        self.networks = nn.ModuleList(
            TurnNetwork(turn, config.cells, hidden, restarts, gain) for turn in config.turns
        )

    def inputs(self, agent: str, observations: Tensor) -> Inputs:
        """The observations (B, D) as they are. Each network takes its own part."""
        return Inputs(observations.T)

    def outputs(self, turn: Turn, inputs: Inputs) -> Tensor:
        """The logits (moves, B)."""
        observations = inputs.features.T
        own = self._config.parse(turn, observations).own
        return self.logits(turn, own, self.transcript(observations))

    def transcript(self, observations: Tensor) -> Tensor:
        """`Seen.transcript` (B,), in a few calls to torch and not in several for each bit."""
        # Bits that are still to be spoken are 0, so one sum serves every turn.
        return as_integers(observations.index_select(1, self._spoken.to(observations.device)))

    def logits(self, turn: Turn, own: Tensor, transcript: Tensor) -> Tensor:
        """The logits (moves, B) for fields or one-hot guns (B, N), after transcripts (B,)."""
        return cast(TurnNetwork, self.networks[turn.index]).logits(own, transcript)

    def floats(self, games: int) -> int:
        """Roughly the inputs, units and outputs of so many games."""
        return games * (self._sizes + len(self.networks) * int(self.arguments["hidden"]))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        head = self.heads[turn]
        return head.moves(head.mode(self.outputs(turn, Inputs(observations.T))))


def check_talk(config: GameConfig) -> None:
    """Raise ValueError unless these networks can play the game."""
    if config.shared or config.turns[-1].spoken > _MOST_BITS:
        raise BadValueError(
            f"an output layer for each transcript needs a talk of at most {_MOST_BITS} bits, and "
            f"no boxes or qubits; got {config.spelled_talk!r} with shared={config.shared}. ippo "
            "and ppo play this game with an MLP"
        )


def are_few(config: GameConfig) -> bool:
    """Whether these networks are cheap enough to be a learner's default."""
    return not config.shared and config.turns[-1].spoken <= 10 and config.schedule.width <= 8
