"""Cross-play among the runs in a folder."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qsb_baselines.results.frame import collect
from qsb_baselines.results.summary import Row, groups_of
from qsb_baselines.results.tables import as_csv
from qsb_baselines.runs.folder import RunFolder
from qsb_baselines.runs.players import load_policy
from qsb_pettingzoo import GameConfig, cross_play
from qsb_pettingzoo.evaluation.reports import CrossPlay
from qsb_pettingzoo.game.config import with_suitable_actions
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.support.figures import FORMATS, save_for_print
from qsb_pettingzoo.support.files import write_file
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True)
class Pairings:
    """Cross-play among all runs of one game."""

    game: str
    learners: list[str]  # the learner of each run
    found: CrossPlay

    def means(self) -> list[Row]:
        """For each two learners, the mean win rates of a run with itself and with other runs."""
        found, learners, rows = self.found, np.array(self.learners), []
        apart = ~np.eye(len(learners), dtype=bool)
        for alice in dict.fromkeys(self.learners):
            for bob in dict.fromkeys(self.learners):
                both = np.outer(learners == alice, learners == bob)
                parts = {
                    "together": (found.win_rates, both & ~apart),
                    "crossed": (found.win_rates, both & apart),
                    "aligned": (found.aligned, both & apart),
                }
                means = {
                    name: float(rates[where].mean()) if rates is not None and where.any() else None
                    for name, (rates, where) in parts.items()
                }
                rows.append({"alice": alice, "bob": bob} | means)
        return rows

    def rows(self) -> list[Row]:
        """One row for each two runs."""
        found = self.found
        return [
            {"game": self.game, "alice": found.names[alice], "bob": found.names[bob]}
            | {"win_rate": rate, "exact": found.exact}
            | {"aligned": None if found.aligned is None else found.aligned[alice, bob]}
            for (alice, bob), rate in np.ndenumerate(found.win_rates)
        ]


def write_cross_play(
    folder: Path, out: Path, games: int | None, seed: int
) -> tuple[list[Pairings], list[str]]:
    """Pair the runs of each game, write a table and a heat map a game, and name the files."""
    found = [
        Pairings(
            describe_game(config),
            [learner for learner, _ in players.values()],
            cross_play(
                {name: policy for name, (_, policy) in players.items()},
                games=games,
                seed=seed,
                config=config,
            ),
        )
        for config, players in _players(folder).items()
        if len(players) > 1
    ]
    if not found:
        raise BadValueError(
            f"{folder} holds no two finished runs of one game that store their players"
        )
    write_file(out / "cross-play.csv", as_csv([row for each in found for row in each.rows()]))
    stems = ["cross-play", *(f"cross-play-{number}" for number in range(2, len(found) + 1))]
    for each, stem in zip(found, stems, strict=True):
        (figure := each.found.plot()).suptitle(each.game, fontsize=10)
        save_for_print(figure, out, stem)
    return found, ["cross-play.csv", *(f"{stem}.{end}" for stem in stems for end in FORMATS)]


def _players(folder: Path) -> dict[GameConfig, dict[str, tuple[str, GamePolicy]]]:
    """By game and then by a name for the run: its learner and its policy."""
    runs = collect(folder)
    players: dict[GameConfig, dict[str, tuple[str, GamePolicy]]] = defaultdict(dict)
    skipped = dict(runs.skipped)
    for group in groups_of(runs.runs):
        # The action space changes how a move is written, not the game.
        game = with_suitable_actions({"config": group.config}, widest_discrete=0)
        own, learner = players[game], group.learner()
        for name, run in group.runs.items():
            if not RunFolder(run.folder).weights.exists():
                skipped[name] = "it keeps its scores only"
                continue
            label = f"{learner}, seed {run.job.seed}"
            own[name if label in own else label] = learner, load_policy(run.folder)
    for name, why in skipped.items():
        warnings.warn(f"skipped {name}: {why}", stacklevel=1)
    return players
