"""A trained team as an ordinary policy."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from qsb_baselines.learners import TEAMS
from qsb_baselines.learners.base import Team
from qsb_baselines.storage.run_folder import RunFolder, damage_named
from qsb_baselines.storage.tensors import load_tensors, save_tensors
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Observations
from qsb_pettingzoo.game.turns import Turn


class TeamPolicy(GamePolicy):
    """Plays a copy of a team in float64, where rounding does not decide near ties."""

    def __init__(self, config: GameConfig, team: Team) -> None:
        super().__init__(config)
        self._team = copy.deepcopy(team).double().eval()

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        with torch.no_grad():
            bits = self._team(torch.from_numpy(observations.astype(np.float64)))
        return np.asarray(bits[:, : turn.width].numpy())


def load_policy(run_folder: str | os.PathLike[str]) -> GamePolicy:
    """Return a run's deterministic policy, which carries its game as `.config`.

    It maps flat observations (B, D) to (B,) integers, or to (B, W) bits if the run used
    actions="bits". Nothing in the folder is unpickled or run. For an unfinished run these are the
    players of the last checkpoint.

    Raises:
        ValueError: The folder holds no run, or a file in it is missing or damaged.
    """
    folder = RunFolder(Path(run_folder))
    config = folder.read_settings().training_game()
    weights, notes = load_tensors(folder.weights)
    with damage_named(folder.weights, RuntimeError), torch.random.fork_rng([]):
        team = TEAMS[notes["kind"]](config, **notes["arguments"])
        team.load_state_dict(weights)
    return TeamPolicy(config, team)


def save_team(folder: RunFolder, team: Team) -> None:
    """Write what `load_policy` reads."""
    save_tensors(folder.weights, team.state_dict(), kind=team.kind, arguments=team.arguments)
