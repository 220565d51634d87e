"""`qsb-baselines sweep`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from qsb_baselines.extra import require_baselines
from qsb_pettingzoo.support.terminal import print_json


@dataclass(frozen=True, kw_only=True)
class SweepCommand:
    """Train every job of a grid; run again, it does only what is missing."""

    file: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FILE")]
    """A config file plus a [grid] table of lists."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """The sweep folder."""
    workers: int | None = None
    """Local processes; by default one for each core."""
    ray: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None
    """Run the jobs on this Ray cluster, whose nodes need the package but no shared disk."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.sweeps.sweep import sweep

        runs = sweep(self.file, self.out, self.workers, self.ray)
        kept, trained = (int((runs["status"] == status).sum()) for status in ("kept", "trained"))
        errors = runs[runs["status"] == "failed"]
        failed = dict(zip(errors["run"], errors["error"], strict=True))
        if self.json:
            print_json({"jobs": len(runs), "kept": kept, "trained": trained, "failed": failed})
        else:
            print(f"{trained} trained, {kept} done before, {len(failed)} failed.")
            print(f"Sum them up with: qsb-baselines report {self.out}")
        return 1 if failed else 0
