"""The players of `reinforce`: a small network for each turn of each player, which share nothing."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from qsb_baselines.learners.restarts import weights_of
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.support.checks import fits_memory


class ProductNetwork(nn.Module):
    """The logits of one turn's bits, for several restarts at once.

    A hidden unit is the product of two linear forms, which on inputs of ±1 is an XOR. Every layer
    reads the observation and all layers before it.
    """

    scale: Tensor
    shift: Tensor

    def __init__(self, seen: Tensor, gun: slice, bits: int, hidden: list[int], restarts: int):
        """`seen` (D,) marks the places of an observation that the network reads."""
        super().__init__()
        # Bits become ±1, and the one-hot gun gets the length of a field of ±1.
        scale, shift = 2.0 * seen, -1.0 * seen
        scale[gun], shift[gun] = seen[gun] * math.sqrt(gun.stop - gun.start), 0
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer("shift", shift, persistent=False)

        inputs = torch.randn(restarts, 2 * sum(hidden) + bits, len(seen)) / seen.sum().sqrt()
        inputs[:, -bits:] = 0
        self.inputs = nn.Parameter(inputs * seen)
        self._sizes = [*(2 * units for units in hidden), bits]
        self.links = nn.ParameterList()
        for layer, size in enumerate(self._sizes[1:], start=1):
            before, gain = sum(hidden[:layer]), 0.1 if layer == len(hidden) else 1.0
            self.links.append(torch.randn(restarts, size, before) * gain / math.sqrt(before))

    @torch.no_grad()
    def start_from_random_xor(self, strength: float) -> None:
        """Make each restart's logits ±`strength` times the product of two random inputs."""
        restarts, _, size = self.inputs.shape
        pairs = torch.multinomial((self.scale > 0).float().expand(2 * restarts, size), 1)
        factors = one_hot(pairs.view(restarts, 2), size) * math.sqrt(strength)
        self.inputs[:, [0, self._sizes[0] // 2]] = factors
        self.links[-1][:, :, 0] = 2.0 * torch.randint(2, (restarts, 1)) - 1

    def forward(self, observations: Tensor) -> Tensor:
        """Map observations (R, B, D) to logits (R, bits, B)."""
        bias = (self.inputs @ self.shift)[..., None]
        direct = torch.baddbmm(bias, self.inputs * self.scale, observations.mT)
        sums, *later = torch.split(direct, self._sizes, dim=1)
        units: list[Tensor] = []
        for link, own in zip(self.links, later, strict=True):
            # Products of products would overflow, so a deep network bounds its factors.
            left, right = (sums.tanh() if len(later) > 1 else sums).chunk(2, dim=1)
            units.append(left * right)
            sums = torch.baddbmm(own, link, torch.cat(units, dim=1))
        return sums


class ProductTeam(Team):
    """Alice's networks and Bob's, with or without the pad.

    With the pad, Alice's outcome of the last box is XORed into the first bit that she sends, and
    Bob's into the first bit that he receives. No network sees that outcome or the padded bit.
    """

    kind = "networks"

    def __init__(self, config: GameConfig, hidden: list[int], pad: bool, restarts: int = 1) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden, "pad": pad}
        self._config, self._schedule, self._hidden = config, config.schedule, hidden
        self.restarts, schedule = restarts, config.schedule
        rows = sum(2 * sum(hidden) + turn.width for turn in schedule.turns)
        fits_memory(
            f"training {restarts} restart(s) of these networks",
            4 * 6 * restarts * rows * (schedule.size + sum(hidden)),
            "use a smaller game or fewer restarts",
        )
        self._pad = pad and schedule.boxes > schedule.coins
        self._key = schedule.slices["outcomes"].stop - 1
        self._padded = schedule.slices["comm"].start
        self.turns = nn.ModuleList(
            ProductNetwork(self._seen(played), schedule.slices["gun"], turn.width, hidden, restarts)
            for played, turn in enumerate(schedule.turns)
        )

    def logits(self, turn: Turn, observations: Tensor) -> Tensor:
        """Map each restart's observations (R, B, D) to logits (R, bits, B)."""
        if self._pad and turn.kind == "shoot":
            observations = observations.clone()
            observations[..., self._padded].sub_(observations[..., self._key]).abs_()
        logits: Tensor = self.turns[self._schedule.turns.index(turn)](observations)
        if self._pad and turn.kind == "send":
            sign = 1 - 2 * observations[:, None, :, self._key]
            logits = torch.cat([logits[:, :1] * sign, logits[:, 1:]], dim=1)
        return logits

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        return (self.logits(turn, observations[None])[0].T > 0).to(torch.uint8)

    def start_shot_from_random_xor(self, strength: float) -> None:
        """Have Bob begin by shooting the XOR of two things that he sees, drawn for each restart."""
        cast(ProductNetwork, self.turns[-1]).start_from_random_xor(strength)

    def select(self, restarts: Tensor) -> "ProductTeam":
        """Copy some of the restarts."""
        with torch.random.fork_rng(devices=[]):
            chosen = ProductTeam(self._config, self._hidden, self._pad, len(restarts))
        chosen.load_state_dict(weights_of(self, restarts))
        return chosen

    def _seen(self, played: int) -> Tensor:
        schedule = self._schedule
        turn = schedule.turns[played]
        seen = torch.zeros(schedule.size, dtype=torch.bool)
        seen[schedule.slices["field" if turn.agent == ALICE else "gun"]] = True
        for places in schedule.seen(turn.agent, played).values():
            seen[places] = True
        seen[schedule.markers(turn.agent, played)[0]] = True  # always 1, so its weight is a bias
        if self._pad:
            seen[self._key], seen[self._padded] = False, turn.kind == "shoot"
        return seen
