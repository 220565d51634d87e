"""Find finished runs, and check that each is whole."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from qsb_baselines.storage.run_folder import Metrics, RunFolder, damage_named
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.storage.sweep_folder import SweepFolder, run_name
from qsb_pettingzoo.settings.config_file import typed_values


@dataclass(frozen=True)
class Run:
    """A finished run whose files agree with each other."""

    name: str
    settings: TrainSettings
    result: dict[str, Any]
    metrics: Metrics


@dataclass(frozen=True)
class Collection:
    """The whole runs in a folder, and the reason for each that was left out."""

    name: str
    runs: list[Run]
    skipped: dict[str, str]


def read_run(folder: RunFolder, name: str) -> Run:
    """Read a run; ValueError says why it is not a whole one."""
    if not folder.result.exists():
        raise ValueError("it is unfinished" if folder.path.exists() else "it has not been run")
    settings, result, metrics = folder.read_settings(), folder.read_result(), folder.read_metrics()
    with damage_named(folder.result, AttributeError):
        scored = TrainSettings(**typed_values(result["settings"], TrainSettings))
    if scored != settings:
        raise ValueError(f"{folder.config} differs from the settings in {folder.result.name}")
    if not metrics or metrics[-1]["step"] != result["steps"]:
        raise ValueError(f"{folder.metrics} stops before the end of the run")
    with damage_named(folder.weights, safetensors.SafetensorError):
        safetensors.safe_open(folder.weights, "np")  # checks the header against the file's length
    with damage_named(folder.config):
        settings.training_game()
    return Run(name, settings, result, metrics)


def read_sweep_run(sweep: SweepFolder, name: str) -> Run:
    """Read a sweep's run, which must also hold the settings that its name stands for."""
    run = read_run(sweep.run(name), name)
    if run_name(run.settings) != name:
        raise ValueError(f"{sweep.run(name).config} has been changed since the run")
    return run


def collect(path: Path) -> Collection:
    """Read the current grid of a sweep folder, or else all run folders at or below `path`."""
    if not path.is_dir():
        raise ValueError(f"{path} is not a folder")
    sweep = SweepFolder(path)
    is_sweep = sweep.manifest.exists()
    title, names = sweep.read_manifest() if is_sweep else (path.resolve().name, _run_folders(path))
    runs: dict[TrainSettings, Run] = {}
    skipped = {}
    for name in names:
        try:
            run = (
                read_sweep_run(sweep, name) if is_sweep else read_run(RunFolder(path / name), name)
            )
            if (first := runs.setdefault(run.settings, run)) is not run:
                raise ValueError(f"it has the same settings and seed as {first.name}")
        except (ValueError, OSError) as error:
            skipped[name] = str(error)
    return Collection(title, list(runs.values()), skipped)


def _run_folders(path: Path) -> list[str]:
    """Folders with any file of a run; of a sweep further down, only those of its current grid."""
    if (sweep := SweepFolder(path)).manifest.exists():
        return [f"runs/{name}" for name in sweep.read_manifest()[1]]
    children = sorted(child for child in path.glob("[!.]*") if child.is_dir())
    below = [
        Path(child.name, name).as_posix() for child in children for name in _run_folders(child)
    ]
    folder = RunFolder(path)
    # A config.toml with runs below it, and no scores beside it, is the user's own.
    is_run = folder.metrics.exists() if below else folder.holds_a_run()
    return ["."] * is_run + below
