"""One of libsonde's stages, and its options."""

from __future__ import annotations

import itertools
import json
import os
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_double
from typing import Any

from ._library import Numbers, Texts, lib


def stage_names() -> list[str]:
    names = itertools.takewhile(bool, map(lib.sonde_stage_name, itertools.count()))
    return sorted(name.decode() for name in names)


def doubles(values: Sequence[float]) -> Any:
    return (c_double * len(values))(*values)


class Stage:
    def __init__(self, name: str) -> None:
        self.handle = lib.sonde_stage_create(name.encode())
        if not self.handle:
            raise MemoryError(lib.sonde_stage_error(None).decode())
        # Not at the exit, where a program's own last function may still run the stage.
        weakref.finalize(self, lib.sonde_stage_destroy, self.handle).atexit = False

    def description(self) -> Any:
        return json.loads(lib.sonde_stage_description(self.handle))

    def error(self) -> str:
        return os.fsdecode(lib.sonde_stage_error(self.handle))

    def warnings(self) -> list[str]:
        texts = (lib.sonde_stage_warning(self.handle, number) for number in itertools.count())
        return [os.fsdecode(text) for text in itertools.takewhile(bool, texts)]

    def get(self, option: str) -> list[Any]:
        numbers, texts = Numbers(), Texts()
        count = lib.sonde_stage_numbers(self.handle, option.encode(), byref(numbers))
        if count >= 0:
            return [numbers[i] for i in range(count)]
        count = lib.sonde_stage_texts(self.handle, option.encode(), byref(texts))
        return [os.fsdecode(texts[i]) for i in range(count)]

    def set(self, option: str, values: Sequence[Any]) -> None:
        if any(map(_is_text, values)):
            texts = (c_char_p * len(values))(*map(_encoded, values))
            status = lib.sonde_stage_set_texts(self.handle, option.encode(), texts, len(texts))
        else:
            numbers = doubles(values)
            status = lib.sonde_stage_set_numbers(self.handle, option.encode(), numbers, len(values))
        self._check(status)

    def add(self, option: str, values: Sequence[Any]) -> None:
        name = option.encode()
        if not any(map(_is_text, values)):
            self._check(
                lib.sonde_stage_add_numbers(self.handle, name, doubles(values), len(values))
            )
            return
        for value in values:
            self._check(lib.sonde_stage_add_text(self.handle, name, _encoded(value)))

    def _check(self, status: int) -> None:
        if status:
            raise TypeError(self.error())


def _is_text(value: object) -> bool:
    return value is None or isinstance(value, (str, os.PathLike))


def _encoded(text: str | os.PathLike[str] | None) -> bytes:
    return os.fsencode(text or "")
