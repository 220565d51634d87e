"""What every learner's options have in common."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field, TypeAdapter

from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.values import typed_values

Count = Annotated[int, Field(ge=1, le=2**62)]
Rate = Annotated[float, Field(gt=0, le=10)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class Options:
    """A learner's options. Give each a docstring; a default of None leaves it to `filled`."""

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

    def idle(self, unused: bool, *names: str) -> Any:
        """A copy with these options at their defaults if `unused`, so as to name no run."""
        defaults = {name: getattr(type(self), name) for name in names}
        return dataclasses.replace(self, **defaults) if unused else self

    def filled(self, **defaults: Any) -> Any:
        """A copy in which these values replace None. It is untyped, as None is then gone."""
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)


def _default(option: "dataclasses.Field[Any]") -> Any:
    if option.default_factory is not dataclasses.MISSING:
        return option.default_factory()
    return "(required)" if option.default is dataclasses.MISSING else option.default
