"""All that is known of older formats. They are upgraded as they are read, and never rewritten.

Format 1 had no checksums, no count of games and no versions of learners, and its weights and
checkpoints did not name their settings. What it cannot tell becomes None. Five options had keys of
their own, which config files could use until format 3. Before that, a checkpoint held only the
options that were given, and a benchmark's manifest did not list its seeds. Until format 4, a
run did not store what its learner was given, nor the division of a built-in one.
"""

import re
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from qsb_baselines.runs.earlier_defaults import LEARNERS, declared, earlier_defaults
from qsb_baselines.runs.job import Settings, Table
from qsb_pettingzoo import ALICE, BOB, GameConfig, tasks
from qsb_pettingzoo.game.arrays import to_bits
from qsb_pettingzoo.settings.values import plain, plain_keys, spelled, typed
from qsb_pettingzoo.support.checks import BadValueError

_OPTION_KEYS = "vec", "learning_rate", "restarts", "pad", "imitate"


def has_checksum(notes: Table) -> bool:
    """Whether a file with these notes was written with a checksum."""
    return int(notes["format"]) > 1 or "checksum" in notes


def config_file(table: Mapping[str, Any], names: Collection[str] = ()) -> Table:
    """A config file or a sweep file, for learners whose options have these names."""
    table = _with_options(plain_keys(table), names)
    if {"boxes", "spaces", "seed"} <= table.keys():  # Only a run's own file spells these out.
        table = _without_idle_flags(table)
    if isinstance(table.get("grid"), Mapping):
        table["grid"] = _with_options(plain_keys(table["grid"]), names)
    for part in (table, table.get("grid")):
        if isinstance(part, dict) and "algo" in part:
            part["algo"] = _each(_renamed, part["algo"])
    return table


def settings(table: Table) -> Table:
    """The settings in any file of a run."""
    algo = "codebook" if table["algo"] == "dial" else table["algo"]
    table = _without_idle_flags(table) | {"algo": algo}
    names = LEARNERS[algo].get("keys", ()) if algo in LEARNERS else table.get("options", ())
    return _with_options(table, names)


def result(stored: Table) -> Table:
    """The contents of result.json."""
    if stored["format"] < 3:
        stored = _result_of_format_3(stored)
    if stored["format"] < 4:
        stored |= declared(stored)
    return _with_added_options(stored | {"settings": _without_idle_flags(stored["settings"])})


def _with_added_options(stored: Table) -> Table:
    """A learner that has gained an option played as it does with the value on record."""
    added = LEARNERS.get(stored["settings"]["algo"], {}).get("added", {})
    return stored | {"options": added | stored["options"]}


def _result_of_format_3(stored: Table) -> Table:
    asked = stored["settings"]
    if stored["format"] == 2:  # There, the five keys were only copies.
        asked = {key: value for key, value in asked.items() if key not in _OPTION_KEYS}
    asked = settings(asked)
    algo = asked["algo"]
    options = dict(asked.get("options", {}))
    if "prior" in options and (not asked["boxes"] or "imitate" in options):
        options["prior"] = "none"
    lacking = dict.fromkeys(
        ["prior", "label", "games_consumed", "games_counted", "source_hash", "division"]
    )
    lacking |= {"untrained": None, "version": 1, "options": options, "coupling": "unstated"}
    lacking |= {"checksums": {"metrics": None, "weights": None}, "checksum": None}
    lacking["planned_steps"] = asked.get("steps")
    stored = lacking | stored | {"algo": algo, "settings": asked}
    if learner := LEARNERS.get(algo):
        stored |= learner["declared"] | {"planned_steps": stored["steps"]}
    return stored


def notes(stored: Table, config: Settings) -> Table:
    """The notes of a weights file or a checkpoint, beside this config.toml."""
    if stored["format"] > 2:
        return _with_added_options(stored | {"settings": _without_idle_flags(stored["settings"])})
    asked = settings(stored["settings"]) if "settings" in stored else config.table()
    stored = {"version": 1, "checksum": None} | stored | {"settings": asked}
    if "metrics" not in stored:
        return stored
    options, steps = earlier_defaults(Settings.from_table(asked), stored["version"])
    curve = [{"games": None} | point for point in stored["metrics"]]
    stored |= {"options": options, "planned_steps": steps, "metrics": curve}
    return _with_added_options(stored)


