"""`qsb-baselines report`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from qsb_baselines.extra import require_baselines
from qsb_pettingzoo.support.terminal import print_json, print_table


@dataclass(frozen=True, kw_only=True)
class ReportCommand:
    """Sum up runs over their seeds, as tables, learning curves and marl-eval's JSON."""

    folder: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DIR")]
    """A sweep folder, or any folder with run folders in it."""
    out: Path | None = None
    """Where the files go; by default report/ in that folder."""
    x: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None
    """Also draw the win rate against this swept setting or option."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.results import tables
        from qsb_baselines.results.report import write_report

        report = write_report(self.folder, self.out, self.x)
        found, out = report.found, report.folder
        if self.json:
            rows = [
                group.row | tables.varied_as_text(group) | {"version": group.row["version"]}
                for group in report.groups
            ]
            print_json({"settings": rows, "skipped": found.skipped, "folder": str(out)})
        else:
            head, *body = tables.readable(report.groups)
            print_table(f"{found.name}: {len(found.runs)} runs", head, body)
            print(f"Saved {', '.join(report.files)} in {out}")
        return 0
