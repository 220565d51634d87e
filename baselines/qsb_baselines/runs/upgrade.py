"""All that is known of older formats. They are upgraded as they are read, and never rewritten.

Format 1 had no checksums, no count of games and no versions of learners, and its weights and
checkpoints did not name their settings. What it cannot tell becomes None. Five options had keys of
their own, which config files could use until format 3. Before that, a checkpoint held only the
options that were given, and a benchmark's manifest did not list its seeds.
"""

import re
import warnings
from collections.abc import Collection, Mapping
from typing import Any

from qsb_baselines.runs.earlier_defaults import LEARNERS, earlier_defaults
from qsb_baselines.runs.job import Settings, Table, is_users
from qsb_pettingzoo import tasks
from qsb_pettingzoo.settings.values import plain, plain_keys, spelled, typed
from qsb_pettingzoo.support.refusals import BadValueError

_OPTION_KEYS = "vec", "learning_rate", "restarts", "pad", "imitate"


def has_checksum(notes: Table) -> bool:
    """Whether a file with these notes was written with a checksum."""
    return int(notes["format"]) > 1 or "checksum" in notes


def config_file(table: Mapping[str, Any], names: Collection[str] = ()) -> Table:
    """A config file or a sweep file, for learners whose options have these names."""
    table = _with_options(plain_keys(table), names)
    if {"boxes", "spaces", "seed"} <= table.keys():  # Only a run's own file spells these out.
        _drop_idle_probability(table)
    if isinstance(table.get("grid"), Mapping):
        table["grid"] = _with_options(plain_keys(table["grid"]), names)
    for part in (table, table.get("grid")):
        if isinstance(part, dict) and "algo" in part:
            part["algo"] = _each(_renamed, part["algo"])
    return table


def settings(table: Table) -> Table:
    """The settings in any file of a run."""
    algo = "codebook" if table["algo"] == "dial" else table["algo"]
    table = table | {"algo": algo}
    _drop_idle_probability(table)
    names = table.get("options", ()) if is_users(algo) else LEARNERS.get(algo, {}).get("keys", ())
    return _with_options(table, names)


def result(stored: Table) -> Table:
    """The contents of result.json."""
    if stored["format"] > 2:
        return stored
    asked = stored["settings"]
    if stored["format"] == 2:  # There, the five keys were only copies.
        asked = {key: value for key, value in asked.items() if key not in _OPTION_KEYS}
    asked = settings(asked)
    algo = asked["algo"]
    options = dict(asked.get("options", {}))
    if "prior" in options and (not asked["boxes"] or "imitate" in options):
        options["prior"] = "none"
    lacking = dict.fromkeys(["prior", "label", "games_consumed", "games_counted", "source_hash"])
    lacking |= {"untrained": None, "version": 1, "options": options, "coupling": "unstated"}
    lacking |= {"checksums": {"metrics": None, "weights": None}, "checksum": None}
    steps = asked.get("steps") if is_users(algo) else stored["steps"]
    declared: Table = LEARNERS.get(algo, {}).get("declared", {})
    return lacking | stored | declared | {"algo": algo, "settings": asked, "planned_steps": steps}


def notes(stored: Table, config: Settings) -> Table:
    """The notes of a weights file or a checkpoint, beside this config.toml."""
    if stored["format"] > 2:
        return stored
    asked = settings(stored["settings"]) if "settings" in stored else config.table()
    stored = {"version": 1, "checksum": None} | stored | {"settings": asked}
    if "metrics" not in stored:
        return stored
    options, steps = earlier_defaults(Settings.from_table(asked), stored["version"])
    curve = [{"games": None} | point for point in stored["metrics"]]
    return stored | {"options": options, "planned_steps": steps, "metrics": curve}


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


def _drop_idle_probability(table: Table) -> None:
    if table.get("fleet"):  # Beside a fleet it was stored, and played no part.
        table.pop("enemy_probability", None)


def _renamed(algo: Any) -> Any:
    if not (isinstance(algo, str) and plain(algo) == "dial"):
        return algo
    warnings.warn("'dial' in a file is read as 'codebook'; the DIAL method is 'dru'", stacklevel=1)
    return "codebook"


def _each(convert: Any, value: Any) -> Any:
    """Convert a value, or each of a grid's."""
    return list(map(convert, value)) if isinstance(value, list) else convert(value)
