"""Training into a run folder, and resuming from one."""

import copy
import importlib.metadata
import platform
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch

from qsb_baselines.learners.base import Learner, StagedLearner
from qsb_baselines.learners.find import checked_options, declarations
from qsb_baselines.runs.arrays import save_arrays
from qsb_baselines.runs.curves import save_curve
from qsb_baselines.runs.damage import damage_named
from qsb_baselines.runs.earlier_defaults import with_defaults_of
from qsb_baselines.runs.folder import RunFolder, StoredRun
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.lock import sole_use
from qsb_baselines.runs.players import save_players
from qsb_baselines.runs.spellings import is_users
from qsb_baselines.runs.training import OnPoint, Training
from qsb_baselines.runs.upgrade import settings_of
from qsb_pettingzoo.support.refusals import BadValueError

_LIBRARIES = "qsb-pettingzoo numpy numba torch stable-baselines3 supersuit pettingzoo gymnasium"


class Recording(Training):
    """The training of a job, which a folder can hold."""

    def __init__(self, kind: type[Learner], job: Job) -> None:
        self.job = job = replace(job, options=checked_options(kind, job.options))
        job.table()  # This refuses an option that cannot be stored.
        options = copy.deepcopy(job.options)  # A user's learner may change a list among them.
        super().__init__(kind, job.training_game(), job.seed, job.steps, options)

    def run_into(self, out: Path, *listeners: OnPoint, resume: bool = False) -> StoredRun:
        """Train into the folder `out`, or with `resume` finish the run that is there.

        Raises:
            ValueError: The folder is in use, or holds a run that `resume` was not asked to, or
                cannot, continue.
        """
        folder = RunFolder(out)
        self._check(folder, resume)
        if folder.result.exists():
            run = keep(folder.read(), type(self.learner))
            if change := change_since(run, type(self.learner), self.options):
                words = f"{out} is a finished run from {change}"
                warnings.warn(f"{words}; to train it again, choose another folder", stacklevel=1)
            return run
        with sole_use(out):
            self._check(folder, resume)  # Another process may have come first.
            if not folder.result.exists():
                if folder.checkpoint.exists():
                    self._restore(folder)
                self._finish(folder, *listeners)
            return folder.read()

    def _check(self, folder: RunFolder, resume: bool) -> None:
        """Refuse a folder that holds another run. To resume, take over the job that is stored."""
        if not resume:
            if folder.holds_a_run():
                raise BadValueError(
                    f"{folder.path} already holds a run; resume it, or choose another folder"
                )
            return
        stored = job_to_resume(folder.path)
        differences = stored.differences(self.job)
        if differences and all(key.startswith("options.") for key in differences):
            # An option may be given as the value that it had by default.
            kind, version = type(self.learner), self._version_in(folder)
            theirs, ours = (
                Recording(kind, self._as_begun(version, job)).options for job in (stored, self.job)
            )
            differences = {
                key: (theirs[key], ours[key]) for key in ours if ours[key] != theirs[key]
            }
        for key, (was, now) in differences.items():
            raise BadValueError(
                f"{folder.path} has {key} = {was!r}, so it cannot resume with {now!r}"
            )
        self.job = stored

    def _version_in(self, folder: RunFolder) -> Any:
        """The version of the learner that began the run in a folder."""
        if folder.result.exists():
            return folder.read_result()["version"]
        if folder.checkpoint.exists():
            return folder.read_arrays(folder.checkpoint)[1]["version"]
        return self.version

    def _as_begun(self, version: Any, job: Job) -> Job:
        """The job with the defaults that a version of the learner had."""
        return job if is_users(job.algo) else with_defaults_of(version, job)

    def _restore(self, folder: RunFolder) -> None:
        """Go on from the checkpoint, with the version and the defaults that the run began with."""
        state, notes = folder.read_arrays(path := folder.checkpoint)
        kind, self.version = type(self.learner), notes["version"]
        if is_users(kind.name):
            raise BadValueError(f"{path} is of a built-in learner, not of {kind.name}")
        if notes["version"] > kind.version:
            raise BadValueError(
                f"{path} is of version {self.version} of {kind.name}, but this release has only "
                f"version {kind.version}; upgrade it"
            )
        if self.version != kind.version:
            job = self._as_begun(self.version, self.job)
            self._build(kind, job.training_game(), job.steps, checked_options(kind, job.options))
        learner = cast(StagedLearner, self.learner)
        with damage_named(path, RuntimeError):
            learner.load_state({name: torch.tensor(array) for name, array in state.items()})
            self.metrics, self.seconds = notes["metrics"], notes["seconds"]
            learner.games = self.metrics[-1]["games"]
        if notes["settings"] is None and not self._fits_its_curve(learner):
            raise BadValueError(f"{folder.config} has been changed: {path.name} does not fit it")

    def _fits_its_curve(self, learner: StagedLearner) -> bool:
        """If a checkpoint names no job, its steps and last score can still show a changed one."""
        steps = learner.steps_after(len(self.metrics) - 1)
        return self.metrics[-1]["step"] == steps and self._near_last_point(self.point())

    def _finish(self, folder: RunFolder, *listeners: OnPoint) -> None:
        learner = self.learner
        result = self.run(partial(self._save, folder), *listeners)
        save_curve(folder.curve, self.metrics, learner.config, learner.name, learner.unit)
        libraries = {name: importlib.metadata.version(name) for name in _LIBRARIES.split()}
        versions = {"python": platform.python_version()} | libraries
        result |= {"settings": settings_of(self.job, self.options), "versions": versions}
        folder.write_result(result, save_players(folder, self.job, learner))
        folder.checkpoint.unlink(missing_ok=True)

    def _save(self, folder: RunFolder, _: Training) -> None:
        # The job is written only now, so a learner that fails at once leaves the folder free.
        if not folder.config.exists():
            folder.write_job(self.job)
        save_players(folder, self.job, self.learner)
        folder.write_metrics(self.metrics)
        # The checkpoint goes last: after a kill before it, the stage is simply done again.
        if isinstance(learner := self.learner, StagedLearner):
            notes = {"metrics": self.metrics, "seconds": self.seconds, "version": self.version}
            save_arrays(folder.checkpoint, learner.state(), settings=self.job.table(), **notes)


def job_to_resume(out: Path) -> Job:
    """The job of the run in a folder; ValueError if there is none."""
    if not (folder := RunFolder(out)).holds_a_run():
        raise BadValueError(f"{out}: there is no run to resume there")
    return folder.read_job()


def with_declarations(run: StoredRun, learner: type[Learner]) -> StoredRun:
    """A run of the learner's own version, with what that now states about itself."""
    if run.result["version"] != learner.version:
        return run
    return replace(run, result=run.result | declarations(learner))


def keep(run: StoredRun, learner: type[Learner]) -> StoredRun:
    """Take over a finished run. What a user has since declared is stored, for reports to show."""
    declared = with_declarations(run, learner)
    if is_users(learner.name) and declared != run:
        RunFolder(run.folder).write_result(declared.result, run.result["checksums"]["weights"])
    return declared


def change_since(run: StoredRun, learner: type[Learner], options: dict[str, Any]) -> str | None:
    """What a run is from, unless it is surely from today's learner with these resolved options."""
    result = run.result
    if result["version"] != learner.version:
        return f"version {result['version']} of {learner.name}, which is now at {learner.version}"
    if result["options"] != options:
        return f"other defaults of {learner.name}, whose version has not been changed"
    if is_users(learner.name):
        return f"an earlier call of {learner.name}, whose code may have changed since"
    return None
