"""Any learner, from its name or its function, and its options."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qsb_baselines.learners import BUILT_IN, built_in
from qsb_baselines.learners.base import Learner
from qsb_baselines.learners.users import Function, imported, learner_of
from qsb_baselines.runs.spellings import is_users, learner_name
from qsb_pettingzoo.settings.values import plain, respelled
from qsb_pettingzoo.support.checks import unknown
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError

_NOT_DIAL = (
    "'dial' is the old name of 'codebook', a search for codewords that knows the game's payoffs; "
    "it is not the DIAL of Foerster et al."
)


def find_learner(algo: str | Function, beside: Sequence[Path] = ()) -> type[Learner]:
    """A built-in learner, a user's function, or "module:function" from here or from `beside`."""
    if not isinstance(algo, str):
        return learner_of(algo)
    name = learner_name(algo)
    if is_users(name):
        return learner_of(imported(name, [Path(), *beside]), name)
    if name not in BUILT_IN:
        raise BadValueError(unknown("learner", algo, [*BUILT_IN, "my_module:my_learner"]))
    if plain(algo) == "dial":
        warnings.warn(_NOT_DIAL, stacklevel=3)
    return built_in(name)


def declarations(learner: type[Learner]) -> dict[str, Any]:
    """What a learner states about itself for the tables, which has no effect on its results."""
    return {key: getattr(learner, key) for key in ("learns_from", "prior", "label", "coupling")}


def option_names(learner: type[Learner]) -> list[str]:
    """The names of a learner's options."""
    return [field.name for field in dataclasses.fields(learner.Options)]


def named_options(learner: type[Learner], given: Any) -> dict[str, Any]:
    """A caller's dict of options, or None, with each name spelled as the learner spells it."""
    if not isinstance(given, Mapping | None):
        raise BadTypeError(f"options must be a dict by name, got {given!r}")
    return respelled(given or {}, option_names(learner))


def checked_options(learner: type[Learner], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given options with the learner's types, less any None that is the default anyway."""
    given = named_options(learner, given)
    if "vec" not in option_names(learner):  # Every learner accepts --vec.
        given.pop("vec", None)
    options = learner.Options.typed(given, learner.name)
    for field in dataclasses.fields(learner.Options):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in options:
            raise BadValueError(
                f"{learner.name} needs the option {field.name}, which has no default"
            )
    unset = learner.Options(**{name: value for name, value in options.items() if value is not None})
    return {
        name: value
        for name, value in options.items()
        if value is not None or getattr(unset, name) is not None
    }
