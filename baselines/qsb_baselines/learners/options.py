"""What every learner's options have in common."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter

from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.values import typed_values

Count = Annotated[int, Field(ge=1, le=2**62)]
Rate = Annotated[float, Field(gt=0, le=10)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
LogStd = Annotated[float, Field(ge=-10, le=10)]

# A `Tuned` option may be given as None, which leaves its value to the game. A learner fills in
# those values before it reads any option, so mypy is told the type without None.
T = TypeVar("T")
if TYPE_CHECKING:
    Tuned = Annotated[T, "never None once it is filled in"]
else:
    Tuned = T | None
BY_GAME: Any = None  # the default of a `Tuned` option


@dataclass(frozen=True, kw_only=True)
class Options:
    """A learner's options. Each has a docstring, which is its help."""

    __pydantic_config__: ClassVar = ConfigDict(use_attribute_docstrings=True)

    @classmethod
    def typed(cls, given: Mapping[str, Any], learner: str) -> dict[str, Any]:
        """Check given options against these names and types; ValueError says what is wrong."""
        with errors_named(learner):
            return typed_values(given, cls, kind="option")

    @classmethod
    def described(cls) -> list[dict[str, Any]]:
        """Each option's name, default and meaning."""
        meanings = {
            name: " ".join(schema["description"].split())
            for part in reversed(cls.__mro__[:-1])  # pydantic reads only a class's own docstrings
            if part.__module__.startswith("qsb_baselines")  # a user's options have none
            for name, schema in TypeAdapter(part).json_schema()["properties"].items()
            if "description" in schema
        }
        return [
            {
                "name": option.name,
                "default": _default(option),
                "meaning": meanings.get(option.name, ""),
            }
            for option in dataclasses.fields(cls)
        ]

    def filled_from(self, tuned: Self) -> Self:
        """A copy in which each option that is None has its value from `tuned`."""
        unset = [name for name, value in vars(self).items() if value is None]
        return dataclasses.replace(self, **{name: getattr(tuned, name) for name in unset})

    def ignoring(self, *names: str) -> Self:
        """A copy with these options back at their defaults.

        It is for options that have no effect, so that runs which differ only in them count as one.
        """
        return dataclasses.replace(self, **{name: getattr(type(self), name) for name in names})


def _default(option: "dataclasses.Field[Any]") -> Any:
    if option.default_factory is not dataclasses.MISSING:
        return option.default_factory()
    return "(required)" if option.default is dataclasses.MISSING else option.default
