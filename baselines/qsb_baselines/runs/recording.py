"""Training into a run folder, going on from one, and loading its players."""

import importlib.metadata
import os
import platform
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import torch

from qsb_baselines.learners import importable
from qsb_baselines.learners.frame import Learner, Team, TeamPolicy
from qsb_baselines.learners.seeds import isolated
from qsb_baselines.runs.folder import Arrays, RunFolder, StoredRun, save_arrays
from qsb_baselines.runs.job import Job, Settings, Table, difference
from qsb_baselines.runs.pictures import save_curve
from qsb_baselines.runs.stamps import damage_named, sole_use
from qsb_baselines.runs.training import OnPoint, Training
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.protocols.tabulate import as_protocol
from qsb_pettingzoo.support.checks import BadValueError

_LIBRARIES = (
    "qsb-pettingzoo",
    "numpy",
    "numba",
    "torch",
    "stable-baselines3",
    "supersuit",
    "pettingzoo",
    "gymnasium",
)
_version = cache(importlib.metadata.version)


class Recording(Training):
    """The training of a job, which a folder can hold."""

    def __init__(self, kind: type[Learner], settings: Settings, begun: Job | None = None) -> None:
        """Resolve the settings: by today's defaults, or else by those of a job that has `begun`."""
        options = kind.typed_options(settings.options)
        settings = replace(settings, algo=kind.name, options=options).with_sizes()
        settings.table()  # This refuses an option that cannot be stored.
        version, earlier, steps = kind.version, {}, settings.steps
        if begun:
            version, earlier, steps = begun.version, begun.options, steps or begun.planned_steps
        super().__init__(kind, settings.training_game, settings.seed, steps, options, earlier)
        self.job = Job(settings, version, self.options, self.learner.steps)

    def run_into(self, out: Path, *listeners: OnPoint, resume: bool = False) -> StoredRun:
        """Train into the folder `out`. With `resume`, this must come from `resumed`.

        Raises:
            ValueError: The folder is in use, or holds a run that is not to be resumed.
        """
        folder = RunFolder(out)
        if not (resume and folder.result.exists()):
            with sole_use(out):
                if folder.holds_a_run() and not resume:
                    raise BadValueError(
                        f"{out} already holds a run; resume it, or choose another folder"
                    )
                if not folder.result.exists():  # Another process may have just finished it.
                    self._restore(folder)
                    self.stores_points = True
                    result = self.run(partial(self._save, folder), *listeners)
                    learner = self.learner
                    save_curve(
                        folder.curve, self.metrics, learner.config, learner.name, learner.unit
                    )
                    self._finish(folder, result)
        return folder.read()

    def run_once(self, out: Path) -> None:
        """Train without checkpoints or a picture, and store the finished run in an empty folder."""
        folder = RunFolder(out)
        result = self.run()
        folder.write_settings(self.job.settings)
        folder.write_metrics(self.metrics)
        self._finish(folder, result)

    def _restore(self, folder: RunFolder) -> None:
        if not (self.learner.has_checkpoints and folder.checkpoint.exists()):
            return
        state, notes = folder.read_arrays(folder.checkpoint)
        with damage_named(folder.checkpoint):
            self.metrics = notes["metrics"]
            self.seconds = notes["seconds"]
            self.games_before = self.metrics[-1]["games"]
            steps = self.learner.restore(_tensors(state), len(self.metrics))
        if self.metrics[-1]["step"] != steps or not self.ends_at(self.quick_score()):
            raise BadValueError(f"{folder.config} has been changed: its checkpoint does not fit it")

    def _finish(self, folder: RunFolder, result: Table) -> None:
        versions = {"python": platform.python_version()}
        versions |= {name: _version(name) for name in _LIBRARIES}
        if self.learner.source and "jax" in sys.modules:
            versions["jax"] = sys.modules["jax"].__version__
        result |= self.job.notes() | {"versions": versions}
        folder.write_result(result, self._save_players(folder))
        folder.checkpoint.unlink(missing_ok=True)

    def _save(self, folder: RunFolder, _: Training) -> None:
        # The settings are written only now, so a learner that fails at once leaves the folder free.
        if not folder.config.exists():
            folder.write_settings(self.job.settings)
        self._save_players(folder)
        folder.write_metrics(self.metrics)
        # The checkpoint goes last: after a kill before it, the stage is simply done again.
        if self.learner.has_checkpoints:
            notes = self.job.notes() | {"metrics": self.metrics, "seconds": self.seconds}
            save_arrays(folder.checkpoint, self.learner.state(), notes)

    def _save_players(self, folder: RunFolder) -> str | None:
        """Write what `load_policy` reads, and return its checksum; None if there is nothing."""
        if players := self.learner.players():
            return save_arrays(folder.weights, players[0], self.job.notes() | players[1])
        folder.weights.unlink(missing_ok=True)  # An earlier point may have had a table.
        return None


