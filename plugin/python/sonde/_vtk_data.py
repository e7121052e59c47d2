"""VTK's data as a stage's inputs, and a stage's outputs as VTK's data, without copying samples."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterator
from ctypes import c_char, c_char_p, c_double, c_int64
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import get_vtk_array_type, numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import (
    VTK_BIT,
    VTK_ID_TYPE,
    vtkDataArray,
    vtkDoubleArray,
    vtkPoints,
    vtkStringArray,
)
from vtkmodules.vtkCommonDataModel import (
    VTK_POLY_LINE,
    VTK_POLY_VERTEX,
    VTK_QUAD,
    vtkCellArray,
    vtkDataObject,
    vtkDataSetAttributes,
)

from ._library import DTYPES, IN_NOTES, ON_CELLS, ON_POINTS, Field, Release, lib
from ._stage import doubles

ROLES = (
    vtkDataSetAttributes.SCALARS,
    vtkDataSetAttributes.VECTORS,
    vtkDataSetAttributes.TENSORS,
    vtkDataSetAttributes.NORMALS,
)

# What the library refers to, by the number that it was given as the owner.
held: dict[int, Any] = {}
release = Release(held.pop)
_owners = itertools.count(1)


def hold(thing: object) -> int:
    owner = next(_owners)
    held[owner] = thing
    return owner


def memory_at(address: int, count: int, dtype: str) -> Any:
    if count == 0:
        return np.empty(0, dtype)
    memory = (c_char * (count * np.dtype(dtype).itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype)


def _check(status: int) -> None:
    if status:
        raise MemoryError


def _leaves(data: Any) -> Iterator[tuple[Any, int]]:
    """The data sets that have points, each with its refinement level."""
    if data.IsA("vtkDataSet") and data.GetNumberOfPoints():
        yield data, 0
    if not data.IsA("vtkCompositeDataSet"):
        return
    leaf = data.NewIterator()
    leaf.InitTraversal()
    while not leaf.IsDoneWithTraversal():
        for block, _ in _leaves(leaf.GetCurrentDataObject()):
            yield block, leaf.GetCurrentLevel() if hasattr(leaf, "GetCurrentLevel") else 0
        leaf.GoToNextItem()


# ---- Inputs ----


def _lend_numbers(array: Any) -> Any:
    name, components = os.fsencode(array.GetName() or ""), array.GetNumberOfComponents()
    if array.GetDataType() == VTK_BIT or not array.HasStandardMemoryLayout():
        array, stored = vtkDoubleArray(), array
        array.DeepCopy(stored)
    values = vtk_to_numpy(array)
    kind, size = DTYPES.index(values.dtype.name), (array.GetNumberOfTuples(), 1, 1)
    starts = (values.ctypes.data + component * values.itemsize for component in range(components))
    fields = (Field * components)(*(Field(at, kind, size, (components, 0, 0)) for at in starts))
    return lib.sonde_array_borrow(name, components, fields, hold(array), release)


def _copy_texts(array: Any) -> Any:
    count = array.GetNumberOfValues()
    texts = (c_char_p * count)(
        *(os.fsencode(array.GetVariantValue(i).ToString()) for i in range(count))
    )
    name = os.fsencode(array.GetName() or "")
    return lib.sonde_array_copy_texts(
        name, array.GetNumberOfComponents(), array.GetNumberOfTuples(), texts
    )


def _lend_arrays(arrays: Any, data: int, place: int, with_texts: bool) -> None:
    block = lib.sonde_data_blocks(data) - 1
    for array in map(arrays.GetAbstractArray, range(arrays.GetNumberOfArrays())):
        if array.IsNumeric() or with_texts:
            lent = _lend_numbers(array) if array.IsNumeric() else _copy_texts(array)
            _check(lib.sonde_data_add_array(data, block, place, lent))
    for role, attribute in enumerate(ROLES if place != IN_NOTES else ()):
        active = arrays.GetAttribute(attribute)
        if active is not None:
            lib.sonde_data_set_role(data, block, place, role, os.fsencode(active.GetName() or ""))


def _lend_geometry(block: Any, data: int) -> None:
    if block.IsA("vtkPointSet"):
        cells = block.GetNumberOfCells()
        last = block.GetCellType(cells - 1) if cells else 0
        dimension = sum(last > kind for kind in (VTK_POLY_VERTEX, VTK_POLY_LINE, VTK_QUAD))
        points = _lend_numbers(block.GetPoints().GetData())
        _check(lib.sonde_data_add_points(data, points, cells, dimension))
        return
    first = (c_int64 * 3)(*block.GetExtent()[::2])
    if block.IsA("vtkRectilinearGrid"):
        axes = block.GetXCoordinates(), block.GetYCoordinates(), block.GetZCoordinates()
        _check(lib.sonde_data_add_rectilinear(data, first, *map(_lend_numbers, axes)))
        return
    direction = [block.GetDirectionMatrix().GetElement(*divmod(i, 3)) for i in range(9)]
    placing = map(doubles, (block.GetOrigin(), block.GetSpacing(), direction))
    _check(lib.sonde_data_add_image(data, first, (c_int64 * 3)(*block.GetDimensions()), *placing))


def _lend_block(block: Any, level: int, data: int) -> None:
    number = lib.sonde_data_blocks(data)
    _lend_geometry(block, data)
    # The pipeline writes its next time step into the same object.
    mesh = block.NewInstance()
    mesh.CopyStructure(block)
    if block.GetCellGhostArray() is not None:
        mesh.GetCellData().AddArray(block.GetCellGhostArray())
    _check(lib.sonde_data_set_mesh(data, number, hold(mesh), release))
    _check(lib.sonde_data_set_level(data, number, level))
    _lend_arrays(block.GetPointData(), data, ON_POINTS, with_texts=False)
    _lend_arrays(block.GetCellData(), data, ON_CELLS, with_texts=False)
    _lend_arrays(block.GetFieldData(), data, IN_NOTES, with_texts=True)


def lend(source: Any, table_file: tuple[str, str] | None = None) -> int:
    """New data, which hold references to the arrays, or else a table's path and separators."""
    data: int = lib.sonde_data_create()
    _check(not data)
    changes = [source.GetMTime(), source.GetUpdateTime()]
    try:
        _lend_arrays(source.GetFieldData(), data, IN_NOTES, with_texts=True)
        if table_file:
            _check(lib.sonde_data_add_table_file(data, *map(os.fsencode, table_file)))
        elif source.IsA("vtkTable"):
            _check(lib.sonde_data_add_table(data))
            _lend_arrays(source.GetRowData(), data, ON_POINTS, with_texts=True)
        for block, level in _leaves(source):
            _lend_block(block, level, data)
            changes.append(block.GetMTime())
    except BaseException:
        lib.sonde_data_release(data)
        raise
    if source.GetInformation().Has(vtkDataObject.DATA_TIME_STEP()):
        lib.sonde_data_set_time(data, source.GetInformation().Get(vtkDataObject.DATA_TIME_STEP()))
    lib.sonde_data_set_stamp(data, hash(tuple(changes)))
    return data


