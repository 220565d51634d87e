"""A network for each player, as `ippo`, `mappo`, `gumbel` and `dru` train them."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from qsb_baselines.learners.heads import Heads
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, BOB, Turn


@dataclass(frozen=True)
class Inputs:
    """What a network reads of B games."""

    features: Tensor  # (F, B)
    gun: Tensor | None  # (B,), if the network has outputs for each cell

    def __getitem__(self, games: slice) -> "Inputs":
        return Inputs(self.features[:, games], None if self.gun is None else self.gun[games])


class Mlp(nn.Module):
    """Hidden layers of rectified units, and an output layer for each of a player's turns."""

    def __init__(
        self, example: Inputs, hidden: list[int], outputs: list[int], cells: int, gain: float
    ) -> None:
        """If the inputs have a gun, there are outputs for each cell, and the gun chooses."""
        super().__init__()
        sizes = [len(example.features), *hidden]
        self._cells = 1 if example.gun is None else cells
        self.hidden = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(sizes))
        self.heads = nn.ModuleList(nn.Linear(sizes[-1], self._cells * size) for size in outputs)
        for weights in self.heads.parameters():
            weights.data *= gain

    def forward(self, turn: Turn, inputs: Inputs) -> Tensor:
        """The outputs (·, B) for this turn."""
        values = inputs.features
        for layer in self.hidden:
            values = _apply(layer, values).relu_()
        values = _apply(self.heads[turn.number], values)
        if inputs.gun is None:
            return values
        by_cell: Tensor = values.unflatten(0, (self._cells, -1))
        return by_cell.gather(0, inputs.gun.expand_as(by_cell[:1]))[0]


class Actors(Team):
    """Alice's network and Bob's, which share nothing. In play they take the likeliest action."""

    kind = "players"

    def __init__(
        self, config: GameConfig, hidden: list[int], bob: str, symbol_bits: int, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden, "bob": bob, "symbol_bits": symbol_bits}
        self._config, self._per_cell = config, bob == "per_cell"
        self._heads = Heads(config, symbol_bits)
        turns, blank = config.schedule.turns, torch.zeros(1, config.schedule.size)
        # If Alice sends her message over several turns, she reads what has gone so far.
        self._readers = AGENTS if sum(turn.kind == "send" for turn in turns) > 1 else (BOB,)
        self.networks = nn.ModuleDict()
        for agent in AGENTS:
            sizes = [self._heads[turn].size for turn in turns if turn.agent == agent]
            example = self.inputs(agent, blank)
            self.networks[agent] = Mlp(example, hidden, sizes, config.layout.cells, gain)

    def inputs(self, agent: str, observations: Tensor, message: Tensor | None = None) -> Inputs:
        """Read observations (B, D): bits as ±1, and the message as a one-hot of each symbol.

        `message` (S, K, B) stands in for those one-hots, so that gradients can reach Alice.
        """
        config = self._config
        seen = {name: observations[:, at].T for name, at in config.schedule.parts(agent).items()}
        parts = [2 * seen[name] - 1 for name in ("field", "settings", "outcomes") if name in seen]
        if agent in self._readers:
            message = self._heads.message.one_hots(seen["comm"]) if message is None else message
            parts.append(message.flatten(0, 1))
        if agent == BOB and self._per_cell:
            cells = torch.arange(config.layout.cells).to(observations)
            return Inputs(torch.cat(parts), (cells @ seen["gun"]).long())
        return Inputs(torch.cat([*parts, seen["gun"]] if agent == BOB else parts), None)

    def outputs(self, turn: Turn, inputs: Inputs) -> Tensor:
        """What the mover's network gives to the turn's head."""
        outputs: Tensor = self.networks[turn.agent](turn, inputs)
        return outputs

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        head = self._heads[turn]
        return head.moves(head.mode(self.outputs(turn, self.inputs(turn.agent, observations))))


def _apply(layer: nn.Module, values: Tensor) -> Tensor:
    return torch.addmm(layer.get_parameter("bias")[:, None], layer.get_parameter("weight"), values)