def settings_to_resume(out: Path, algo: str | None) -> Settings:
    """The settings of the run in a folder; ValueError if there is none, or `algo` must name it."""
    folder = RunFolder(out)
    if not folder.holds_a_run():
        raise BadValueError(f"{out}: there is no run to resume there")
    settings = folder.read_settings()
    if algo != settings.algo and not importable(settings.algo):
        raise BadValueError(
            f"{out} is a run of {settings.algo}, which is imported only if you name it: add "
            f"--algo {settings.algo}, or algo= in Python"
        )
    return settings


def resumed(out: Path, kind: type[Learner], asked: Settings) -> Recording:
    """The run in a folder as it began; ValueError unless `asked` comes to the same run."""
    folder = RunFolder(out)
    settings = settings_to_resume(out, kind.name)
    if settings.algo != kind.name:
        raise BadValueError(f"{out} is a run of {settings.algo}, not of {kind.name}")
    notes = None
    if folder.result.exists():
        notes = folder.read_result()
    elif folder.checkpoint.exists():
        notes = folder.read_arrays(folder.checkpoint)[1]
    begun = None
    if notes and not kind.has_checkpoints:
        check_source(out, notes["source_hash"], kind)
        # Only today's code is at hand, so its version and defaults must be those of the run.
        _check_same(out, Job.from_notes(notes), Recording(kind, settings).job)
    elif notes:
        begun = Job.from_notes(notes)
        if int(begun.version) > int(kind.version):
            raise BadValueError(
                f"{out} is of version {begun.version} of {kind.name}, but this release has only "
                f"version {kind.version}; upgrade it"
            )
    recording = Recording(kind, settings, begun)
    _check_same(out, recording.job, Recording(kind, asked, begun).job)
    return recording


def check_source(folder: Path, stored_hash: str | None, kind: type[Learner]) -> None:
    """Refuse to reuse a finished run of a user's learner whose source has changed since."""
    if kind.source and stored_hash not in (None, kind.source.hash):
        raise BadValueError(
            f"the source of {kind.name} has changed since the runs in {folder} were made; choose "
            "another folder, or give `sweep` or `benchmark` --fresh (fresh=True in Python)"
        )


def _check_same(out: Path, stored: Job, asked: Job) -> None:
    if changed := difference(stored.identity(), asked.identity()):
        key, was, now = changed
        key = key.removeprefix("options.")
        raise BadValueError(f"{out} has {key} = {was!r}, so it cannot resume with {now!r}")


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
    settings = folder.read_settings()
    config = settings.training_game
    weights, notes = folder.read_weights()
    if notes["kind"] is None:
        raise BadValueError(
            f"{folder.path} keeps its scores only: the policy of {settings.algo} is stored only if "
            "it is deterministic and the game is small enough for an exact score"
        )
    importable(settings.algo)  # Importing a learner makes its teams known.
    with damage_named(folder.weights), isolated(0):
        if notes["kind"] == "protocol":
            return as_protocol(config, weights)
        team = Team.kinds[notes["kind"]](config, **notes["arguments"])
        team.load_state_dict(_tensors(weights))
    return TeamPolicy(config, team)


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
