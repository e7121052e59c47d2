"""Keeps Extract Subset from ending the process on several ranks.

It does for the Python plugin what plugin/paraview/sondeSubsets.h describes: the filter gets wider
copies of the arrays that it cannot send, and an image's pieces with an overlap that leaves no gaps.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import paraview.modules.vtkPVVTKExtensionsFiltersGeneral  # noqa: F401 (for the filter's methods)
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import (
    VTK_DOUBLE,
    VTK_FLOAT,
    VTK_ID_TYPE,
    VTK_INT,
    vtkCommand,
    vtkDataArray,
    vtkDoubleArray,
)
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkParallelCore import vtkMultiProcessController

from ._paraview_session import Search

SENDABLE = (VTK_FLOAT, VTK_DOUBLE, VTK_INT, VTK_ID_TYPE)
OVERLAP_TAG = 27183
GUARDED = vtkCommand.UserEvent + 27184  # an event that is observed only as a mark
# A row for each axis, with the first and the last index.
Box = Any


def _arrays(data: Any) -> list[Any]:
    points = data.GetPointData()
    return [points.GetArray(i) for i in range(points.GetNumberOfArrays())]


def _convert(data: Any, array: Any, kind: int) -> None:
    """The copy takes the array's place, and so its role as the active scalars."""
    copy = vtkDataArray.CreateDataArray(kind)
    copy.DeepCopy(array)
    data.GetPointData().AddArray(copy)


def _shared(box: Box, other: Box) -> Box:
    return np.stack([np.maximum(box, other)[:, 0], np.minimum(box, other)[:, 1]], 1)


def _is_empty(box: Box) -> bool:
    return bool((box[:, 0] > box[:, 1]).any())


def _extended(box: Box, region: Box, rates: Any) -> Box:
    """Up to the next of the samples that are kept."""
    if _is_empty(_shared(box, region)):
        return box
    next_sample = np.minimum(box[:, 1] + (region[:, 0] - box[:, 1]) % rates, region[:, 1])
    return np.stack([box[:, 0], np.maximum(box[:, 1], next_sample)], 1)


def _view(array: Any, box: Box, part: Box) -> Any:
    """The values in `part`, of an array that fills `box`."""
    values = vtk_to_numpy(array).reshape(*np.diff(box)[::-1, 0] + 1, -1)
    return values[tuple(slice(first, last + 1) for first, last in (part - box[:, :1])[::-1])]


def _array_like(model: Any, box: Box) -> Any:
    array = vtkDataArray.CreateDataArray(model.GetDataType())
    array.SetName(model.GetName())
    array.SetNumberOfComponents(model.GetNumberOfComponents())
    array.CopyComponentNames(model)
    array.SetNumberOfTuples(int(np.prod(np.diff(box) + 1)))
    return array


def _pieces_of_all(image: Any, ranks: Any) -> list[Box]:
    """None unless all pieces have named point data alone, and alike."""
    arrays, gathered = _arrays(image), vtkDoubleArray()
    is_plain = not image.GetCellData().GetNumberOfArrays() and all(
        array is not None and array.GetName() for array in arrays
    )
    own = np.array([*image.GetExtent(), len(arrays) if is_plain else -1], float)
    ranks.AllGather(numpy_to_vtk(own), gathered)
    rows = vtk_to_numpy(gathered).astype(int).reshape(-1, 7)
    boxes = list(rows[:, :6].reshape(-1, 3, 2))
    counts = {count for box, count in zip(boxes, rows[:, 6]) if not _is_empty(box)}
    return boxes if len(counts) == 1 and -1 not in counts else []


def _extend_to_next_samples(image: Any, region: Box, rates: Any) -> None:
    """Collective."""
    ranks = vtkMultiProcessController.GetGlobalController()
    pieces, rank = _pieces_of_all(image, ranks), ranks.GetLocalProcessId()
    if not pieces or _is_empty(pieces[rank]):
        return
    wanted = [_extended(piece, region, rates) for piece in pieces]
    own, others = pieces[rank], range(len(pieces))
    # All ranks go through the pairs in one order, so none waits for another in a circle.
    pairs = sorted({*itertools.product([rank], others), *itertools.product(others, [rank])})
    for array in _arrays(image):
        larger = _array_like(array, wanted[rank])
        _view(larger, wanted[rank], own)[:] = _view(array, own, own)
        for taker, giver in pairs:
            part = _shared(wanted[taker], pieces[giver])
            if _is_empty(part) or (_shared(part, pieces[taker]) == part).all():
                continue
            message = _array_like(array, part)
            if giver == rank:
                _view(message, part, part)[:] = _view(array, own, part)
                ranks.Send(message, taker, OVERLAP_TAG)
            else:
                ranks.Receive(message, giver, OVERLAP_TAG)
                _view(larger, wanted[rank], part)[:] = _view(message, part, part)
        image.GetPointData().AddArray(larger)
    image.SetExtent(wanted[rank].ravel().tolist())


class _StandIn:
    """Other filters share the input, so a copy stands in for it during each run."""

    _input: Any = None

    def enter(self, subset: Any, _event: str) -> None:
        connection, rates = subset.GetInputInformation(), np.maximum(subset.GetSampleRate(), 1)
        self._input = vtkDataSet.GetData(connection) if rates.max() > 1 else None
        if self._input is None:
            return
        copy = self._input.NewInstance()
        copy.ShallowCopy(self._input)
        for array in _arrays(copy):
            if array is not None and array.GetName() and array.GetDataType() not in SENDABLE:
                _convert(copy, array, VTK_INT if array.GetDataTypeSize() < 4 else VTK_ID_TYPE)
        if copy.IsA("vtkImageData"):
            region = np.reshape(subset.GetVOI(), (3, 2))
            whole = np.reshape(connection.Get(Pipeline.WHOLE_EXTENT()) or region, (3, 2))
            _extend_to_next_samples(copy, np.clip(region, whole[:, :1], whole[:, 1:]), rates)
        connection.Set(vtkDataObject.DATA_OBJECT(), copy)

    def leave(self, subset: Any, _event: str) -> None:
        if self._input is None:
            return
        output = vtkDataSet.GetData(subset.GetOutputInformation(0))
        for array in _arrays(output) if output is not None else []:
            name = array is not None and array.GetName()
            model = self._input.GetPointData().GetArray(name) if name else None
            if model is not None and model.GetDataType() != array.GetDataType():
                _convert(output, array, model.GetDataType())
        subset.GetInputInformation().Set(vtkDataObject.DATA_OBJECT(), self._input)
        self._input = None


class SubsetGuard(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """The object of a subproxy of Extract Subset, which learns each rate just after the filter."""

    def __init__(self) -> None:
        super().__init__(nInputPorts=0)
        self._is_needed = True

    def SetSampleRate(self, rate: int) -> None:
        ranks = vtkMultiProcessController.GetGlobalController().GetNumberOfProcesses()
        if rate <= 1 or ranks == 1 or not self._is_needed:
            return
        subset = Search("ExtractGrid").find(
            lambda subset: max(subset.GetSampleRate()) > 1 and not subset.HasObserver(GUARDED)
        )
        stand_in, self._is_needed = _StandIn(), False
        subset.AddObserver(vtkCommand.StartEvent, stand_in.enter)
        subset.AddObserver(vtkCommand.EndEvent, stand_in.leave)
        subset.AddObserver(GUARDED, stand_in.leave)
