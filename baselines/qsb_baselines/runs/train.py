"""Training from Python."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from qsb_baselines.learners import find_learner
from qsb_baselines.learners.seeds import isolated
from qsb_baselines.learners.users import Function
from qsb_baselines.runs.folder import METRICS, RunFolder, stored_score
from qsb_baselines.runs.job import WIDEST_DISCRETE, Settings
from qsb_baselines.runs.recording import Recording, load_policy, resumed, settings_to_resume
from qsb_baselines.runs.training import Training, progress
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.game.config import GameConfig, GameKeywords, with_suitable_actions
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.settings.flags import game_flags
from qsb_pettingzoo.support.checks import BadValueError


@dataclass(frozen=True, eq=False)
class Run:
    """What `train` returns.

    Attributes:
        policy: The trained players, with their game as `.config`. None only if a finished run
            that keeps its scores alone was opened again.
        score: What `evaluate` says of them.
        untrained: The win rate before the first update. None if a learner of your own first
            yields after some games.
        games: Every game or field consumed, with all restarts and the choice among them. Scoring
            is not counted. None if the run was begun before games were counted.
        options: All of the learner's options, as JSON holds them.
        curve: A row for each point, with step, win_rate, low, high, mean_reward and games.
        folder: Where the run is stored, or None.
    """

    policy: GamePolicy | None = field(repr=False)
    score: Evaluation
    untrained: float | None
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

    Progress goes to standard error, unless TQDM_DISABLE=1. Learners draw from the process's global
    generators, so runs that are started in threads take turns; a sweep uses several cores.

    An option of your own learner must have its annotated type, or else that of its default. If
    neither gives one, text such as ".5" is read as Python would read it. A list may be typed as
    "64,64". A built-in learner that would need over 2 GB is refused, and one that diverges stops.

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
        TypeError, ValueError: An argument is not allowed, `out` holds another run or one of other
            source code, or `out` is given with a part of the game that no config file can hold.
    """
    folder = None if out is None else Path(out)
    kind = None if algo is None else find_learner(algo)
    stored = Settings()
    if resume:
        if folder is None:
            raise BadValueError("resume needs out=, the folder of the run")
        stored = settings_to_resume(folder, kind.name if kind else None)
        if game.get("task") is None:
            game.setdefault("config", stored.training_game)
    kind = kind or find_learner(stored.algo)
    config = _training_game(game)
    asked = Settings(
        **game_flags(config) if folder else {},
        seed=stored.seed if seed is None else seed,
        steps=stored.steps if steps is None else steps,
        options=stored.options | kind.typed_options(options),
    )
    with progress() as show:
        if folder is None:
            training = Training(kind, config, asked.seed, asked.steps, asked.options)
            result = training.run(show)
            metrics = training.metrics
        else:
            training = resumed(folder, kind, asked) if resume else Recording(kind, asked)
            run = training.run_into(folder, show, resume=resume)
            result = run.result
            metrics = run.metrics
    policy = None
    if training.metrics:
        with isolated(0):  # Building a team draws its first weights.
            policy = training.learner.policy()
    elif folder and RunFolder(folder).read_weights()[1]["kind"]:
        policy = load_policy(folder)
    return Run(
        policy=policy,
        score=stored_score(result, config),
        untrained=result["untrained"],
        games=result["games_consumed"],
        options=result["options"],
        curve=pd.DataFrame(metrics, columns=METRICS),
        folder=folder,
    )


def _training_game(game: Mapping[str, Any]) -> GameConfig:
    """The game as learners see it: uniform spaces, and bits for a wide turn unless told not to."""
    if "actions" not in game and game.get("config") is None:
        game = {"config": with_suitable_actions(game, WIDEST_DISCRETE)}
    return GameConfig(config=GameConfig(**game), spaces="uniform")
