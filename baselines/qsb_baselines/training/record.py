"""Training into a run folder, and resuming from one."""

import importlib.metadata
import math
import platform
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from qsb_baselines.learners.base import Learner, StagedLearner
from qsb_baselines.learners.find import checked_options
from qsb_baselines.plots.curves import save_curve
from qsb_baselines.storage.arrays import save_arrays
from qsb_baselines.storage.damage import damage_named
from qsb_baselines.storage.earlier_defaults import with_defaults_of
from qsb_baselines.storage.job import Job, as_stored
from qsb_baselines.storage.lock import sole_use
from qsb_baselines.storage.run_folder import RunFolder, StoredRun
from qsb_baselines.training.loop import OnPoint, Training
from qsb_baselines.training.players import save_players
from qsb_pettingzoo.support.refusals import BadValueError

_LIBRARIES = "qsb-pettingzoo numpy numba torch stable-baselines3 supersuit pettingzoo gymnasium"


class Recording(Training):
    """The training of a job, which a folder can hold."""

    def __init__(self, kind: type[Learner], job: Job) -> None:
        self.job = job = replace(job, options=checked_options(kind, job.options))
        job.table()  # refuses an option that cannot be stored
        super().__init__(kind, job.training_game(), job.seed, job.steps, job.options)

    def run_into(self, out: Path, *listeners: OnPoint, resume: bool = False) -> StoredRun:
        """Train into the folder `out`, or with `resume` finish the run that is there.

        Raises:
            ValueError: The folder is in use, or holds a run that `resume` was not asked to, or
                cannot, continue.
        """
        folder = RunFolder(out)
        self._check(folder, resume)
        with sole_use(out):
            self._check(folder, resume)  # another process may have come first
            if not folder.result.exists():
                if folder.checkpoint.exists():
                    self._restore(folder)
                self._finish(folder, *listeners)
            run = folder.read()
        if change := change_since(run, type(self.learner), as_stored(self.options)):
            warnings.warn(f"{out} is a finished run from {change}", stacklevel=1)
        return run

    def _check(self, folder: RunFolder, resume: bool) -> None:
        if not resume:
            if folder.holds_a_run():
                raise BadValueError(
                    f"{folder.path} already holds a run; resume it, or choose another folder"
                )
            return
        stored, kind = job_to_resume(folder.path), type(self.learner)
        differences = stored.differences(self.job)
        if differences and all(key.startswith("options.") for key in differences):
            # An option may be given as the value that it had by default.
            theirs = as_stored(Recording(kind, stored).options)
            differences = {
                key: (theirs[key], value)
                for key, value in as_stored(self.options).items()
                if value != theirs[key]
            }
        for key, (was, now) in differences.items():
            raise BadValueError(
                f"{folder.path} has {key} = {was!r}, so it cannot resume with {now!r}"
            )
        self.job = stored

    def _restore(self, folder: RunFolder) -> None:
        state, notes = folder.read_arrays(path := folder.checkpoint)
        asked, kind = self.job, type(self.learner)
        if "settings" not in notes:  # format 1 goes on with the defaults that it began with
            Recording.__init__(self, kind, with_defaults_of(1, asked))
        learner = self.learner
        if not isinstance(learner, StagedLearner):
            raise BadValueError(f"{path} is of a built-in learner, not of {learner.name}")
        if notes.get("version", learner.version) != learner.version:
            raise BadValueError(
                f"{path} is of version {notes['version']} of {learner.name}, which is now at "
                f"{learner.version}; delete that file to start the run again"
            )
        with damage_named(path, RuntimeError):
            learner.load_state({name: torch.tensor(array) for name, array in state.items()})
            self.metrics = [{"games": None} | point for point in notes["metrics"]]
            self.seconds, learner.games = notes["seconds"], self.metrics[-1]["games"]
        if "settings" not in notes and not self._fits_its_curve(learner):
            raise BadValueError(f"{folder.config} has been changed: {path.name} does not fit it")
        if self.job.differences(asked):
            folder.write_job(self.job)

    def _fits_its_curve(self, learner: StagedLearner) -> bool:
        """A checkpoint of format 1 has no job, but its steps and its last score follow from one."""
        last, now = self.metrics[-1], self.point()
        margin = 2 * (last["high"] - last["low"]) + 1e-9
        return last["step"] == learner.steps_after(len(self.metrics) - 1) and math.isclose(
            last["win_rate"], now["win_rate"], abs_tol=margin
        )

    def _finish(self, folder: RunFolder, *listeners: OnPoint) -> None:
        learner = self.learner
        result = self.run(partial(self._save, folder), *listeners)
        save_curve(folder.curve, self.metrics, learner.config, learner.name, learner.unit)
        libraries = {name: importlib.metadata.version(name) for name in _LIBRARIES.split()}
        versions = {"python": platform.python_version()} | libraries
        result |= {"settings": self.job.with_option_keys(), "versions": versions}
        folder.write_result(result, save_players(folder, self.job, learner))
        folder.checkpoint.unlink(missing_ok=True)

    def _save(self, folder: RunFolder, _: Training) -> None:
        # A learner that fails before its first point leaves no run in the way of the next try.
        if not folder.config.exists():
            folder.write_job(self.job)
        save_players(folder, self.job, self.learner)
        folder.write_metrics(self.metrics)
        # The checkpoint goes last: after a kill before it, the stage is simply done again.
        if isinstance(learner := self.learner, StagedLearner):
            notes = {"metrics": self.metrics, "seconds": self.seconds, "version": learner.version}
            save_arrays(folder.checkpoint, learner.state(), settings=self.job.table(), **notes)


def job_to_resume(out: Path) -> Job:
    """The job of the run in a folder; ValueError if there is none."""
    if not (folder := RunFolder(out)).holds_a_run():
        raise BadValueError(f"{out}: there is no run to resume there")
    return folder.read_job()


def change_since(run: StoredRun, learner: type[Learner], options: dict[str, Any]) -> str | None:
    """What a run is from, if that is not today's learner with these resolved options."""
    result, unchanged = run.result, f"{learner.name}, whose version has not been changed"
    if result["version"] != learner.version:
        return f"version {result['version']} of {learner.name}, which is now at {learner.version}"
    if result["options"] != options:
        return f"other defaults of {unchanged}"
    return f"other code of {unchanged}" if result.get("code") != learner.code else None
