"""Write the pages of results from the stored leaderboard and the stored sweeps.

Usage: python -m scripts.write_results
"""

import csv
import shutil
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from string import Template, ascii_lowercase
from typing import Any

import qsb_pettingzoo as qsb
from qsb_baselines.results.aggregate import DIVISIONS
from qsb_baselines.results.leaderboard import open_to
from qsb_baselines.results.leaderboard_figure import save_track_curves
from qsb_baselines.results.ranking import Entry, Track, has_advantage, rank, stored_runs
from qsb_baselines.results.tables import as_markdown, number
from qsb_pettingzoo.settings.flags import GameFlags, parse_counts, without_task
from qsb_pettingzoo.support.checks import counted

ROOT = Path(__file__).parents[1]
TEMPLATES = Path(__file__).with_name("templates")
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
    """The field, and its pairs or else its message. All stored games with pairs have one bit."""
    pairs = config.qubits and counted(config.qubits.pairs, "pair")
    return "{} × {}, {}".format(*config.layout.shape, pairs or counted(config.comms_size, "bit"))


def sentence(words: str) -> str:
    """The words with a capital and a full stop."""
    return f"{words[0].upper()}{words[1:]}."


def span(rates: list[float], shown: Callable[[float], str]) -> str:
    """From the worst seed to the best."""
    return " to ".join(dict.fromkeys(map(shown, (min(rates), max(rates)))))


def table(
    sweep: str, published: dict[tuple[int, int], float] | None = None, precise: bool = False
) -> str:
    """A row for each game of a sweep, beside the game's limits."""
    groups = defaultdict(list)
    shown = partial(number, places=6 if precise else 4)
    for run in runs_of(sweep):
        groups[run["config"], run["given"]].append(run)
    rows = []
    for (config, given), runs in groups.items():
        row = {
            "game": game_name(config),
            "given": given or "nothing",
            "games": f"{max(run['games'] for run in runs):,}",
            "untrained": span([run["untrained"] for run in runs], "{:.2f}".format),
            "trained": span([run["win_rate"] for run in runs], shown)
            + " †" * (runs[0]["exact"] == "False"),
        }
        if published:
            row["published"] = shown(published[config.layout.cells, config.comms_size])
        rows.append(row | {name: shown(rate) for name, rate in limits_of(config).items()})
    # What all rows have in common stands once, above them. A solver plays no games.
    common = [head for head in ("given", "games") if len({row[head] for row in rows}) == 1]
    above = ""
    if "games" in common and rows[0]["games"] != "0":
        above = f"A run has {rows[0]['games']} games."
    if "given" in common:
        words = {name: text for run in stored_runs("full")["given"] for name, text in run.items()}
        for part in rows[0]["given"].split("; "):
            above += f" {sentence(words.get(part, part))}"
    heads = [head for head in rows[0] if head not in common]
    return f"{above}\n\n" + as_markdown([heads, *([row[head] for head in heads] for row in rows)])


def limits_of(config: qsb.GameConfig) -> dict[str, Any]:
    """The limits that a game's runs are set against."""
    known = qsb.limits(config=config)
    if config.shared:
        return {"best known": known.quantum_best, "ceiling": known.quantum_bound}
    return {"best known": known.classical_best, "ceiling": known.classical_bound}


def standings(budget: str) -> dict[str, Track]:
    """The stored standings of every track at a budget."""
    return {track.name: track for track in rank(stored_runs(budget), qsb.tasks(), budget)}


def mean_of(entry: Entry | None) -> str:
    """An entry's mean score, with half the width of its interval."""
    if entry is None or entry.row["mean_high"] is None:
        return "-"
    return f"{number(entry.row['mean'])} ± {number(entry.row['mean_high'] - entry.row['mean'])}"


def leaderboard(full: Track, small: Track | None, letters: dict[str, str]) -> str:
    """A track's entries at both budgets, and its open tasks. New remarks go into `letters`."""
    at_full = {entry.row["learner"]: entry for entry in full.entries}
    at_small = {entry.row["learner"]: entry for entry in small.entries} if small else {}
    entries = at_full | {name: entry for name, entry in at_small.items() if name not in at_full}
    rows = []
    for name in sorted(entries, key=lambda name: DIVISIONS.index(entries[name].row["division"])):
        entry = entries[name]
        for remark in entry.remarks:
            letters.setdefault(remark, ascii_lowercase[len(letters)])
        marks = ",".join(sorted(map(letters.__getitem__, entry.remarks)))
        row = {
            "division": entry.row["division"],
            "rank": str(entry.row["rank"] or "-") if name in at_full else "-",
            "method": f"{entry.row['label']} ({marks})".removesuffix(" ()"),
            "learns from": entry.row["learns_from"],
            "independent rank": str((name in at_full and entry.row["independent_rank"]) or "-"),
            "untrained": number(entry.row["untrained"], 2),
            "full budget": mean_of(at_full.get(name)),
        }
        if entry.row["advantage"] is not None:
            row["advantage"] = number(entry.row["advantage"])
            del row["independent rank"]
        if small:
            row["small budget"] = mean_of(None if entry.is_reference else at_small.get(name))
        rows.append(row)
    division = next(entry.section for entry in full.entries if entry.is_ranked)
    open_tasks = [
        f"Open {open_to(group)}: {', '.join(map('`{}`'.format, tasks)) or 'none'}."
        for group, tasks in full.open_tasks.items()
        if group == division or (group, division) == ("independent", "general")
    ]
    entries_table = as_markdown([list(rows[0]), *(list(row.values()) for row in rows)])
    return f"{entries_table}\n\n{' '.join(open_tasks)}"


def pages() -> dict[Path, str]:
    """The text of each page."""
    small = standings("small")
    tables = {}
    letters: dict[str, dict[str, str]] = {"notes": {}, "entangled_notes": {}}
    for name, track in standings("full").items():
        own = letters["entangled_notes" if has_advantage(name) else "notes"]
        tables[name] = leaderboard(track, small.get(name), own)
    for name, own in letters.items():
        tables[name] = " ".join(f"({letter}) {sentence(text)}" for text, letter in own.items())
    tables["dru"] = table("dru", published=QSEABATTLE)
    tables["born"] = table("born", precise=True)
    tables["one_pair"] = table("seesaw-one-pair", published=AMBAINIS, precise=True)
    tables = {name: text.strip() for name, text in tables.items()}
    return {
        ROOT / "docs" / template.name: Template(template.read_text()).substitute(tables)
        for template in TEMPLATES.iterdir()
    }


def draw_curves() -> None:
    """Draw the general entries' learning curves on each track that has any."""
    with tempfile.TemporaryDirectory() as folder:
        for track in standings("full").values():
            save_track_curves(Path(folder), track)
        for picture in Path(folder).glob("*.png"):
            shutil.copy(picture, ROOT / "docs/images")


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
    draw_curves()
