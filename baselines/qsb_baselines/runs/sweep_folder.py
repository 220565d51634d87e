"""A sweep's folder: sweep.json lists the current grid's runs, which lie under runs/."""

import itertools
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from qsb_baselines.runs import upgrade
from qsb_baselines.runs.job import Job, Table, short_name
from qsb_baselines.runs.stamps import checksum, damage_named, read_stamped, stamped
from qsb_pettingzoo.game.names import name_of
from qsb_pettingzoo.support.files import write_file

Files = dict[str, bytes]


@dataclass(frozen=True)
class Manifest:
    """The contents of sweep.json.

    Attributes:
        runs: The names of the runs' folders.
        labels: By learner, what to call it now. That is all that a kept run lets change.
        benchmark: In a benchmark folder, its "budget", the "tasks" on which it is judged, the
            number of "seeds" on each task that was asked for, and the "options" and any "label"
            that it was given.
    """

    name: str
    runs: list[str]
    labels: dict[str, str | None] = field(default_factory=dict)
    benchmark: Table | None = None


def run_stem(job: Job) -> str:
    """A name by which a reader can tell what a run is."""
    config = job.settings.training_game
    words = [short_name(job.settings.algo), "{}x{}".format(*config.shape)]
    if name := name_of(config.fields):
        words.append(name)
    if config.question_size:
        words.append(f"k{config.question_size}")
    return "-".join([*words, f"m{config.comms_size}", f"seed{job.settings.seed}"])


def run_name(job: Job) -> str:
    """A name that no other job has."""
    return f"{run_stem(job)}-{checksum(job.identity())[:10]}"


class SweepFolder:
    """Only whole runs ever appear under runs/: each arrives by one rename."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "sweep.json"
        self.runs = path / "runs"
        self.scratch = path / ".unfinished"  # This is of no use after an interruption.

    def run_names(self) -> list[str]:
        """All the runs on disk, whether or not the manifest lists them."""
        return sorted(run.name for run in self.runs.glob("[!.]*") if run.is_dir())

    def exists(self) -> bool:
        """Whether the folder is a sweep's, which may have lost its manifest."""
        named = (re.search(r"-seed\d+-[0-9a-f]{10}$", name) for name in self.run_names())
        return self.manifest.exists() or any(named) or any(self.path.glob("earlier/*/runs"))

    def read_manifest(self) -> Manifest:
        stored = read_stamped(self.manifest)
        with damage_named(self.manifest):
            stored = upgrade.manifest(stored)
            runs = [Path(name).name for name in stored["runs"]]
            return Manifest(str(stored["name"]), runs, stored["labels"], stored["benchmark"])

    def write_manifest(self, manifest: Manifest) -> None:
        write_file(self.manifest, json.dumps(stamped(asdict(manifest)), indent=2) + "\n")

    def store(self, name: str, files: Files) -> None:
        """Add a finished run."""
        for file, content in files.items():
            write_file(self.scratch / name / Path(file).name, content)
        self.runs.mkdir(exist_ok=True)
        (self.scratch / name).rename(self.runs / name)

    def set_aside(self, shelf: str, *paths: Path) -> None:
        """Move those of the paths that exist to a new, numbered folder in the one named `shelf`."""
        places = (self.path / shelf / str(number) for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        for path in filter(Path.exists, paths):
            place.mkdir(parents=True, exist_ok=True)
            path.rename(place / path.name)
