"""A report on a folder of runs."""

import json
import os
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qsb_baselines.results import charts, tables
from qsb_baselines.results.frame import Collection, collect
from qsb_baselines.results.summary import Group, groups_of
from qsb_pettingzoo.settings.values import spelled
from qsb_pettingzoo.support.checks import unknown
from qsb_pettingzoo.support.files import write_file
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True)
class Report:
    """What was found, and where the files about it are."""

    found: Collection
    groups: list[Group]
    folder: Path
    files: list[str]


def report(
    folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None, x: str | None = None
) -> pd.DataFrame:
    """Sum up runs over their seeds, write the tables and charts, and return summary.csv's rows.

    It imports no user's learner. A run that is damaged or unfinished is left out with a warning.

    Args:
        folder: A sweep folder, or any folder with run folders in it.
        out: Where the files go; by default report/ in that folder.
        x: Also draw the win rate against this setting or option, which must vary.

    Raises:
        ValueError: The folder holds no finished run, or `x` does not vary in it.
    """
    written = write_report(Path(folder), None if out is None else Path(out), x)
    return tables.as_frame([group.row for group in written.groups])


def write_report(folder: Path, out: Path | None, x: str | None) -> Report:
    """Do the work of `report`."""
    found = collect(folder)
    for name, why in found.skipped.items():
        warnings.warn(f"skipped {name}: {why}", stacklevel=1)
    if not found.runs:
        raise BadValueError(f"{folder} holds no finished run")
    groups, out = groups_of(found.runs), out or folder / "report"
    for group in groups:
        results = [run.result for run in group.runs.values()]
        if len({(result["learns_from"], result["prior"]) for result in results}) > 1:
            words = f"the runs of {group.learner()} have one version, but differ in learns_from"
            warnings.warn(f"{words} or prior; the first run's are shown", stacklevel=1)
    varied = [key for key in groups[0].varied if key != "algo"]
    if x is not None and (x := spelled(x, varied)) not in varied:
        raise BadValueError(f"x must vary between the runs: {unknown('setting', x, varied)}")
    table = tables.readable(groups)
    files = {
        "summary.csv": tables.as_csv([group.row for group in groups]),
        "runs.csv": tables.as_csv([row for group in groups for row in group.run_rows()]),
        "summary.md": tables.as_markdown(found.name, table, found.skipped),
        "summary.tex": tables.as_latex(found.name, table),
        "methods.tex": tables.methods_by_games(found.name, groups).as_booktabs(),
        "marl-eval.json": json.dumps(tables.as_marl_eval(groups)) + "\n",
    }
    for name, text in files.items():
        write_file(out / name, text)
    pictures = charts.save_curves(out, groups)
    if x is not None:
        pictures += charts.save_against(out, groups, x)
    return Report(found, groups, out, [*files, *pictures])
