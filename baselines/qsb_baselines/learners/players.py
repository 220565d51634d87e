"""A network for each player, as `ippo`, `mappo`, `gumbel` and `dru` train them.

Games lie along the last axis of every tensor here, where a softmax over a few symbols is fast.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn


@dataclass(frozen=True)
class Inputs:
    """What a network reads of B games."""

    numbers: Tensor  # (F, B)
    gun: Tensor | None  # (B,), if that chooses among the outputs

    def __getitem__(self, games: slice) -> "Inputs":
        return Inputs(self.numbers[:, games], None if self.gun is None else self.gun[games])


class Network(nn.Module):
    """Hidden layers of rectified units, and an output layer for each of a player's turns."""

    def __init__(self, sizes: list[int], outputs: list[int], cells: int, gain: float) -> None:
        """With `cells` over 1 there are outputs for each cell, and the gun chooses."""
        super().__init__()
        self._cells = cells
        self.hidden = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(sizes))
        self.heads = nn.ModuleList(nn.Linear(sizes[-1], cells * size) for size in outputs)
        for weights in self.heads.parameters():
            weights.data *= gain

    def forward(self, inputs: Inputs, number: int = 0) -> Tensor:
        """The outputs (·, B) for the turn with this number."""
        values = inputs.numbers
        for layer in self.hidden:
            values = _apply(layer, values).relu_()
        values = _apply(self.heads[number], values)
        if inputs.gun is None:
            return values
        by_cell: Tensor = values.unflatten(0, (self._cells, -1))
        return by_cell.gather(0, inputs.gun.expand_as(by_cell[:1]))[0]


class Players(Team):
    """Alice's network and Bob's, which share nothing. In play they take the likeliest move.

    A move is made of symbols, each with a softmax of its own: those of the message have
    `symbol_bits` bits, and all others one. With qubits, the outputs are the action.
    """

    kind = "players"

    def __init__(
        self, config: GameConfig, hidden: list[int], bob: str, symbol_bits: int, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden, "bob": bob, "symbol_bits": symbol_bits}
        self._config, self._per_cell, self._symbol_bits = config, bob == "per_cell", symbol_bits
        self.networks = nn.ModuleDict()
        for agent in AGENTS:
            own = [self.outputs(turn) for turn in config.schedule.turns if turn.agent == agent]
            self.networks[agent] = self.network(agent, hidden, own, gain)

    def network(
        self, agent: str | None, hidden: list[int], outputs: list[int], gain: float
    ) -> Network:
        """A new network for the inputs of this agent, or with None for `joint_inputs`."""
        blank = torch.zeros(1, self._config.schedule.size)
        inputs = self.inputs(agent, blank) if agent else self.joint_inputs(blank, blank)
        cells = 1 if inputs.gun is None else self._config.layout.cells
        return Network([len(inputs.numbers), *hidden], outputs, cells, gain)

    def inputs(self, agent: str, observations: Tensor, message: Tensor | None = None) -> Inputs:
        """Read observations (B, D): bits as ±1, and the message as a one-hot of each symbol.

        `message` (S, K, B) stands in for those one-hots, so that gradients can reach Alice.
        """
        config = self._config
        seen = {name: observations[:, at].T for name, at in config.schedule.parts(agent).items()}
        parts = [2 * seen[name] - 1 for name in ("field", "settings", "outcomes") if name in seen]
        if agent == BOB or (config.qubits and config.comms_size > 1):  # she sends bit by bit
            parts.append(
                (self.one_hots(seen["comm"]) if message is None else message).flatten(0, 1)
            )
        if agent == BOB and self._per_cell:
            cells = torch.arange(config.layout.cells).to(observations)
            return Inputs(torch.cat(parts), (cells @ seen["gun"]).long())
        return Inputs(torch.cat([*parts, seen["gun"]] if agent == BOB else parts), None)

    def joint_inputs(self, hers: Tensor, his: Tensor) -> Inputs:
        """Read both players' observations (B, D) of the same games."""
        alice, bob = self.inputs(ALICE, hers), self.inputs(BOB, his)
        return Inputs(torch.cat([alice.numbers, bob.numbers]), bob.gun)

    def outputs(self, turn: Turn) -> int:
        """How many numbers a network gives for this turn."""
        bits = self._bits(turn)
        return turn.width if self._config.qubits else turn.width // bits << bits

    def scores(self, turn: Turn, inputs: Inputs) -> Tensor:
        """Logits (S, K, B) for S symbols with K values each; with qubits, the action (A, B)."""
        scores: Tensor = self.networks[turn.agent](inputs, turn.number)
        return scores if self._config.qubits else scores.unflatten(0, (-1, 2 ** self._bits(turn)))

    def bits(self, turn: Turn, symbols: Tensor) -> Tensor:
        """Spell symbols (S, B) as the move (B, W)."""
        places = torch.arange(self._bits(turn))[:, None]
        return (symbols[:, None] >> places & 1).flatten(0, 1).T.to(torch.uint8)

    def symbols(self, message: Tensor) -> Tensor:
        """Read the bits (m, B) of a message as symbols (S, B)."""
        weights = 2 ** torch.arange(self._symbol_bits).to(message)
        return (weights @ message.reshape(-1, self._symbol_bits, message.shape[1])).long()

    def one_hots(self, message: Tensor) -> Tensor:
        """Read the bits (m, B) of a message as one-hots (S, K, B)."""
        symbols = self.symbols(message)[:, None]
        blank = message.new_zeros(len(symbols), 2**self._symbol_bits, message.shape[1])
        return blank.scatter_(1, symbols, 1.0)

    def forward(self, observations: Tensor) -> Tensor:
        schedule = self._config.schedule
        turn = next(
            turn
            for played, turn in enumerate(schedule.turns)
            if observations[0, schedule.markers(turn.agent, played)].all()
        )
        scores = self.scores(turn, self.inputs(turn.agent, observations))
        return scores.T if self._config.qubits else self.bits(turn, scores.max(dim=1).indices)

    def _bits(self, turn: Turn) -> int:
        return self._symbol_bits if turn.kind == "send" else 1


def draw(chances: Tensor) -> Tensor:
    """Sample symbols (S, B) from their chances (S, K, B)."""
    below = chances[:, :-1].cumsum(dim=1) < torch.rand_like(chances[:, :1])
    return below.sum(dim=1)


def _apply(layer: nn.Module, values: Tensor) -> Tensor:
    return torch.addmm(layer.get_parameter("bias")[:, None], layer.get_parameter("weight"), values)
