"""Cross-play among the runs in a folder."""

import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from qsb_baselines.results.aggregate import Row
from qsb_baselines.results.frame import find_runs
from qsb_baselines.results.groups import groups_of
from qsb_baselines.results.output import renewing
from qsb_baselines.results.tables import as_csv
from qsb_baselines.runs.folder import RunFolder, score_notes
from qsb_baselines.runs.recording import load_policy
from qsb_pettingzoo import GameConfig, cross_play
from qsb_pettingzoo.game.config import with_suitable_actions
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.figures import save_for_print
from qsb_pettingzoo.support.files import write_file


def write_cross_play(folder: Path, out: Path, games: int | None, seed: int) -> list[Row]:
    """Pair the runs of each game, and write a table and a heat map a game.

    Returns:
        For each game its name, the fields of `cross_play`'s result, and the "means" by method.
    """
    found: list[Row] = []
    rows = []
    with renewing(out / ".cross-play") as drafts:
        for config, runs in _runs_by_game(folder).items():
            game = describe_game(config)
            policies = {name: load_policy(run["path"]) for name, run in runs.items()}
            played = cross_play(policies, games=games, seed=seed, config=config)
            for (alice, bob), rate in np.ndenumerate(played.win_rates):
                aligned = None if played.aligned is None else played.aligned[alice, bob]
                pair = dict(game=game, alice=played.names[alice], bob=played.names[bob])
                rows.append(pair | dict(win_rate=rate, exact=played.exact, aligned=aligned))
            means = _means([run["method"] for run in runs.values()], played)
            figure = played.plot()
            figure.suptitle(game, fontsize=10)
            save_for_print(
                figure, drafts, f"cross-play-{len(found) + 1}" if found else "cross-play"
            )
            found.append(score_notes(played) | {"game": game, "means": means})
        if not found:
            raise BadValueError(
                f"{folder} holds no two finished runs of one game that store their players"
            )
        write_file(drafts / "cross-play.csv", as_csv(rows))
    return found


def _means(methods: list[str], played: Any) -> list[Row]:
    """For each two methods, the mean win rates of a run with itself and with other runs."""
    apart = ~np.eye(len(methods), dtype=bool)
    rows = []
    for alice, bob in itertools.product(dict.fromkeys(methods), repeat=2):
        both = np.outer(np.isin(methods, alice), np.isin(methods, bob))
        row: Row = {"alice": alice, "bob": bob}
        for name, rates, where in [
            ("together", played.win_rates, both & ~apart),
            ("crossed", played.win_rates, both & apart),
            ("aligned", played.aligned, both & apart),
        ]:
            row[name] = rates[where].mean() if rates is not None and where.any() else None
        rows.append(row)
    return rows


def _runs_by_game(folder: Path) -> dict[GameConfig, dict[str, Any]]:
    """For each game that has several runs with players, those runs by a name for each."""
    found = find_runs(folder)
    games: dict[GameConfig, dict[str, Any]] = defaultdict(dict)
    for group in groups_of(found.runs):
        # The action space changes how a move is written, not the game.
        own = games[with_suitable_actions({"config": group.config}, widest_discrete=0)]
        for run in group.runs.assign(method=group.method()).to_dict("records"):
            name = f"{run['method']}, seed {run['seed']}"
            if RunFolder(run["path"]).read_weights()[1]["kind"]:
                own[run["run"] if name in own else name] = run
            else:
                found.skipped[run["run"]] = "it keeps its scores only"
    found.warn()
    return {config: runs for config, runs in games.items() if len(runs) > 1}
