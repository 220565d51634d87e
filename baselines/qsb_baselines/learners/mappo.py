"""Multi-agent PPO (Yu et al. 2022, arXiv:2103.01955).

It is `ippo` with centralised critics, which see both players' observations and serve only in
training. All critics value the same game, so Alice's advantage can rely on the value of Bob's turn.
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from qsb_baselines.learners.actors import Inputs
from qsb_baselines.learners.ippo import Ippo, IppoOptions, Step
from qsb_baselines.learners.options import Power, Values
from qsb_pettingzoo import ALICE, BOB


class MappoOptions(IppoOptions):
    critic_inputs: Literal["crossed", "plain"] = "crossed"
    """With plain, a critic reads the inputs of both actors. With crossed, it also reads Bob's
    inputs times the cell under the gun, without which it needs hidden layers to represent a win."""
    power: Power = 1.0
    """Each advantage is multiplied by (value + 0.05)^(power − 1). Under 1, that weighs the games
    that are being lost, as in marginal. It is no part of MAPPO."""


class Mappo(Ippo):
    """Multi-agent PPO: each player has an actor, and a critic that sees both observations."""

    name = "mappo"
    version = 2
    label = "MAPPO"
    coupling = "critic"
    Options = MappoOptions
    options: MappoOptions

    def division_with(self, chosen: Values) -> str:
        if self.options.critic_inputs == "crossed":
            return "shaped"
        return super().division_with(chosen)

    def given(self) -> dict[str, str]:
        words = "weighs the games that are being lost"
        return super().given() | ({"lost games": words} if self.options.power != 1 else {})

    def advantages(self, played: Step, returns: Tensor) -> Tensor:
        weights = (played.values.clamp(0, 1) + 0.05) ** (self.options.power - 1)
        return weights * super().advantages(played, returns)

    def critic_inputs(self, actor_inputs: Inputs, observe: Callable[[str], Tensor]) -> Inputs:
        hers = observe(ALICE)
        his = observe(BOB)
        alice = self.actors.inputs(ALICE, hers)
        bob = self.actors.inputs(BOB, his)
        features = [alice.features, bob.features]
        if self.options.critic_inputs == "crossed":
            # Bob wins if the shot that his inputs lead to equals the cell, which is a product.
            parts = self.config.schedule.slices
            cell = (hers[:, parts["field"]] * his[:, parts["gun"]]).sum(dim=1)
            features.append((2 * cell - 1) * bob.features)
        if alice.choice is not None:  # Her actor does not read the question as a feature.
            features.append(one_hot(alice.choice, alice.choices).T)
        return Inputs(torch.cat(features), bob.choice, bob.choices)

    def trajectories(self, steps: list[Step]) -> list[list[Step]]:
        return [steps]
