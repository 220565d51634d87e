"""`qsb-baselines report`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from qsb_baselines.extra import require_baselines
from qsb_pettingzoo.support.files import write_file
from qsb_pettingzoo.support.terminal import print_json, print_table


@dataclass(frozen=True, kw_only=True)
class ReportCommand:
    """Sum up runs over their seeds, as tables, learning curves and marl-eval's JSON."""

    folder: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DIR")]
    """A sweep folder, or any folder with run folders in it."""
    out: Path | None = None
    """Where the files go; by default report/ in that folder."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.experiments import charts, runs, summary, tables

        found = runs.collect(self.folder)
        for name, why in found.skipped.items():
            print(f"skipped {name}: {why}", file=sys.stderr)
        if not found.runs:
            raise ValueError(f"{self.folder} holds no finished run")
        settings = summary.settings_of(found.runs)
        rows = [setting.row() for setting in settings]
        table, out = tables.readable(settings, rows), self.out or self.folder / "report"
        files = {
            "summary.csv": tables.as_csv(rows),
            "runs.csv": tables.as_csv(tables.run_rows(settings)),
            "summary.md": tables.as_markdown(found.name, table, found.skipped),
            "summary.tex": tables.as_latex(found.name, table),
            "marl-eval.json": json.dumps(tables.as_marl_eval(settings)) + "\n",
        }
        for name, text in files.items():
            write_file(out / name, text)
        charts.save_curves(out, settings)
        if self.json:
            print_json({"settings": rows, "skipped": found.skipped, "folder": str(out)})
        else:
            print_table(f"{found.name}: {len(found.runs)} runs", table[0], table[1:])
            print(f"Saved {', '.join(files)} and curves.png in {out}")
        return 0
