"""Write docs/results.md from the stored leaderboard and the stored sweeps.

Usage: python -m scripts.write_results
"""

import csv
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from string import Template
from typing import Any

import qsb_pettingzoo as qsb
from qsb_baselines.results.leaderboard import track_as_markdown
from qsb_baselines.results.ranking import rank, stored_runs
from qsb_baselines.results.tables import as_markdown, number
from qsb_pettingzoo.settings.flags import GameFlags, parse_counts, without_task

ROOT = Path(__file__).parents[1]
PAGE, TEMPLATE = ROOT / "docs/results.md", Path(__file__).with_name("results_template.md")
Run = dict[str, Any]

# Others' win rates, by cells and bits. The template names the sources.
QSEABATTLE = {(16, 1): 0.6037, (16, 2): 0.6231, (16, 4): 0.6784, (16, 8): 0.6498}
QSEABATTLE |= {(64, 1): 0.5540, (64, 2): 0.5628, (64, 4): 0.5801, (64, 8): 0.5580}
AMBAINIS = {(2, 1): 0.853553, (3, 1): 0.788675, (4, 1): 0.741481, (5, 1): 0.713578}
AMBAINIS |= {(6, 1): 0.694046, (7, 1): 0.678638, (8, 1): 0.666633, (9, 1): 0.656893}
AMBAINIS |= {(10, 1): 0.648200, (11, 1): 0.641051, (12, 1): 0.634871}


def runs_of(sweep: str) -> Iterator[Run]:
    """A stored sweep's runs, each with its game as "config". The CSV has only what varies."""
    fixed = tomllib.loads((ROOT / f"baselines/sweeps/{sweep}.toml").read_text())
    fixed |= {key: values[0] for key, values in fixed["grid"].items() if key != "options"}
    for row in csv.DictReader((ROOT / f"baselines/results/{sweep}.csv").read_text().splitlines()):
        run = without_task(fixed) | {key: _value(key, text) for key, text in row.items()}
        flags = {each.name: run[each.name] for each in fields(GameFlags) if each.name in run}
        yield run | {"config": GameFlags(**flags).game()}


def _value(key: str, text: str) -> Any:
    if key == "boxes":
        return parse_counts(text)
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def game_name(config: qsb.GameConfig) -> str:
    """The field and the message, and whatever else differs from the default game."""
    words = ["{} × {}".format(*config.layout.shape), f"m = {config.comms_size}"]
    words += [f"k = {config.question_size}"] * bool(config.question_size)
    words += [f"p = {config.enemy_probability}"] * (config.enemy_probability != 0.5)
    words += [f"c = {config.channel_noise}"] * bool(config.channel_noise)
    if boxes := config.boxes:
        words.append(f"{boxes.count} {'box' if boxes.count == 1 else 'boxes'}")
    if qubits := config.qubits:
        words.append(f"{qubits.pairs} {'pair' if qubits.pairs == 1 else 'pairs'}")
        words += [f"visibility {qubits.visibility}"] * (qubits.visibility != 1)
    return ", ".join(words)


def span(rates: list[float], shown: Callable[[float], str]) -> str:
    """From the worst seed to the best."""
    return " to ".join(dict.fromkeys(map(shown, (min(rates), max(rates)))))


def table(
    *sweeps: str, published: dict[tuple[int, int], float] | None = None, precise: bool = False
) -> str:
    """A row for each game and setting of some sweeps, beside the game's limits."""
    groups = defaultdict(list)
    shown = partial(number, places=6 if precise else 4)
    for sweep in sweeps:
        for run in runs_of(sweep):
            groups[run["config"], run["algo"], run["given"], sweep].append(run)
    rows = []
    for (config, algo, given, _), runs in groups.items():
        row = {
            "game": game_name(config),
            "learner": algo,
            "given": given or "nothing",
            "games": f"{max(run['games'] for run in runs):,}",
            "untrained": span([run["untrained"] for run in runs], "{:.2f}".format),
            "trained": span([run["win_rate"] for run in runs], shown)
            + " †" * (runs[0]["exact"] == "False"),
        }
        if published:
            row["published"] = shown(published[config.layout.cells, config.comms_size])
        rows.append(row | {name: shown(rate) for name, rate in limits_of(config).items()})
    # The text above a table names its learner, and a solver that plays no games needs no count.
    dropped = {"learner"} if len({row["learner"] for row in rows}) == 1 else set()
    dropped |= {"games"} if all(row["games"] == "0" for row in rows) else set()
    heads = [head for head in max(rows, key=len) if head not in dropped]
    return as_markdown([heads, *([row.get(head, "-") for head in heads] for row in rows)])


def limits_of(config: qsb.GameConfig) -> dict[str, float]:
    """The limits that a game's runs are set against."""
    known = qsb.limits(config=config)
    ceiling = known.quantum_bound if config.shared else known.classical_bound
    rates = {
        "best stored, classical": known.classical_best,
        "best stored, qubits": known.quantum_best,
        "ceiling": ceiling,
    }
    return {name: rate for name, rate in rates.items() if rate is not None}


def leaderboard(budget: str) -> str:
    """The stored standings of every track at a budget."""
    tracks = rank(stored_runs(budget), qsb.tasks(), budget)
    return "\n\n".join(track_as_markdown(track, level=3) for track in tracks)


def page() -> str:
    """The whole page."""
    born = "born", "born-visibility", "born-1x2", "born-2x2", "born-8x8", "born-two-bits"
    tables = {
        "full": leaderboard("full"),
        "small": leaderboard("small"),
        "sb3": table("sb3-supersuit", "sb3", precise=True),
        "bits": table("bits"),
        "dru": table("dru", published=QSEABATTLE),
        "codebook": table("codebook", "codebook-noise"),
        "boxes": table("reinforce-1x2", "reinforce", "reinforce-pairs", "seesaw"),
        "born": table(*born, precise=True),
        "one_pair": table("seesaw-one-pair", published=AMBAINIS, precise=True),
        "two_bits": table("seesaw-two-bits", precise=True),
    }
    return Template(TEMPLATE.read_text()).substitute({n: t.strip() for n, t in tables.items()})


if __name__ == "__main__":
    PAGE.write_text(page())
