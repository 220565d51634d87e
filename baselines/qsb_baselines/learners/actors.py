"""A network for each player, as `ippo`, `mappo`, `gumbel` and `dru` train them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from qsb_baselines.learners.heads import Heads
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, BOB, Turn


@dataclass(frozen=True)
class Inputs:
    """What a network reads of B games.

    A network may have several sets of outputs: Bob's for each gun, or Alice's for each question.
    """

    features: Tensor  # (F, B)
    choice: Tensor | None = None  # (B,), which set of outputs each game uses
    choices: int = 1

    def __getitem__(self, games: slice) -> "Inputs":
        choice = None if self.choice is None else self.choice[games]
        return Inputs(self.features[:, games], choice, self.choices)


class Mlp(nn.Module):
    """Hidden layers of rectified units, and an output layer for each of some turns."""

    def __init__(
        self, example: Inputs, hidden: list[int], outputs: dict[Turn, int], gain: float
    ) -> None:
        super().__init__()
        sizes, self._turns = [len(example.features), *hidden], list(outputs)
        self.hidden = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(sizes))
        self.heads = nn.ModuleList(
            nn.Linear(sizes[-1], example.choices * size) for size in outputs.values()
        )
        for weights in self.heads.parameters():
            weights.data *= gain

    def forward(self, turn: Turn, inputs: Inputs) -> Tensor:
        """The outputs (·, B) for this turn."""
        values = inputs.features
        for layer in self.hidden:
            values = _apply(layer, values).relu_()
        values = _apply(self.heads[self._turns.index(turn)], values)
        if inputs.choice is None:
            return values
        sets: Tensor = values.unflatten(0, (inputs.choices, -1))
        return sets.gather(0, inputs.choice.expand_as(sets[:1]))[0]


class QuestionTable(nn.Module):
    """The logits of Bob's question for each gun, which is all that he has seen by then."""

    def __init__(self, guns: int, size: int, gain: float) -> None:
        super().__init__()
        self.logits = nn.Parameter(gain * (2 * torch.rand(size, guns) - 1))

    def forward(self, turn: Turn, inputs: Inputs) -> Tensor:
        """The outputs (size, B)."""
        return self.logits.index_select(1, cast(Tensor, inputs.choice))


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
        tabled = [turn for turn in turns if turn.kind == "ask" and self._per_cell]
        self._names = {turn: "question" if turn in tabled else turn.agent for turn in turns}
        for agent in AGENTS:
            sizes = {turn: self._heads[turn].size for turn in turns if self._names[turn] == agent}
            self.networks[agent] = Mlp(self.inputs(agent, blank), hidden, sizes, gain)
        for turn in tabled:
            self.networks["question"] = QuestionTable(
                config.layout.cells, self._heads[turn].size, gain
            )

    def inputs(self, agent: str, observations: Tensor, message: Tensor | None = None) -> Inputs:
        """Read observations (B, D): bits as ±1, and any question and the message as one-hots.

        `message` (S, K, B) stands in for its symbols' one-hots, so that gradients can reach Alice.
        """
        config = self._config
        seen = {name: observations[:, at].T for name, at in config.schedule.parts(agent).items()}
        parts = [2 * seen[name] - 1 for name in ("field", "settings", "outcomes") if name in seen]
        if agent in self._readers:
            message = self._heads.message.one_hots(seen["comm"]) if message is None else message
            parts.append(message.flatten(0, 1))
        if not self._per_cell:
            parts += (
                [self._heads.question.one_hots(seen["question"])[0]] if "question" in seen else []
            )
            return Inputs(torch.cat([*parts, seen["gun"]] if agent == BOB else parts))
        if agent == BOB:
            cells = torch.arange(config.layout.cells).to(observations)
            return Inputs(torch.cat(parts), (cells @ seen["gun"]).long(), len(cells))
        if "question" in seen:
            question = self._heads.question
            return Inputs(torch.cat(parts), question.symbols(seen["question"])[0], question.size)
        return Inputs(torch.cat(parts))

    def outputs(self, turn: Turn, inputs: Inputs) -> Tensor:
        """What the mover's network gives to the turn's head."""
        outputs: Tensor = self.networks[self._names[turn]](turn, inputs)
        return outputs

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        head = self._heads[turn]
        return head.moves(head.mode(self.outputs(turn, self.inputs(turn.agent, observations))))


def _apply(layer: nn.Module, values: Tensor) -> Tensor:
    return torch.addmm(layer.get_parameter("bias")[:, None], layer.get_parameter("weight"), values)
