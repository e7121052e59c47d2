"""Python's values as those of a stage's options."""

from __future__ import annotations

import datetime
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

import numpy as np

from ._arrays import numbers_in
from ._errors import InputError, UsageError, bare, is_instance, suggestion
from ._kind import Kind, Row, default_of
from ._paths import absolute, expanded
from ._typing import Array

# Numbers or texts, by the option's name in the library.
Settings = dict[str, Union[Array, list[Any]]]


def _choice(name: str, option: Row, value: object) -> int:
    choices: dict[str, int] = option["choices"]
    is_flag = isinstance(value, (bool, np.bool_))
    word = ("On" if value else "Off") if is_flag else str(value)
    if isinstance(value, numbers.Integral) and not is_flag and value in choices.values():
        return int(value)
    matches = [word] if word in choices else [c for c in choices if bare(c) == bare(word)]
    if len(matches) != 1:
        listed = ", ".join(map(repr, choices))
        message = f"`{name}` is {value!r}. Choose one of {listed}. {suggestion(word, choices)}"
        raise InputError(message.strip())
    return choices[matches[0]]


def _numbers(kind: Kind, name: str, option: Row, value: object) -> Array:
    values = numbers_in(f"`{name}`", value, option["unit"])
    count, columns = len(option["default"]), option["columns"]
    if option["kind"] == "number" and values.size != count:
        remedy = f"Give it {count}."
        if f"{name}_array" in kind.options:
            remedy += f" Values that vary belong in the input, as the array '{option['name']}'."
        raise InputError(f"`{name}` has {values.size} value(s). {remedy}")
    if columns and values.ndim > 1 and values.shape[-1] != len(columns):
        raise InputError(f"`{name}` has the shape {values.shape}. A row has: {', '.join(columns)}.")
    return values.ravel()


def _text(name: str, value: Any) -> str:
    if is_instance(value, "astropy.time", "Time"):
        return str(value.utc.isot)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, (str, numbers.Integral)):
        return str(value)
    if isinstance(value, (list, tuple, range)) or (type(value) is np.ndarray and value.ndim == 1):
        return " ".join(_text(name, word) for word in value)
    raise UsageError(f"`{name}` takes a text, not {value!r:.60}.")


def _names(name: str, value: object, is_list: bool) -> list[str]:
    if is_list and isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    is_many = is_list and isinstance(value, Iterable) and not isinstance(value, str)
    names = list(value) if is_many and isinstance(value, Iterable) else [value]
    if not all(isinstance(each, str) for each in names):
        remedy = "" if is_list else " Put the array into the input, and give its name."
        raise UsageError(f"`{name}` takes a name, not {type(names[0]).__name__}.{remedy}")
    return list(map(str, names))


def _setting(kind: Kind, name: str, option: Row, value: Any) -> Array | list[Any]:
    sort = option["kind"]
    if sort == "number" and type(value) in (int, float) and len(option["default"]) == 1:
        return [float(value)]
    if sort in ("number", "numbers"):
        return _numbers(kind, name, option, value)
    if sort == "choice":
        return [_choice(name, option, value)]
    if sort == "switch":
        if not isinstance(value, (numbers.Integral, np.bool_)) or value not in (0, 1):
            raise UsageError(f"`{name}` is {value!r:.60}. Give True or False.")
        return [int(value)]
    if sort == "files":
        return expanded(value)
    if sort == "file":
        if not isinstance(value, (str, os.PathLike)):
            raise UsageError(f"`{name}` takes one path, not {value!r:.60}.")
        return [absolute(value) if value else ""]
    return [_text(name, value)] if sort == "text" else _names(name, value, sort == "texts")


def _can_be_none(option: Row) -> bool:
    """Whether None is the value "None", as in the manual, and not the default."""
    if option["kind"] == "text":
        return " None " in option["help"]
    return "None" in option["choices"] or (option["kind"] == "array" and not option["or_auto"])


def by_name(kind: Kind, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    function, positional = f"{kind.function}()", kind.positional
    if len(arguments) > len(positional):
        first = f"only {' and '.join(positional)}" if positional else "nothing"
        raise UsageError(f"{function} takes {first} by position. Give options by their keywords.")
    known = {*kind.inputs, *kind.options, "progress", *["time"] * kind.takes_time}
    for name in keywords:
        if name not in known:
            hint = suggestion(name, known, f"help(sonde.{kind.function}) lists them.")
            raise UsageError(f"{function} has no keyword '{name}'. {hint}")
        if name in positional[: len(arguments)]:
            raise UsageError(f"{function} got `{name}` both by position and by keyword.")
    named = {**dict(zip(positional, arguments)), **keywords}
    for name in kind.required:
        if named.get(name) is None:
            row = kind.inputs.get(name) or kind.options[name]
            raise UsageError(f"{function} needs `{name}`. {kind.reworded(row['help'])}")
    return named


def settings_of(kind: Kind, keywords: dict[str, Any]) -> Settings:
    settings: Settings = {}
    for name, value in keywords.items():
        if not (option := kind.options.get(name)):
            continue
        if value is None:
            value = "None" if _can_be_none(option) else default_of(option)
        settings[option["name"]] = _setting(kind, name, option, value)
    return settings
