"""The facts that travel with data."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, MutableMapping
from ctypes import c_char_p
from typing import Any

import numpy as np

from ._arrays import factor_to, filled, holds_numbers, scaled, unwrapped
from ._errors import UsageError, suggestion
from ._library import IN_NOTES
from ._memory import Handle, arrays_of, check, decoded, encoded, lend_array, view_array
from ._stage import quick

FROZEN = "These data are frozen. Change their copy() instead."


@functools.cache
def _units_of_notes() -> dict[str, str]:
    texts = (c_char_p * 4)()
    found = itertools.takewhile(
        lambda number: quick.sonde_note_description(number, texts), itertools.count()
    )
    return {decoded(texts[0] or b""): decoded(texts[2] or b"") for _ in found}


def _value_of(note: int) -> Any:
    if quick.sonde_array_field(note, 0):
        numbers = view_array(note)
        return numbers.item() if numbers.size == 1 else numbers.copy()
    count = quick.sonde_array_components(note) * quick.sonde_array_tuples(note)
    texts = [decoded(quick.sonde_array_text(note, i)) for i in range(count)]
    return texts[0] if count == 1 else texts


def _checked(name: object, value: Any) -> Any:
    if not isinstance(name, str) or not name:
        raise UsageError(f"A note's name is a text, not {name!r}.")
    if type(value) in (str, float, int):
        return value
    array, unit = unwrapped(f"The note '{name}'", value)
    is_text = array.dtype.kind in "US" and (array.ndim or isinstance(value, (str, bytes)))
    if value is None or array.ndim > 2 or not (is_text or array.dtype.kind in "biuf"):
        raise UsageError(f"The note '{name}' must be a text or a number, or a list of them.")
    if unit is not None:
        array = scaled(array, factor_to(f"The note '{name}'", unit, _units_of_notes().get(name)))
    if not holds_numbers(array):
        return array.astype(str).tolist()
    return np.array(filled(array)) if array.ndim else array.item()


class Notes(MutableMapping[str, Any]):
    """Names with a number, a text, an array of numbers or a list of texts each.

    A FITS header has hundreds, so those of a result stay in the library until they are asked for.
    """

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self._own: dict[str, Any] = {}  # these hide the stored ones
        self._stored: Handle | None = None
        self._is_frozen = False
        if isinstance(values, Notes):
            self._own, self._stored = dict(values._own), values._stored
        elif values:
            self.update(values)

    @classmethod
    def of_result(cls, data: int) -> Notes:
        notes = cls()
        notes._stored = Handle()
        check(quick.sonde_data_add_notes(notes._stored.address, data))
        return notes

    @classmethod
    def among(cls, attributes: Mapping[Any, Any]) -> Notes:
        """Those of another package's attributes that can be notes."""
        notes = cls()
        for name, value in attributes.items():
            if not isinstance(value, Mapping):
                try:
                    notes[name] = value
                except (TypeError, ValueError):
                    continue
        return notes

    def frozen(self) -> Notes:
        notes = Notes()
        notes._stored, notes._is_frozen = Handle(), True
        self.add_to(notes._stored.address)
        return notes

    def add_to(self, data: int) -> None:
        for name, value in list(self._own.items()):
            note = lend_array(name, np.atleast_1d(value), 1)
            check(quick.sonde_data_add_array(data, 0, IN_NOTES, note))
        if self._stored:
            check(quick.sonde_data_add_notes(data, self._stored.address))

    def _find(self, name: object) -> int | None:
        if not self._stored or not isinstance(name, str):
            return None
        found: int | None = quick.sonde_data_find(self._stored.address, 0, IN_NOTES, encoded(name))
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._own or bool(self._find(name))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __getitem__(self, name: str) -> Any:
        if name in self._own:
            return self._own[name]
        note = self._find(name)
        if not note:
            raise KeyError(f"There is no note {name!r}. {suggestion(name, self)}".strip())
        value = _value_of(note)
        if isinstance(value, (list, np.ndarray)) and not self._is_frozen:
            self._own[name] = value  # so that a change in place counts
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        if self._is_frozen:
            raise UsageError(FROZEN)
        self._own[name] = _checked(name, value)

    def __delitem__(self, name: str) -> None:
        if self._is_frozen:
            raise UsageError(FROZEN)
        if self._find(name):
            self._own, self._stored = dict(self), None
        del self._own[name]

    def _names(self) -> list[str]:
        stored = arrays_of(self._stored.address, IN_NOTES) if self._stored else ()
        return list({**dict(stored), **self._own})

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __reduce__(self) -> tuple[Any, ...]:
        return Notes, (dict(Notes(self)),)

    def __repr__(self) -> str:
        with np.printoptions(threshold=8):
            shown = {name: " ".join(repr(value).split()) for name, value in Notes(self).items()}
        lines = (
            f"\n  {name}: {text[:90]}{'...' * (len(text) > 90)}" for name, text in shown.items()
        )
        return f"<{len(shown)} notes{''.join(lines)}>"
