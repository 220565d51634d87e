"""`qsb-baselines cross-play`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import tyro

from qsb_baselines.extra import require_baselines
from qsb_pettingzoo.support.terminal import print_json, print_table


@dataclass(frozen=True, kw_only=True)
class CrossPlayCommand:
    """Play each run's Alice with each other run's Bob, plainly and with messages relabelled."""

    folder: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DIR")]
    """A sweep folder, or any folder with run folders in it."""
    out: Path | None = None
    """Where the files go; by default report/ in that folder."""
    games: int | None = None
    """Sample this many fields, even where the scores could be exact."""
    seed: int = 0
    """Decides the sampled games."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.results.cross_play import write_cross_play

        out = self.out or self.folder / "report"
        found, files = write_cross_play(self.folder, out, self.games, self.seed)
        if self.json:
            games = [{"game": one.game, "means": one.means()} | asdict(one.found) for one in found]
            print_json({"games": games, "folder": str(out)})
            return 0
        head = ["Alice from", "Bob from", "trained together", "other runs", "relabelled"]
        for one in found:
            title = f"{one.game}: mean win rates ({'exact' if one.found.exact else 'sampled'})"
            print_table(title, head, [list(row.values()) for row in one.means()])
        print(f"Saved {', '.join(files)} in {out}")
        return 0