# ---- Outputs ----


def allocate(kind: int, components: int, tuples: int) -> tuple[int, int]:
    """A result's address and owner. VTK holds the memory, since copies of an array outlive it."""
    array = vtkDataArray.CreateDataArray(get_vtk_array_type(np.dtype(DTYPES[kind])))
    array.SetNumberOfComponents(components)
    _check(not array.SetNumberOfValues(max(tuples, 1) * components))
    address = vtk_to_numpy(array).ctypes.data
    array.SetNumberOfTuples(tuples)
    return address, hold(array)


def _arrays_of(data: int, block: int, place: int) -> Iterator[int]:
    arrays = (lib.sonde_data_array(data, block, place, number) for number in itertools.count())
    return itertools.takewhile(bool, arrays)


def _named(array: Any, model: int) -> Any:
    array.SetName(os.fsdecode(lib.sonde_array_name(model)))
    for component in range(lib.sonde_array_components(model)):
        if name := lib.sonde_array_component_name(model, component):
            array.SetComponentName(component, name.decode())
    return array


def _copy_of_note(note: int) -> Any:
    components, field = lib.sonde_array_components(note), lib.sonde_array_field(note, 0)
    count = components * lib.sonde_array_tuples(note)
    if field:
        values = memory_at(field[0].data, count, DTYPES[field[0].type])
        return numpy_to_vtk(values.reshape(-1, components), deep=True)
    texts = vtkStringArray()
    texts.SetNumberOfComponents(components)
    for i in range(count):
        texts.InsertNextValue(lib.sonde_array_text(note, i))
    return texts


