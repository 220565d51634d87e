"""What every built-in learner's options have in common."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from qsb_pettingzoo import GameConfig

Count = Annotated[int, Field(ge=1, le=2**62)]
BatchSize = Annotated[Count, Field(ge=2)]
Rate = Annotated[float, Field(gt=0, le=10)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Power = Annotated[float, Field(ge=-4, le=4)]
LogStd = Annotated[float, Field(ge=-10, le=10)]

Values = dict[str, Any]  # It holds some options by name.

OWN_WEIGHTS = "own/"  # In a weights file, the arrays that a function yielded have this prefix.

_RULES = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())


class Options(BaseModel):
    """A learner's options. Each has a docstring, which is its help.

    An option without a default here gets one that suits the game, from its learner.
    """

    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")

    stages: Count = 10
    """The number of points on the learning curve, each with a checkpoint."""

    def reset(self, *names: str) -> None:
        """Put options that have no effect back at their defaults, so that they make no new run."""
        for name in names:
            setattr(self, name, type(self).model_fields[name].default)


def defaults(
    learner: type, config: GameConfig, given: Values, facts: Values, budget: str | None = None
) -> Values:
    """What defaults.toml sets for a learner on this game, or else what it changes at a budget."""
    track = {1: "classical", 2: "dialogue"}.get(len(config.speeches), "interactive")
    known = facts | {
        "track": "qubits" if config.qubits else "boxes" if config.boxes else track,
        "general": given.get("bob") == "plain" and not config.shared,
        "teacher": bool(given.get("imitate")),
        "bits": config.actions == "bits",
        "hard": bool(config.qubits) and not config.born.closed_form,
        "tiny": config.cells <= 4,
        "large": config.cells > 64,
    }
    names = [vars(base).get("name") for base in reversed(learner.__mro__)]
    rules = [rule for name in filter(None, names) for rule in _RULES.get(name, ())]
    rules = [rule for rule in rules if rule.get("if", {}).get("budget") == budget]
    return applied(rules, given | known | {"budget": budget})


def applied(rules: list[Values], known: Values) -> Values:
    """What some rules set, each if its conditions hold of what is known or has been set."""
    values: Values = {}
    for rule in rules:
        if rule.get("if", {}).items() <= (values | known).items():
            values |= rule
    values.pop("if", None)
    return values
