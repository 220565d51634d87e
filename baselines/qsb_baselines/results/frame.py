"""Find the finished runs in a folder."""

from dataclasses import dataclass
from pathlib import Path

from qsb_baselines.results.summary import sameness
from qsb_baselines.runs.folder import RunFolder, StoredRun
from qsb_baselines.runs.sweep_folder import SweepFolder
from qsb_pettingzoo.support.files import printable
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True)
class Collection:
    """The whole runs in a folder by name, and the reason for all that was left out."""

    name: str
    runs: dict[str, StoredRun]
    skipped: dict[str, str]


def collect(path: Path) -> Collection:
    """Read all run folders at or below `path`; of a sweep, only those of its current grid."""
    if not path.is_dir():
        raise BadValueError(f"{path} is not a folder")
    faults: dict[Path, Exception] = {}
    title, base, folders = path.resolve().name, path, _run_folders(path, faults)
    if (sweep := SweepFolder(path)).manifest.exists() and sweep.manifest not in faults:
        title, base = sweep.read_manifest()[0], path / "runs"

    def name(folder: Path) -> str:
        return printable(folder.relative_to(base).as_posix())

    runs: dict[tuple[str, int], StoredRun] = {}
    for folder in folders:
        try:
            run = RunFolder(folder).read()
            if (first := runs.setdefault((sameness(run), run.job.seed), run)) is not run:
                raise BadValueError(f"it has the same settings and seed as {name(first.folder)}")
        except (ValueError, OSError) as error:
            faults[folder] = error
    skipped = {name(folder): printable(str(error)) for folder, error in faults.items()}
    return Collection(printable(title), {name(run.folder): run for run in runs.values()}, skipped)


def _run_folders(path: Path, faults: dict[Path, Exception]) -> list[Path]:
    """Folders with any file of a run. What cannot be read goes into `faults`."""
    sweep = SweepFolder(path)
    try:
        if sweep.manifest.exists():
            return [sweep.run(name).path for name in sweep.read_manifest()[1]]
        children = sorted(child for child in path.iterdir() if child.is_dir())
    except ValueError as error:
        faults[sweep.manifest] = ValueError(f"{error}; all of that sweep's runs are used")
        return [sweep.run(name).path for name in sweep.run_names()]
    except OSError as error:
        faults[path] = error
        return []
    visible = (child for child in children if not child.name.startswith("."))
    below = [folder for child in visible for folder in _run_folders(child, faults)]
    # A config.toml with runs below it, and no scores beside it, is the user's own.
    is_run = RunFolder(path).metrics.exists() if below else RunFolder(path).holds_a_run()
    return [path] * is_run + below
