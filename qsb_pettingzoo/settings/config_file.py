"""Read TOML as people save it, into a settings dataclass."""

import codecs
import dataclasses
import re
import tomllib
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Union

from qsb_pettingzoo.support.checks import unknown

_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_WANTED = {int: "an integer", float: "a number such as 0.25", bool: "true or false"}


def read_settings(path: Path, settings: type) -> dict[str, Any]:
    """Return the values that a file gives to fields of `settings`; errors name the file."""
    table = read_toml(path)
    if not table:
        raise ValueError(f"{path} sets nothing; is it empty by mistake?")
    try:
        return typed_values(table, settings)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a file in any common encoding and with any line ends."""
    data = path.read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    lines = re.split(r"\r\n?|\n", text.replace("\N{NO-BREAK SPACE}", " "))
    try:
        return tomllib.loads("\n".join([*lines, ""]))
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = f": {lines[int(at[1]) - 1].strip()[:80]!r}" if at else ""
        raise ValueError(f"{path} is not valid TOML: {error}{line}") from None


def plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """The table with its keys in lower case, and underscores for hyphens and spaces."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if (name := _plain(key)) in plain:
            raise ValueError(f"{name} is given twice, the second time as {key!r}")
        plain[name] = value
    return plain


def typed_values(table: Mapping[str, Any], settings: type, prefix: str = "") -> dict[str, Any]:
    """Check a table's keys against the fields of `settings`, and convert to the fields' types."""
    hints = typing.get_type_hints(settings)
    names = [field.name for field in dataclasses.fields(settings)]
    values = {}
    for key, value in plain_keys(table).items():
        if key not in names:
            raise ValueError(unknown("key", prefix + key, [prefix + name for name in names]))
        values[key] = _convert(prefix + key, value, hints[key])
    return values


def _convert(name: str, value: Any, kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (Union, types.UnionType):
        return _convert(name, value, next(arg for arg in arguments if arg is not type(None)))
    if origin is Literal:
        if not isinstance(value, str) or _plain(value) not in arguments:
            raise ValueError(f"{name} must be one of {', '.join(arguments)}, got {value!r}")
        return _plain(value)
    if origin is tuple:
        items = value.split(",") if isinstance(value, str) else value
        listed = items if isinstance(items, list) else [items]
        return tuple(_convert(f"each of {name}", item, arguments[0]) for item in listed)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _table(name, value, kind)
    return _scalar(name, value, kind)


def _table(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table, such as [{name}], got {value!r}")
    values = typed_values(value, kind, f"{name}.")
    for field in dataclasses.fields(kind):
        if field.default is dataclasses.MISSING and field.name not in values:
            raise ValueError(f"{name}.{field.name} is missing")
    return kind(**values)


def _scalar(name: str, value: Any, kind: type) -> Any:
    if kind in (str, Path) and isinstance(value, str):
        return kind(value.strip())
    read = _from_text(value.strip()) if isinstance(value, str) else value
    if kind is bool and type(read) is bool:
        return read
    # "5.000" could be five or five thousand, so it is no integer.
    ambiguous = isinstance(value, str) and re.search(r"\.\d{3}\s*$", value)
    if type(read) in (int, float) and (
        kind is float or (kind is int and read % 1 == 0 and not ambiguous)
    ):
        return kind(read)
    raise ValueError(f"{name} must be {_WANTED.get(kind, 'text in quotes')}, got {value!r}")


def _from_text(text: str) -> Any:
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def _plain(word: str) -> str:
    return re.sub(r"[-\s]+", "_", word.strip().lower())
