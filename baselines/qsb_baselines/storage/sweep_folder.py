"""A sweep's folder: sweep.json lists the current grid's runs, which lie under runs/."""

import hashlib
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from qsb_baselines.experiments.grid import Grid
from qsb_baselines.storage.run_folder import FORMAT, RunFolder, check_format, damage_named
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.support.files import write_file

Files = dict[str, bytes]


def run_name(job: TrainSettings) -> str:
    """A name that depends on all of a job's settings, so that no two jobs share a folder.

    Defaults are left out, so that a setting added in a later release changes no name.
    """
    defaults = TrainSettings().table()
    chosen = {key: value for key, value in job.table().items() if defaults.get(key) != value}
    digest = hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:10]
    shape = f"{job.field_size}x{job.field_width or job.field_size}"
    return f"{job.algo}-{shape}-m{job.comms_size}-seed{job.seed}-{digest}"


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

    def read_manifest(self) -> tuple[str, list[str]]:
        """The sweep's name, and its runs' names."""
        with damage_named(self.manifest):
            manifest = json.loads(self.manifest.read_bytes())
            version = manifest["format"]
        check_format(self.manifest, version)
        with damage_named(self.manifest):
            return str(manifest["name"]), [Path(name).name for name in manifest["runs"]]

    def write_manifest(self, grid: Grid) -> None:
        manifest = {"format": FORMAT, "name": grid.name, "runs": list(map(run_name, grid.jobs))}
        write_file(self.manifest, json.dumps(manifest, indent=2) + "\n")

    def store(self, job: TrainSettings, files: Files) -> None:
        """Add a finished run, and move any damaged one of that name to damaged/."""
        draft, final = self.scratch / run_name(job), self.run(run_name(job)).path
        for name, content in files.items():
            write_file(draft / Path(name).name, content)
        if final.exists():
            (shelf := self.path / "damaged").mkdir(exist_ok=True)
            final.rename(Path(tempfile.mkdtemp(dir=shelf, prefix="")) / final.name)
        final.parent.mkdir(exist_ok=True)
        draft.rename(final)
