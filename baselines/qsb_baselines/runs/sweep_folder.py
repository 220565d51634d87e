"""A sweep's folder: sweep.json lists the current grid's runs, which lie under runs/."""

import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qsb_baselines.runs.damage import check_stamp, damage_named, stamped
from qsb_baselines.runs.folder import RunFolder
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.spellings import short_name
from qsb_pettingzoo.support.files import write_file

Files = dict[str, bytes]


def run_name(job: Job) -> str:
    """A name that depends on all that matters in a job, so that no two jobs share a folder."""
    defaults = Job().table()
    table = job.plainest().table()
    chosen = {key: value for key, value in table.items() if defaults.get(key) != value}
    digest = hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:10]
    shape = f"{job.field_size}x{job.field_width or job.field_size}"
    return f"{folder_name(job.algo)}-{shape}-m{job.comms_size}-seed{job.seed}-{digest}"


def folder_name(algo: str) -> str:
    """A learner's name as any file system takes it."""
    return re.sub(r"\W+", "_", short_name(algo))


@dataclass(frozen=True)
class SweepFolder:
    """Only whole runs ever appear under runs/: each arrives by one rename."""

    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "sweep.json"

    @property
    def scratch(self) -> Path:
        """Work in progress, of no use after an interruption."""
        return self.path / ".unfinished"

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.path / "runs" / name)

    def run_names(self) -> list[str]:
        """All the runs on disk, whether or not the manifest lists them."""
        return sorted(run.name for run in self.path.glob("runs/[!.]*") if run.is_dir())

    def holds_other_things(self) -> bool:
        """Whether the folder is neither empty nor a sweep's, which may have lost its manifest."""
        ours = any(re.search(r"-seed\d+-[0-9a-f]{10}$", name) for name in self.run_names())
        return any(self.path.glob("[!.]*")) and not (ours or self.manifest.exists())

    def read_manifest(self) -> tuple[str, list[str]]:
        """The sweep's name, and its runs' names."""
        manifest = self._checked_manifest()
        with damage_named(self.manifest):
            return str(manifest["name"]), [Path(name).name for name in manifest["runs"]]

    def read_benchmark(self) -> Any:
        """The "budget" and "tasks" that `benchmark` noted, or None if there is no such note."""
        return self._checked_manifest().get("benchmark")

    def write_manifest(
        self, name: str, runs: list[str], benchmark: dict[str, Any] | None = None
    ) -> None:
        manifest = {"name": name, "runs": runs} | ({"benchmark": benchmark} if benchmark else {})
        write_file(self.manifest, json.dumps(stamped(manifest), indent=2) + "\n")

    def store(self, name: str, files: Files) -> None:
        """Add a finished run."""
        draft, final = self.scratch / name, self.run(name).path
        for file, content in files.items():
            write_file(draft / Path(file).name, content)
        final.parent.mkdir(exist_ok=True)
        draft.rename(final)

    def shelve(self, name: str) -> None:
        """Move a damaged run to damaged/."""
        (shelf := self.path / "damaged").mkdir(exist_ok=True)
        self.run(name).path.rename(Path(tempfile.mkdtemp(dir=shelf, prefix="")) / name)

    def _checked_manifest(self) -> Any:
        with damage_named(self.manifest):
            manifest = json.loads(self.manifest.read_bytes())
        check_stamp(self.manifest, manifest)
        return manifest
