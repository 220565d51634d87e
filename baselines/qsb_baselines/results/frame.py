"""Find the finished runs in a folder, and make one table of them."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd

from qsb_baselines.runs.folder import RunFolder, StoredRun
from qsb_baselines.runs.sweep_folder import Manifest, SweepFolder
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.files import printable

Value = TypeVar("Value")


@dataclass(frozen=True)
class Found:
    """A folder's title, its whole runs as `run_frame` has them, and why any was left out."""

    name: str
    runs: pd.DataFrame
    skipped: dict[str, str]

    def warn(self) -> None:
        """Name each run that was left out."""
        for name, why in self.skipped.items():
            warnings.warn(f"{self.name}: skipped {name}: {why}", stacklevel=1)


def find_runs(path: Path) -> Found:
    """Read all run folders at or below `path`; of a sweep, only those of its current grid."""
    if not path.is_dir():
        raise BadValueError(f"{path} is not a folder")
    faults: dict[Path, Exception] = {}
    manifests: dict[Path, Manifest] = {}
    folders = _run_folders(path, faults, manifests)
    base = path / "runs" if path in manifests else path

    def name(folder: Path) -> str:
        return plain_text(folder.relative_to(base).as_posix())

    whole = []
    for folder in folders:
        manifest = manifests.get(folder.parent.parent)
        try:
            whole.append(RunFolder(folder).read().labelled(manifest.labels if manifest else {}))
        except (ValueError, OSError) as error:
            faults[folder] = error
    _check_sources(whole)
    runs: dict[str, StoredRun] = {}
    for run in whole:
        first = runs.setdefault(run.job.key(), run)
        if first is not run:
            repeat = f"it has the same settings and seed as {name(first.folder)}"
            faults[run.folder] = BadValueError(repeat)
    return Found(
        plain_text(manifests[path].name if path in manifests else path.resolve().name),
        run_frame({name(run.folder): run for run in runs.values()}),
        {name(folder): plain_text(str(error)) for folder, error in faults.items()},
    )


def run_frame(runs: Mapping[str, StoredRun]) -> pd.DataFrame:
    """A row for each run, by name.

    The runs that differ in their seed alone have the same `group`, and stand together in the order
    of their seeds. `given`, `job`, `curve` and `path` hold objects.
    """
    rows = []
    groups: dict[str, int] = {}
    for name, run in runs.items():
        result = run.result
        row = result | dict(
            run=name,
            group=groups.setdefault(run.job.with_seed(0).key(), len(groups)),
            label=result["label"] or result["algo"],
            given={plain_text(name): plain_text(words) for name, words in result["given"].items()},
            steps_run=result["steps"],
            games=result["games_consumed"],
            job=run.job,
            curve=run.metrics,
            path=run.folder,
        )
        rows.append({key: plain_text(value) for key, value in row.items()})
    rows.sort(key=lambda row: (row["group"], row["seed"]))
    return pd.DataFrame(rows, dtype=object)


def plain_text(value: Value) -> Value | str:
    """Spell out the characters of any text that would steer a terminal or spoil an SVG."""
    if not isinstance(value, str):
        return value
    return re.sub(r"[\0-\x1f\x7f-\x9f\ufffe\uffff]", lambda c: ascii(c[0])[1:-1], printable(value))


def _check_sources(runs: list[StoredRun]) -> None:
    """Refuse runs of a user's learner from before and after an edit, which would pass as one."""
    firsts: dict[tuple[str, int | str], StoredRun] = {}
    for run in runs:
        if run.result["source_hash"] is None:
            continue
        algo = run.result["algo"]
        first = firsts.setdefault((algo, run.job.version), run)
        if first.result["source_hash"] != run.result["source_hash"]:
            raise BadValueError(
                f"the source of {algo} differs between {first.folder} and {run.folder}; "
                "name a folder that holds the runs of only one source"
            )


def _run_folders(
    path: Path, faults: dict[Path, Exception], manifests: dict[Path, Manifest]
) -> list[Path]:
    """Folders with any file of a run. It notes what cannot be read, and each sweep."""
    sweep = SweepFolder(path)
    try:
        if sweep.manifest.exists():
            manifests[path] = sweep.read_manifest()
            return [sweep.runs / name for name in manifests[path].runs]
        hidden = ("earlier", "damaged") if sweep.exists() else ()
        children = [child for child in sorted(path.iterdir()) if child.name not in hidden]
    except ValueError as error:
        faults[sweep.manifest] = ValueError(f"{error}; all of that sweep's runs are used")
        return [sweep.runs / name for name in sweep.run_names()]
    except OSError as error:
        faults[path] = error
        return []
    visible = (child for child in children if child.is_dir() and not child.name.startswith("."))
    below = [folder for child in visible for folder in _run_folders(child, faults, manifests)]
    # A config.toml with runs below it, and no scores beside it, is the user's own.
    is_run = RunFolder(path).metrics.exists() if below else RunFolder(path).holds_a_run()
    return [path, *below] if is_run else below
