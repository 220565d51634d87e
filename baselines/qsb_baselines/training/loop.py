"""One training run, from settings to a finished folder."""

import contextlib
import importlib.metadata
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from qsb_baselines.learners import LEARNERS
from qsb_baselines.learners.base import Learner
from qsb_baselines.plots.curves import save_curve
from qsb_baselines.storage.run_folder import METRICS, Metrics, RunFolder, damage_named, sole_use
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.storage.tensors import load_tensors, save_tensors
from qsb_baselines.training.policy import TeamPolicy, save_team
from qsb_pettingzoo import GameConfig, evaluate
from qsb_pettingzoo.evaluation.exact import enumeration_rows
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.evaluation.sampled import MAX_CELLS_FOR_EVERY_GUN
from qsb_pettingzoo.evaluation.score import score_every_gun, score_single_games

OnStage = Callable[[Metrics, int], None]  # gets the curve so far, and the number of stages

_LIBRARIES = "qsb-pettingzoo numpy numba torch stable-baselines3 supersuit pettingzoo gymnasium"
_MODEL, _STAGE, _CURVE, _SCORE = range(4)  # each has its own stream, so the score's games are fresh
_QUICK_ROWS = 2**18
_QUICK_FLOATS = 2**25 + 2**20  # room for 16 messages on 32 × 32


def build_learner(settings: TrainSettings) -> tuple[GameConfig, Learner]:
    """Check the settings and make the learner; this writes nothing."""
    config, seed = settings.training_game(), _seed(settings, _MODEL)
    torch.manual_seed(seed)
    return config, LEARNERS[settings.algo](config, settings, seed)


def train(
    settings: TrainSettings, out: Path, resume: bool = False, on_stage: OnStage | None = None
) -> dict[str, Any]:
    """Train into the folder `out`, and return what its result.json holds.

    Raises:
        ValueError: The settings are not allowed, or the folder is in use or holds a run that
            `resume` was not asked to, or cannot, continue.
    """
    folder, settings = RunFolder(out), settings.stored()
    _check_folder(folder, settings, resume)
    with _one_thread():
        started = time.perf_counter()
        config, learner = build_learner(settings)
        with sole_use(out):
            _check_folder(folder, settings, resume)  # another process may have come first
            if folder.result.exists():
                return folder.read_result()
            if not folder.config.exists():
                folder.write_settings(settings)
            metrics, earlier = _restore(folder, learner)
            started -= earlier
            for done in range(len(metrics), learner.stages + 1):
                if done:  # the curve's first point is the untrained team
                    torch.manual_seed(seed := _seed(settings, _STAGE, done))
                    learner.train_stage(done - 1, seed)
                metrics.append(_curve_point(learner, config, done, _seed(settings, _CURVE)))
                _save(folder, learner, metrics, time.perf_counter() - started)
                if on_stage:
                    on_stage(metrics, learner.stages)
            score = evaluate(TeamPolicy(config, learner.team()), seed=_seed(settings, _SCORE))
            save_curve(folder.curve, metrics, config, settings.algo, learner.unit)
            run: dict[str, Any] = {
                "algo": settings.algo,
                "seed": settings.seed,
                "steps": learner.steps,
            }
            run |= {"unit": learner.unit, "seconds": round(time.perf_counter() - started, 2)}
            provenance = {"settings": settings.table(), "versions": _versions()}
            result = folder.write_result(asdict(score) | run | provenance)
            folder.checkpoint.unlink()
            return result


def _check_folder(folder: RunFolder, settings: TrainSettings, resume: bool) -> None:
    if not folder.holds_a_run():
        return
    if not resume:
        raise ValueError(f"{folder.path} already holds a run; pass --resume, or another --out")
    stored = folder.read_settings()
    for name, value in vars(settings).items():
        if value != (was := getattr(stored, name)):
            raise ValueError(
                f"{folder.path} has {name} = {was!r}, so it cannot resume with {value!r}"
            )


def _restore(folder: RunFolder, learner: Learner) -> tuple[Metrics, float]:
    """Load any checkpoint into the learner; return the curve and the seconds up to it."""
    if not folder.checkpoint.exists():
        return [], 0.0
    state, notes = load_tensors(folder.checkpoint)
    with damage_named(folder.checkpoint, RuntimeError):
        learner.load_state(state)
        return notes["metrics"], notes["seconds"]


def _save(folder: RunFolder, learner: Learner, metrics: Metrics, seconds: float) -> None:
    # The checkpoint goes last: after a kill before it, the stage is simply done again.
    save_team(folder, learner.team())
    folder.write_metrics(metrics)
    save_tensors(folder.checkpoint, learner.state(), metrics=metrics, seconds=seconds)


def _curve_point(learner: Learner, config: GameConfig, done: int, seed: int) -> dict[str, float]:
    point = asdict(_quick_score(TeamPolicy(config, learner.team()), seed))
    point["step"] = learner.steps_after(done)
    return {name: point[name] for name in METRICS}


def _quick_score(policy: TeamPolicy, seed: int) -> Evaluation:
    """The most precise score that a fraction of a second gives."""
    config = policy.config
    if (rows := enumeration_rows(config)) is not None and rows <= _QUICK_ROWS:
        return evaluate(policy, seed=seed)
    examiner, cells = Examiner(policy, config, seed), config.layout.cells
    budget = _QUICK_FLOATS // config.schedule.size  # rows that the policy may be asked about
    if config.shared or cells > MAX_CELLS_FOR_EVERY_GUN:
        return score_single_games(examiner, max(10, budget // 2 // len(config.schedule.turns)))
    # Bob is asked about every gun once for each message, so with few messages fields are cheap.
    few_messages = cells << config.comms_size <= budget
    return score_every_gun(examiner, max(3, budget // (16 if few_messages else cells)))


def _seed(settings: TrainSettings, *purpose: int) -> int:
    return int(np.random.SeedSequence(settings.seed, spawn_key=purpose).generate_state(1)[0])


def _versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in _LIBRARIES.split()}
    return {"python": platform.python_version()} | libraries


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Sums must not depend on the number of cores, and these models are too small to gain."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