def manifest(stored: Table) -> Table:
    """The contents of sweep.json."""
    if stored["format"] > 2:
        return stored
    benchmark = stored.get("benchmark")
    if benchmark is None and stored["name"].endswith(" on the benchmark"):
        benchmark = {"budget": "full", "tasks": []}  # At first there was one budget, and no note.
    if benchmark:
        seeds = 1 + max(map(int, re.findall(r"-seed(\d+)-", " ".join(stored["runs"]))))
        benchmark |= {"label": None, "seeds": dict.fromkeys(benchmark["tasks"] or tasks(), seeds)}
    return stored | {"labels": {}, "benchmark": benchmark}


def arrays(stored: Table, notes: Table, config: GameConfig) -> Table:
    """The arrays of a weights file. A protocol's tables had a layout for each kind of game."""
    if notes["format"] > 2 or notes.get("kind") != "protocol":
        return stored
    if "bob" in stored:
        hers = np.split(stored["alice"].swapaxes(0, 1), 2 ** np.arange(1, config.comms_size) - 1)
        his = [stored["bob"].swapaxes(0, 1)]
    elif "questions" in stored:
        hers = [stored["sent"].swapaxes(0, 1)]
        his = [stored["questions"][None], stored["shots"].T[..., None]]
    else:
        hers = _by_round(stored["alice_settings"], stored["sent"], ALICE, config)
        his = _by_round(stored["bob_settings"], stored["shots"], BOB, config)
    tables = {"fields": stored["fields"]} if "fields" in stored else {}
    for agent, moves in ((ALICE, hers), (BOB, his)):
        tables |= {f"{agent} {number}": table for number, table in enumerate(moves)}
    return tables


def _by_round(settings: Any, last: Any, agent: str, config: GameConfig) -> list[Any]:
    """Cut tables whose rows went by Bob's message, then field or gun, then all outcomes."""
    schedule = config.schedule
    messages = 2**config.comms_size if agent == BOB else 1
    tables = []
    for turn in schedule.turns_of(agent):
        moves = to_bits(settings[:, turn.boxes], schedule.setting_bits) if turn.boxes else last
        seen = turn.boxes.start if turn.boxes else schedule.boxes
        moves = moves.reshape(messages, -1, 2**schedule.boxes, turn.width)[:, :, : 2**seen]
        # Coins are seen before the message, and other outcomes after it.
        moves = moves.transpose((0, 2, 1, 3) if schedule.coins else (2, 0, 1, 3))
        tables.append(moves.reshape(-1, *moves.shape[2:]))
    return tables


def _with_options(table: Table, names: Collection[str]) -> Table:
    """Move the five keys into [options]. Learners without `vec` or `pad` used to accept them."""
    options = table.get("options", {})
    if not isinstance(options, Mapping):
        return table
    moved = {key: table.pop(key) for key in _OPTION_KEYS if key in table}
    if "pad" in moved and "pad" not in names:
        prior = _each(lambda pad: "pad" if typed("pad", pad, bool) else "search", moved.pop("pad"))
        if "prior" in names:
            moved["prior"] = prior
    keys = list(moved)
    for key, value in options.items():
        name = spelled(key, keys)
        if moved.setdefault(name, value) != value:
            raise BadValueError(f"{name} is given twice, as {moved[name]!r} and {value!r}")
    if "vec" not in names:
        moved.pop("vec", None)
    table["options"] = moved
    return table


def _without_idle_flags(table: Table) -> Table:
    """A probability beside a fleet, and two sizes beside a talk, were stored and played no part."""
    idle = {"enemy_probability"} if table.get("fleet") else set()
    if table.get("talk"):
        defaults = {"comms_size": 1, "question_size": 0}
        idle |= {key for key, value in defaults.items() if table.get(key) == value}
    return {key: value for key, value in table.items() if key not in idle}


def _renamed(algo: Any) -> Any:
    if not (isinstance(algo, str) and plain(algo) == "dial"):
        return algo
    warnings.warn("'dial' in a file is read as 'codebook'; the DIAL method is 'dru'", stacklevel=1)
    return "codebook"


def _each(convert: Any, value: Any) -> Any:
    """Convert a value, or each of a grid's."""
    return list(map(convert, value)) if isinstance(value, list) else convert(value)
