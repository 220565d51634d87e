"""A run's players, to and from its weights file."""

import os
from pathlib import Path

import torch

from qsb_baselines.learners import BUILT_IN, built_in
from qsb_baselines.learners.base import Learner, StagedLearner
from qsb_baselines.learners.teams import TEAMS, TeamPolicy
from qsb_baselines.runs.arrays import save_arrays
from qsb_baselines.runs.damage import damage_named
from qsb_baselines.runs.folder import RunFolder
from qsb_baselines.runs.isolation import isolated
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.spellings import is_users
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.protocols.tables import Protocol
from qsb_pettingzoo.protocols.tabulate import as_protocol
from qsb_pettingzoo.support.refusals import BadValueError


def load_policy(run_folder: str | os.PathLike[str]) -> GamePolicy:
    """Return a run's deterministic policy, which carries its game as `.config`.

    It maps flat observations (B, D) to (B,) integers, or to (B, W) bits if the run used
    actions="bits". Nothing in the folder is unpickled, imported or run. For an unfinished run
    these are the players of the last point of its curve.

    Raises:
        ValueError: The folder holds no run, a file in it is missing or damaged, or the run is of a
            user's learner whose policy could not be written as tables.
    """
    folder = RunFolder(Path(run_folder))
    job = folder.read_job()
    config = job.training_game()
    if is_users(job.algo) and not folder.weights.exists() and _stored_none(folder):
        raise BadValueError(
            f"{folder.path} keeps its scores only: the policy of {job.algo} is stored only if it "
            "is deterministic and the game is small enough for an exact score"
        )
    weights, notes = folder.read_arrays(folder.weights)
    for name in BUILT_IN:
        built_in(name)  # Importing a learner adds its teams to TEAMS.
    with damage_named(folder.weights, RuntimeError), isolated(0):
        if notes["kind"] == "protocol":
            return as_protocol(config, weights)
        team = TEAMS[notes["kind"]](config, **notes["arguments"])
        team.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return TeamPolicy(config, team)


def save_players(folder: RunFolder, job: Job, learner: Learner) -> str | None:
    """Write what `load_policy` reads, and return its checksum; None if there is nothing."""
    if isinstance(learner, StagedLearner):
        team = learner.team()
        notes = {"kind": team.kind, "arguments": team.arguments}
        return save_arrays(folder.weights, team.state_dict(), settings=job.table(), **notes)
    if isinstance(policy := learner.policy(), Protocol):
        return save_arrays(folder.weights, policy.tables, settings=job.table(), kind="protocol")
    folder.weights.unlink(missing_ok=True)  # An earlier point may have had a table.
    return None


def _stored_none(folder: RunFolder) -> bool:
    return not (folder.result.exists() and folder.read_result()["checksums"]["weights"])
