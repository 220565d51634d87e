"""Other spellings of learners and of their options, which stay valid for good."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from qsb_pettingzoo.settings.values import field_types, plain, respelled, typed_values
from qsb_pettingzoo.support.checks import unknown
from qsb_pettingzoo.support.refusals import BadValueError

RENAMED = {"dial": "codebook"}


@dataclass(frozen=True, kw_only=True)
class OptionKeys:
    """The options that have a key of their own, outside [options]."""

    vec: Literal["supersuit", "native"] | None = None
    learning_rate: float | None = None
    restarts: int | None = None
    pad: bool | None = None
    imitate: str | None = None


OPTION_KEYS = (*field_types(OptionKeys), "options")


def learner_name(algo: str) -> str:
    """A learner's one name, however it was typed. A user's "module:function" stays as it is."""
    return algo.strip() if is_users(algo) else RENAMED.get(plain(algo), plain(algo))


def is_users(algo: str) -> bool:
    """Whether a name stands for a user's learner, which is never imported just to read a run."""
    return ":" in algo


def short_name(algo: str) -> str:
    """A built-in learner's name, or the function of a user's."""
    return re.split(r"[:.]", algo)[-1]


def names_learner(key: str, algo: str) -> bool:
    """Whether [options.KEY] is that learner's table."""
    return plain(learner_name(key)) in (plain(algo), plain(short_name(algo)))


def option_tables(table: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Split [options] into the values for any learner, and the tables for one each."""
    options = table.get("options", {})
    if not isinstance(options, Mapping):
        raise BadValueError(f"options must be a table, such as [options], got {options!r}")
    own = {key: dict(value) for key, value in options.items() if isinstance(value, Mapping)}
    return {key: value for key, value in options.items() if key not in own}, own


def shared_options(
    algo: str, table: Mapping[str, Any], names: Collection[str] = ()
) -> dict[str, Any]:
    """The options that a table sets for any learner, under the `names` of this one's options."""
    keys = {key: table[key] for key in field_types(OptionKeys) if table.get(key) is not None}
    keys = respelled(typed_values(keys, OptionKeys), names)
    # Every learner accepts `pad = true`, but only reinforce has that prior.
    pad = None if "pad" in names else keys.pop("pad", None)
    if pad is False or (pad and algo == "reinforce"):
        keys["prior"] = "pad" if pad else "search"
    options = respelled(option_tables(table)[0], names)
    for name in keys.keys() & options.keys():
        if keys[name] != options[name]:
            raise BadValueError(f"{name} is given twice, as {keys[name]!r} and {options[name]!r}")
    return keys | options


def own_options(algo: str, table: Mapping[str, Any], names: Collection[str] = ()) -> dict[str, Any]:
    """The options under [options.NAME] for this learner, under the `names` of its options."""
    tables = option_tables(table)[1].items()
    return {
        key: value
        for name, own in tables
        if names_learner(name, algo)
        for key, value in respelled(own, names).items()
    }


def check_option_tables(table: Mapping[str, Any], algos: list[str]) -> None:
    """Refuse an [options.NAME] that is for none of these learners."""
    for name in option_tables(table)[1]:
        if not any(names_learner(name, algo) for algo in algos):
            raise BadValueError(f"[options.{name}]: {unknown('learner', name, algos)}")
