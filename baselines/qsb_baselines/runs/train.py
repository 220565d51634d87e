"""Training from Python."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from qsb_baselines.learners.find import checked_options, find_learner, named_options
from qsb_baselines.learners.users import Function
from qsb_baselines.runs.folder import METRICS, RunFolder
from qsb_baselines.runs.job import WIDEST_DISCRETE, Job, check_seed_and_steps
from qsb_baselines.runs.players import load_policy
from qsb_baselines.runs.progress import progress
from qsb_baselines.runs.recording import Recording, job_to_resume
from qsb_baselines.runs.scores import score_in
from qsb_baselines.runs.spellings import is_users
from qsb_baselines.runs.training import Training
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.game.config import GameConfig, with_suitable_actions
from qsb_pettingzoo.game.keywords import GameKeywords
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.settings.flags import game_flags
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, eq=False)
class Run:
    """What `train` returns.

    Attributes:
        policy: The trained players, with their game as `.config`. None only if a finished run
            that keeps its scores alone was opened again.
        score: What `evaluate` says of them.
        untrained: The win rate before the first update.
        games: Every game or field consumed, with all restarts and the choice among them. None if
            the run was begun before games were counted.
        options: All of the learner's options, as JSON holds them.
        curve: A row for each point, with step, win_rate, low, high, mean_reward and games.
        folder: Where the run is stored, or None.
    """

    policy: GamePolicy | None = field(repr=False)
    score: Evaluation
    untrained: float
    games: int | None
    options: dict[str, Any] = field(repr=False)
    curve: pd.DataFrame = field(repr=False)
    folder: Path | None


def train(
    algo: str | Function | None = None,
    seed: int | None = None,
    steps: int | None = None,
    options: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    **game: Unpack[GameKeywords],
) -> Run:
    """Train a learner on one thread, and score it.

    Args:
        algo: A name from `qsb-baselines learners`, a generator function of your own, or
            "my_module:my_learner"; by default "ppo".
        seed: At least 0, and by default 0.
        steps: The length of the run in the learner's unit; by default the learner's own.
        options: Any of the learner's options, by name.
        out: A folder for the run. Without one, nothing is written.
        resume: Finish the run in `out`. All that is not given comes from there, but a learner of
            your own must be named again.
        **game: The keywords of `GameConfig`. `actions` is "bits" by default above 8 bits a turn.

    Raises:
        TypeError, ValueError: An argument is not allowed, `out` holds another run, or `out` is
            given with a part of the game, such as `fields=`, that no config file can hold.
    """
    if resume and out is None:
        raise BadValueError("resume needs out=, the folder of the run")
    job = job_to_resume(Path(out)) if resume and out is not None else Job()
    if algo is None and is_users(job.algo):
        raise BadValueError(
            f"{out} is a run of {job.algo}, which is imported only if algo names it"
        )
    kind = find_learner(job.algo if algo is None else algo)
    seed, steps = job.seed if seed is None else seed, job.steps if steps is None else steps
    check_seed_and_steps(seed, steps)
    seed, steps = int(seed), None if steps is None else int(steps)
    stored = job.options if job.algo == kind.name else {}
    given = checked_options(kind, stored | named_options(kind, options))
    config = _training_game({"config": job.training_game()} | game if resume else game)
    with progress() as show:
        if out is None:
            training = Training(kind, config, seed, steps, given)
            result, metrics = training.run(show), training.metrics
        else:
            job = Job(**game_flags(config), algo=kind.name, seed=seed, steps=steps).plainest()
            training = Recording(kind, replace(job, options=given))
            run = training.run_into(Path(out), show, resume=resume)
            result, metrics = run.result, run.metrics
    policy = training.policy
    if policy is None and out is not None and RunFolder(Path(out)).weights.exists():
        policy = load_policy(out)
    return Run(
        policy=policy,
        score=score_in(result),
        untrained=result["untrained"],
        games=result["games_consumed"],
        options=result["options"],
        curve=pd.DataFrame(metrics, columns=METRICS),
        folder=None if out is None else Path(out),
    )


def _training_game(game: Mapping[str, Any]) -> GameConfig:
    """The game as learners see it: uniform spaces, and bits for a wide turn unless told not to."""
    if "actions" not in game and game.get("config") is None:
        game = {"config": with_suitable_actions(game, WIDEST_DISCRETE)}
    return GameConfig(config=GameConfig(**game), spaces="uniform")
