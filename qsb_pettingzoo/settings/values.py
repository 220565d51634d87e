"""Give typed-in values the types of a dataclass's fields. pydantic judges each reading."""

import contextlib
import dataclasses
import enum
import functools
import re
import types
import typing
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

import numpy as np
import pydantic

from qsb_pettingzoo.support.checks import BadValueError, is_list, one_of, unknown

_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_hints: Any = functools.cache(functools.partial(typing.get_type_hints, include_extras=True))
_ANY_CLASS = pydantic.ConfigDict(arbitrary_types_allowed=True)
_validator = functools.cache(functools.partial(pydantic.TypeAdapter, config=_ANY_CLASS))
_WANTED = {
    "int_type": "an integer",
    "float_type": "a number such as 0.25",
    "bool_type": "true or false",
    "string_type": "text in quotes",
}


class _Ambiguous(float):
    """Written like 5.000, which could be five or five thousand, so it is no integer."""

    def __repr__(self) -> str:
        return f"{self:.3f}"


def read_float(text: str) -> float:
    """Read a number, and remember if its point could be a thousands separator."""
    return _Ambiguous(text) if re.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}", text) else float(text)


@functools.lru_cache(1024)
def plain(word: str) -> str:
    """A word in lower case, with underscores for hyphens and spaces."""
    return re.sub(r"[-\s]+", "_", word.strip().lower())


def plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """The table with `plain` keys; ValueError if two of them become the same."""
    return respelled(table, {plain(str(key)) for key in table})


def spelled(key: Any, names: Collection[str]) -> str:
    """The name that a key stands for: itself if it is one, or else the only one that is like it."""
    alike = [name for name in names if plain(name) == plain(str(key))]
    return alike[0] if len(alike) == 1 else str(key)


def respelled(table: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """The table with its keys `spelled` as these names; ValueError if two become the same."""
    renamed: dict[str, Any] = {}
    for key, value in table.items():
        if (name := spelled(key, names)) in renamed:
            raise BadValueError(f"{name} is given twice, the second time as {key!r}")
        renamed[name] = value
    return renamed


def field_types(settings: type) -> dict[str, Any]:
    """The type of each field of a dataclass, with its constraints."""
    hints = _hints(settings)
    return {field.name: hints[field.name] for field in dataclasses.fields(settings)}


def typed_values(
    table: Mapping[str, Any], settings: type, prefix: str = "", kind: str = "key"
) -> dict[str, Any]:
    """Check a table's keys against the fields of `settings`, and convert to the fields' types."""
    hints = field_types(settings)
    values = {}
    for key, value in respelled(table, hints).items():
        if key not in hints:
            raise BadValueError(unknown(kind, prefix + key, [prefix + name for name in hints]))
        values[key] = typed(prefix + key, value, hints[key])
    return values


def typed(name: str, value: Any, kind: Any) -> Any:
    """Return the first reading of `value` that is of that type; else raise ValueError."""
    if isinstance(value, np.generic):
        value = value.item()
    bare = _bare(kind)
    if value is not None and takes_list(kind):
        value = _items(name, value, bare)
    elif value is not None and dataclasses.is_dataclass(bare):
        return _table(name, value, bare)
    elif isinstance(value, str) and isinstance(bare, enum.EnumType):
        member = spelled(value, bare.__members__)
        one_of(name, member, bare.__members__)
        return bare[member]
    faults = []
    for reading in _readings(value):
        try:
            return _validator(kind).validate_python(reading, strict=True)
        except pydantic.ValidationError as error:
            faults.append(error.errors()[0])
    # A reading of the right type says more than one of the wrong type.
    fault = min(faults, key=lambda fault: fault["type"] in _WANTED)
    wanted = _WANTED.get(fault["type"]) or re.sub(r"^\w+ should (be )?", "", fault["msg"])
    raise BadValueError(f"{name} must be {wanted}, got {value!r}")


def takes_list(kind: Any) -> bool:
    """Whether the type is a list, a tuple or a sequence."""
    bare = _bare(kind)
    return (typing.get_origin(bare) or bare) in (list, tuple, Sequence)


def _items(name: str, value: Any, kind: Any) -> list[Any]:
    """The typed items of a sequence, of text such as "2,1", or of a single value."""
    kinds = typing.get_args(kind)
    if isinstance(value, str):
        items = [_literal(item) if Any in kinds or not kinds else item for item in value.split(",")]
    else:
        items = value if is_list(value) else [value]
    if not kinds:
        return list(items)
    if typing.get_origin(kind) is not tuple or kinds[-1] is ...:
        kinds = kinds[:1] * len(items)
    if len(items) != len(kinds):
        raise BadValueError(f"{name} must have {len(kinds)} items, got {value!r}")
    return [typed(f"each of {name}", *pair) for pair in zip(items, kinds, strict=True)]


def _bare(kind: Any) -> Any:
    """The type without its annotations and without `| None`."""
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    others = [argument for argument in arguments if argument is not type(None)]
    if origin is typing.Annotated or (origin in (Union, types.UnionType) and len(others) == 1):
        return _bare(others[0])
    return kind


def _table(name: str, value: Any, kind: Any) -> Any:
    if isinstance(value, kind):
        return value
    if not isinstance(value, Mapping):
        raise BadValueError(f"{name} must be a table, such as [{name}], got {value!r}")
    values = typed_values(value, kind, f"{name}.")
    for field in dataclasses.fields(kind):
        if field.default is dataclasses.MISSING and field.name not in values:
            raise BadValueError(f"{name}.{field.name} is missing")
    return kind(**values)


def _literal(text: str) -> Any:
    """The number or the truth value that text spells, or else the text."""
    for number in (int, read_float):
        with contextlib.suppress(ValueError):
            return number(text)
    return _WORDS.get(plain(text), text.strip())


def _readings(value: Any) -> Iterator[Any]:
    if isinstance(value, str):
        text = value.strip()
        yield from (text, plain(text), Path(text))
        value = _literal(text)
    if isinstance(value, _Ambiguous):
        yield float(value)
    else:
        yield value
        if isinstance(value, float) and value.is_integer():
            yield int(value)
        if is_list(value):
            yield from (list(value), tuple(value))
        if isinstance(value, Mapping):
            yield dict(value)
