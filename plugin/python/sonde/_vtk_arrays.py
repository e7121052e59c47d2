"""VTK's arrays as the library's, and memory that the library fills and VTK then owns."""

from __future__ import annotations

import itertools
import mmap
import sys
from ctypes import CDLL, c_char_p, c_int, c_size_t, c_void_p, memmove
from typing import Any

import numpy as np
from vtkmodules import vtkCommonCore as core

from ._library import DTYPES, Field, Release, lib

# VTK's type for each sonde_type.
VTK_TYPES = (
    *(core.VTK_FLOAT, core.VTK_DOUBLE, core.VTK_SIGNED_CHAR, core.VTK_UNSIGNED_CHAR),
    *(core.VTK_SHORT, core.VTK_UNSIGNED_SHORT, core.VTK_INT, core.VTK_UNSIGNED_INT),
    *(core.VTK_LONG_LONG, core.VTK_UNSIGNED_LONG_LONG),
)
_ITEM_BYTES = [np.dtype(name).itemsize for name in DTYPES]
# The sonde_type for each of VTK's. The size of some depends on the system, and bits become bytes.
_TYPES = {vtk_type: kind for kind, vtk_type in enumerate(VTK_TYPES)} | {
    vtk_type: DTYPES.index(f"{sign}int{8 * core.vtkAbstractArray.GetDataTypeSize(vtk_type)}")
    for sign, vtk_types in (
        ("", (core.VTK_CHAR, core.VTK_LONG, core.VTK_ID_TYPE)),
        ("u", (core.VTK_UNSIGNED_LONG,)),
    )
    for vtk_type in vtk_types
}
_TYPES[core.VTK_BIT] = DTYPES.index("uint8")
_INTERLEAVED = core.vtkDoubleArray().GetArrayType()
_SEPARATED = core.vtkSOADataArrayTemplate["float64"]().GetArrayType()
_IS_OLDER_VTK = (core.VTK_MAJOR_VERSION, core.VTK_MINOR_VERSION) < (9, 7)

_libc = CDLL("ucrtbase" if sys.platform == "win32" else None)
_libc.malloc.restype, _libc.malloc.argtypes = c_void_p, (c_size_t,)
_libc.free.restype, _libc.free.argtypes = None, (c_void_p,)
_HUGE_PAGE = 2 << 20

# What the library refers to, by the number that it was given as the owner: a VTK object, and
# whatever else has to live as long.
held: dict[int, tuple[Any, ...]] = {}
release = Release(held.pop)
_owners = itertools.count(1)


def hold(*things: object) -> int:
    owner = next(_owners)
    held[owner] = things
    return owner


def encoded(text: str | bytes | None) -> bytes:
    """VTK's texts are UTF-8 in every locale. It gives those that are not as bytes."""
    return text if isinstance(text, bytes) else (text or "").encode()


def address_of(pointer: str | None) -> int:
    """VTK gives a pointer as a text such as _00005605aecb26a0_p_void."""
    return int(pointer.split("_", 2)[1], 16) if pointer else 0


def view(address: int | None, kind: int, components: int, tuples: int) -> Any:
    """A VTK array on that memory."""
    array = core.vtkDataArray.CreateDataArray(VTK_TYPES[kind])
    array.SetNumberOfComponents(components)
    if address:
        array.SetVoidArray(f"_{address:016x}_p_void", tuples * components, 1)
    return array


def allocate(kind: int, components: int, tuples: int) -> tuple[Any, int]:
    """A new array and its address."""
    size = tuples * components * _ITEM_BYTES[kind]
    # If VTK's allocation fails, it ends the process, so the size is tried first. VTK cannot be
    # given that block: its free() may be another allocator's, as under glibc's malloc checks.
    trial = _libc.malloc(max(size, 1))
    if not trial:
        raise MemoryError
    _libc.free(trial)
    array = view(None, kind, components, 0)
    array.SetNumberOfTuples(max(tuples, 1))
    address = address_of(array.GetVoidPointer(0))
    if not tuples:
        array.Reset()  # which keeps the block
    if size >= 2 * _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):  # fewer faults as it is filled
        first_page = c_void_p(address - address % mmap.PAGESIZE)
        _libc.madvise(first_page, c_size_t(size), c_int(mmap.MADV_HUGEPAGE))
    return array, address


def copy_of_memory(source: int, kind: int, components: int, tuples: int) -> Any:
    array, address = allocate(kind, components, tuples)
    memmove(address, source, tuples * components * _ITEM_BYTES[kind])
    return array


def may_move(array: Any) -> bool:
    """Before VTK 9.7, separated components turn interleaved once anyone asks for their pointer."""
    return bool(_IS_OLDER_VTK and array.GetArrayType() == _SEPARATED)


def _ignore(*_event: object) -> None:
    pass


def _find_samples(array: Any, kind: int, components: int) -> tuple[Any, list[int], int]:
    """What keeps the samples alive, where each component starts, and their stride."""
    layout, stride, storage = array.GetArrayType(), components, array
    if layout == _INTERLEAVED:
        first = address_of(array.GetVoidPointer(0))
    elif layout == _SEPARATED and hasattr(array, "GetComponentArrayPointer"):
        observer = array.AddObserver("ErrorEvent", _ignore)  # only an error tells that it has moved
        starts = [address_of(array.GetComponentArrayPointer(i)) for i in range(components)]
        array.RemoveObserver(observer)
        if starts[0]:
            return storage, starts, 1
        first = address_of(array.GetVoidPointer(0))
    elif hasattr(array, "GetBufferSource") and array.GetBufferSource() is not None:
        storage, stride = np.asarray(array.GetBufferSource()), array.GetStride()
        first = storage.ctypes.data + array.GetOffset() * _ITEM_BYTES[kind]
    else:
        tuples = array.GetNumberOfTuples()
        if array.GetArrayTypeAsString() == "VTK_CONSTANT_ARRAY":
            tuples, stride = min(tuples, 1), 0
        storage, first = allocate(kind, components, tuples)
        if tuples:
            array.GetTuples(0, tuples - 1, storage)
    return storage, [first + i * _ITEM_BYTES[kind] for i in range(components)], stride


def lend_numbers(array: Any) -> Any:
    """Samples that lie in memory are viewed there. Those that VTK computes are copied."""
    kind, components = _TYPES[array.GetDataType()], array.GetNumberOfComponents()
    storage, starts, stride = _find_samples(array, kind, components)
    size, strides = (array.GetNumberOfTuples(), 1, 1), (stride, 0, 0)
    fields = (Field * components)(*[(start, kind, size, strides) for start in starts])
    name = encoded(array.GetName())
    return lib.sonde_array_borrow(name, components, fields, hold(array, storage), release)


def copy_texts(array: Any) -> Any:
    texts = [encoded(array.GetVariantValue(i).ToString()) for i in range(array.GetNumberOfValues())]
    return lib.sonde_array_copy_texts(
        encoded(array.GetName()),
        array.GetNumberOfComponents(),
        array.GetNumberOfTuples(),
        (c_char_p * len(texts))(*texts),
    )
