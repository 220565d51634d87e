"""`qsb tournament`."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.settings.command import GameCommand
from qsb_pettingzoo.strategies.catalog import STRATEGIES, strategy
from qsb_pettingzoo.support.checks import check_int, checked_seed
from qsb_pettingzoo.support.files import replacing
from qsb_pettingzoo.support.terminal import print_json, print_table, progress_bar

if TYPE_CHECKING:
    from qsb_pettingzoo.batch.games import Games

_HEADER = b"strategy,game,field,gun,sent,received,shot,reward"


@dataclass(frozen=True, kw_only=True)
class TournamentCommand(GameCommand):
    """Rank scripted strategies by playing them all on the same games."""

    strategies: tuple[str, ...] = ()
    """Names of the strategies to play; by default all that fit the game."""
    games: int | None = None
    """Games for each strategy; by default a million, and fewer on large fields."""
    seed: int = 0
    """Decides the games."""
    csv: Path | None = None
    """Stream every game to this file. Bits are written as b0110, first bit first."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        from qsb_pettingzoo.evaluation.thresholds import default_games  # Numba is slow to import

        config = self.game()
        seed = checked_seed(self.seed)
        count = check_int(
            "games", default_games(config, False) if self.games is None else self.games, 1
        )
        entrants = self._entrants(config)
        ranking = []
        with contextlib.ExitStack() as stack:
            log = stack.enter_context(replacing(self.csv)) if self.csv else None
            if log:
                log.write(_HEADER + (b",question\n" if config.question_size else b"\n"))
            bar = stack.enter_context(progress_bar("playing", count * len(entrants)))
            for name, policy in entrants.items():
                ranking.append(play(name, policy, count, seed, log, bar.update))
        ranking.sort(key=lambda row: -row["win_rate"])
        if self.json:
            print_json({"games": count, "seed": seed, "ranking": ranking})
            return 0
        columns = ["strategy", "win rate", "95% low", "95% high", "mean reward"]
        columns = columns if config.reward_model else columns[:-1]
        rows = [list(row.values())[: len(columns)] for row in ranking]
        print_table(f"{describe_game(config)}; {count:,} games each", columns, rows)
        return 0

    def _entrants(self, config: GameConfig) -> dict[str, GamePolicy]:
        if self.strategies:
            names = [name for listed in self.strategies for name in listed.split(",")]
            return {name: strategy(name, config=config) for name in names}
        entrants = {}
        for name in STRATEGIES:
            with contextlib.suppress(ValueError):  # it needs another game
                entrants[name] = strategy(name, config=config)
        return entrants


def play(
    name: str,
    policy: GamePolicy,
    count: int,
    seed: int | None,
    log: BinaryIO | None,
    advance: Callable[[int], object],
) -> dict[str, Any]:
    """Play one strategy's games, writing them to `log`, and return its row of the ranking."""
    from qsb_pettingzoo.evaluation.examiner import Examiner
    from qsb_pettingzoo.evaluation.score import Tally, single_games

    tally = Tally(policy.config.cells)
    reward = 0.0
    for games, rows, rewards in single_games(Examiner(policy, policy.config, seed), count):
        if log:
            log.write(_csv_lines(name, tally.fields, games, rewards[rows]))
        tally.add_games(games, rows)
        reward += float(rewards[rows].sum())
        advance(rows.stop)
    rate, low, high = tally.win_rate()
    return {
        "strategy": name,
        "win_rate": rate,
        "low": low,
        "high": high,
        "mean_reward": reward / count,
    }


def _csv_lines(name: str, first: int, games: "Games", rewards: Floats) -> bytes:
    """One line for each reward. The b keeps spreadsheets from reading bits as a number."""
    line = name.encode() + b",%d,b%b,%d,b%b,b%b,%d,%a"
    columns = list[Iterable[Any]]()
    columns += range(first, first + len(rewards)), _digits(games.fields), games.guns.tolist()
    columns += _digits(games.message(ALICE)), _digits(games.message(BOB))
    columns += games.shots.tolist(), rewards.tolist()
    if games.config.question_size:
        line += b",b%b"
        columns.append(_digits(games.views[BOB].part("question").T))
    return b"".join(line % row + b"\n" for row in zip(*columns, strict=False))


def _digits(bits: Bits) -> list[bytes]:
    characters = np.ascontiguousarray(bits + ord("0"))
    words: list[bytes] = characters.view(f"S{bits.shape[1]}")[:, 0].tolist()
    return words