def _take_arrays(
    result: int, block: int, place: int, arrays: Any, copies_input: bool = False
) -> None:
    """A result has no name until it is taken. With one, it is the input's own or has two names."""
    has_results = False
    for array in _arrays_of(result, block, place):
        values = held[lib.sonde_array_owner(array)]
        if copies_input and (values.GetName() or not lib.sonde_array_name(array)):
            continue
        if values.GetName():
            values, first = values.NewInstance(), values
            values.ShallowCopy(first)
        arrays.AddArray(_named(values, array))
        has_results = True
    for role, attribute in enumerate(ROLES if has_results else ()):
        active = lib.sonde_data_role(result, block, place, role)
        arrays.SetActiveAttribute(
            os.fsdecode(lib.sonde_array_name(active)) if active else -1, attribute
        )


def _extent(first: Any, size: Any) -> list[int]:
    return [end for start, count in zip(first, size) for end in (start, start + count - 1)]


def grid_of(result: int | None) -> list[list[Any]]:
    """An image's extent, origin, spacing and direction. Without an image the extent is empty."""
    first, size = (c_int64 * 3)(), (c_int64 * 3)()
    origin, spacing = (c_double * 3)(), doubles([1, 1, 1])
    direction = doubles([1, 0, 0, 0, 1, 0, 0, 0, 1])
    lib.sonde_data_image(result, 0, first, size, origin, spacing, direction)
    return [_extent(first, size), list(origin), list(spacing), list(direction)]


def _take_image(result: int, image: Any) -> None:
    extent, origin, spacing, direction = grid_of(result)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirectionMatrix(direction)
    image.SetExtent(extent)
    first, size = (c_int64 * 3)(), (c_int64 * 3)()
    if lib.sonde_data_piece(result, 0, first, size):
        image.GenerateGhostArray(_extent(first, size))
    _take_arrays(result, 0, ON_POINTS, image.GetPointData())


def _take_cloud(result: int, cloud: Any) -> None:
    points, vertices = vtkPoints(), vtkCellArray()
    points.SetData(held[lib.sonde_array_owner(lib.sonde_data_points(result, 0))])
    ids = np.arange(points.GetNumberOfPoints())
    vertices.SetData(1, numpy_to_vtk(ids, deep=True, array_type=VTK_ID_TYPE))
    cloud.SetPoints(points)
    cloud.SetVerts(vertices)
    _take_arrays(result, 0, ON_POINTS, cloud.GetPointData())


def _take_copy_of_input(result: int, source: Any, output: Any) -> None:
    output.ShallowCopy(source)
    if output.IsA("vtkCompositeDataSet"):
        # The copy shares the input's leaves, which must not get the new arrays.
        leaf = output.NewIterator()
        leaf.InitTraversal()
        while not leaf.IsDoneWithTraversal():
            copy = leaf.GetCurrentDataObject().NewInstance()
            copy.ShallowCopy(leaf.GetCurrentDataObject())
            output.SetDataSet(leaf, copy)
            leaf.GoToNextItem()
    for number, (block, _) in enumerate(_leaves(output)):
        _take_arrays(result, number, ON_POINTS, block.GetPointData(), copies_input=True)
        _take_arrays(result, number, ON_CELLS, block.GetCellData(), copies_input=True)


def take(result: int, source: Any, output: Any) -> None:
    """`source` is the first input, if the port may give a copy of it."""
    if output.IsA("vtkImageData"):
        _take_image(result, output)
    elif source is not None:
        _take_copy_of_input(result, source, output)
    elif output.IsA("vtkTable"):
        _take_arrays(result, 0, ON_POINTS, output.GetRowData())
    elif lib.sonde_data_blocks(result):
        _take_cloud(result, output)
    for note in _arrays_of(result, 0, IN_NOTES):
        output.GetFieldData().AddArray(_named(_copy_of_note(note), note))
    if not math.isnan(time := lib.sonde_data_time(result)):
        output.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), time)
