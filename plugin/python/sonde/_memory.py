"""NumPy's arrays as the library's, and the library's as NumPy's, without copying samples."""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Iterator
from ctypes import c_char_p, c_int, c_void_p, sizeof
from typing import Any

import numpy as np

from ._arrays import filled, holds_numbers, readable
from ._errors import OutOfMemoryError
from ._library import DTYPES, Field, Release
from ._stage import quick
from ._typing import Array

_TYPE_TEXTS = [np.dtype(name).str for name in DTYPES]
# Each type's sonde_type, the bytes of that, and how many of them make a number.
_TYPES = {np.dtype(name): (i, np.dtype(name).itemsize, 1) for i, name in enumerate(DTYPES)}
_TYPES |= {np.dtype(f"c{2 * item}"): (*_TYPES[np.dtype(f"f{item}")][:2], 2) for item in (4, 8)}

# Fields go in as bytes, since ctypes takes several times as long to fill them.
_pack_address = struct.Struct("P").pack
_borrow = quick["sonde_array_borrow"]
_borrow.restype, _borrow.argtypes = c_void_p, (c_char_p, c_int, c_char_p, c_void_p, Release)

# The arrays that the library refers to, by the number that it was given as their owner. The
# callback runs no Python code, so no signal's handler can raise inside it.
_lent: dict[int, Array] = {}
_release = Release(_lent.pop)
_owners = itertools.count(1)


def check(status: int) -> None:
    if status:
        raise OutOfMemoryError("Memory ran out. Free some, or give less data.")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


class Handle:
    """A reference to a sonde_data, which is empty at first."""

    _release = quick.sonde_data_release  # the module's names are gone when Python shuts down

    def __init__(self, address: int | None = None) -> None:
        self.address: int = address or quick.sonde_data_create()
        check(not self.address)

    def __del__(self) -> None:
        self._release(self.address)

    def give(self) -> int:
        """Hands the reference over to the library."""
        address, self.address = self.address, 0
        return address


@functools.lru_cache(maxsize=256)
def _layout(
    dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...], axes: int
) -> tuple[list[int], bytes]:
    """Each component's offset in bytes, and what follows the address in its sonde_field."""
    kind, item, parts = _TYPES[dtype]
    components = range(shape[axes] if len(shape) > axes else 1)
    offsets = [number * strides[-1] + part * item for number in components for part in range(parts)]
    size = (*shape[axes - 1 :: -1], 1, 1)[:3]
    # NumPy's stride along an axis of one sample is arbitrary, and would hide that a field is dense.
    steps, dense = [], len(offsets)
    for axis, count in enumerate(size):
        steps.append(strides[axes - 1 - axis] // item if count > 1 else dense)
        dense = steps[-1] * count
    return offsets, bytes(Field(None, kind, size, tuple(steps)))[sizeof(c_void_p) :]


def lend_array(name: str, array: Array, axes: int) -> Any:
    """`array` has that many axes of samples, and then perhaps one of components."""
    if array.dtype not in _TYPES or type(array) is not np.ndarray or not array.flags.aligned:
        if not holds_numbers(array):
            words = filled(array).astype(str).ravel().tolist()
            texts = (c_char_p * array.size)(*map(encoded, words))
            components = array.shape[axes] if array.ndim > axes else 1
            return quick.sonde_array_copy_texts(encoded(name), components, len(array), texts)
        array = readable(array)
    offsets, rest = _layout(array.dtype, array.shape, array.strides, axes)
    first = array.ctypes.data
    fields = [_pack_address(first + offset) + rest for offset in offsets]
    owner = next(_owners)
    _lent[owner] = array
    return _borrow(encoded(name), len(fields), b"".join(fields), owner, _release)


class _Samples:
    """The base of a NumPy array, which keeps one of the library's alive."""

    __slots__ = ("__array_interface__", "_array")
    _release = quick.sonde_array_release

    def __init__(self, array: int, shape: tuple[int, ...]) -> None:
        self._array = quick.sonde_array_retain(array)
        field = quick.sonde_array_field(array, 0)[0]
        self.__array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": _TYPE_TEXTS[field.type],
            "data": (field.data, False),
        }

    def __del__(self) -> None:
        self._release(self._array)


def view_array(array: int, shape: tuple[int, ...] | None = None) -> Array:
    """The packed tuples of a result or a note, in `shape` or else in rows."""
    components = quick.sonde_array_components(array)
    shape = shape or (quick.sonde_array_tuples(array),)
    return np.asarray(_Samples(array, (*shape, components) if components > 1 else shape))


def arrays_of(data: int, place: int) -> Iterator[tuple[str, int]]:
    """Those of the first block, each with its name."""
    for number in itertools.count():
        array = quick.sonde_data_array(data, 0, place, number)
        if not array:
            return
        yield decoded(quick.sonde_array_name(array)), array
