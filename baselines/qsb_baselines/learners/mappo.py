"""Multi-agent PPO (Yu et al. 2022, arXiv:2103.01955).

It is `ippo` with centralised critics, which see both players' observations and serve only in
training. So the value of Bob's turn can also tell Alice what her message was worth.
"""

import torch

from qsb_baselines.learners.ippo import Ippo, Step
from qsb_baselines.learners.players import Inputs
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.turns import ALICE, BOB


class Mappo(Ippo):
    """Multi-agent PPO: each player has an actor, and a critic that sees both observations."""

    name, version = "mappo", 1

    def critic_reads(self, agent: str) -> None:
        return None

    def critic_inputs(self, games: Games, seen: Inputs) -> Inputs:
        hers, his = (torch.from_numpy(games.observe(agent)) for agent in (ALICE, BOB))
        return self.players.joint_inputs(hers, his)

    def trajectories(self, steps: list[Step]) -> list[list[Step]]:
        return [steps]
