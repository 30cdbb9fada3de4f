"""Reads a TOML file into dataclasses. A wrong, unknown or missing key is an error that names it."""

from __future__ import annotations

import tomllib
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from .errors import UsageError

T = TypeVar("T")
_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    Path: "a path in quotes",
}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def read_settings(path: Path, kind: type[T]) -> T:
    """Paths are relative to the file. A dataclass may raise UsageError from __post_init__."""
    table = read_toml(path)
    try:
        return from_table(kind, table, path.parent)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def from_table(kind: Any, table: dict[str, Any], folder: Path, prefix: str = "") -> Any:
    hints = get_type_hints(kind)
    for key in table.keys() - hints.keys():
        guess = get_close_matches(key, hints, 1)
        raise UsageError(
            f"unknown key {prefix}{key}; "
            + (f"did you mean {guess[0]}?" if guess else f"the keys here are {', '.join(hints)}")
        )
    for field in fields(kind):
        if field.name not in table and field.default is MISSING and field.default_factory is MISSING:
            raise UsageError(f"{prefix}{field.name} is missing")
    return kind(**{key: _convert(hints[key], value, folder, prefix + key) for key, value in table.items()})


def _convert(kind: Any, value: Any, folder: Path, key: str) -> Any:
    origin, options = get_origin(kind), [option for option in get_args(kind) if option is not NoneType]
    if origin in (UnionType, Union):
        return _convert(next((option for option in options if option is type(value)), options[0]), value, folder, key)
    if origin is Literal:
        if value not in options:
            raise UsageError(f"{key} must be one of {', '.join(map(repr, options))}, not {value!r}")
        return value
    if origin is list:
        if not isinstance(value, list):
            raise UsageError(f"{key} must be a list in [brackets], not {value!r}")
        return [_convert(options[0], item, folder, key) for item in value]
    if is_dataclass(kind) or origin is dict:
        if not isinstance(value, dict):
            raise UsageError(f"{key} must be a table, under the heading [{key}]")
        if origin is not dict:
            return from_table(kind, value, folder, f"{key}.")
        return {name: _convert(options[1], item, folder, f"{key}.{name}") for name, item in value.items()}
    if kind is Any:
        return value
    if type(value) not in {float: (int, float), Path: (str,)}.get(kind, (kind,)):
        raise UsageError(f"{key} must be {_KINDS[kind]}")  # not the value, which may be a password
    return folder / Path(value).expanduser() if kind is Path else value
