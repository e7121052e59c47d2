"""What a stage may ask about a mesh's cells: the mesh callbacks of sonde_host."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference, vtkDoubleArray, vtkIdList
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes
from vtkmodules.vtkFiltersCore import vtkCellCenters

from ._vtk_data import held, memory_at


def _cell_lists(mesh: Any, first: int, count: int) -> tuple[Any, Any, Any]:
    """Offsets, points and types."""
    types = list(map(mesh.GetCellType, range(first, first + count)))
    if mesh.IsA("vtkUnstructuredGrid"):
        offsets = vtk_to_numpy(mesh.GetCells().GetOffsetsArray())[first : first + count + 1]
        points = vtk_to_numpy(mesh.GetCells().GetConnectivityArray())[offsets[0] : offsets[-1]]
        return offsets - offsets[0], points, types
    ids, starts, all_points = vtkIdList(), [0], []
    for cell in range(first, first + count):
        mesh.GetCellPoints(cell, ids)
        all_points += [ids.GetId(i) for i in range(ids.GetNumberOfIds())]
        starts.append(len(all_points))
    return starts, all_points, types


def _segments(line: Any) -> list[tuple[float, ...]]:
    points = [line.GetPoints().GetPoint(i) for i in range(line.GetNumberOfPoints())]
    return [start + end for start, end in zip(points, points[1:])]


def _polygons(cell: Any) -> Iterator[list[tuple[float, ...]]]:
    if cell.GetCellDimension() == 2:
        yield [row for i in range(cell.GetNumberOfEdges()) for row in _segments(cell.GetEdge(i))]
    for i in range(cell.GetNumberOfFaces() if cell.GetCellDimension() == 3 else 0):
        yield from _polygons(cell.GetFace(i))


class Meshes:
    def __init__(self) -> None:
        self._answer: Any = None  # what the stage reads after a callback has returned

    def cells(self, mesh: int, first: int, count: int, cells: Any) -> bool:
        lists = _cell_lists(held[mesh], first, count)
        self._answer = list(map(np.ascontiguousarray, lists, (np.int64, np.int64, np.uint8)))
        cells[0].offsets, cells[0].points, cells[0].types = (a.ctypes.data for a in self._answer)
        return True

    def cell_centres(self, mesh: int, centres: int) -> bool:
        found = vtkDoubleArray()
        found.SetNumberOfComponents(3)
        found.SetNumberOfTuples(held[mesh].GetNumberOfCells())
        vtkCellCenters.ComputeCellCenters(held[mesh], found)
        memory_at(centres, found.GetNumberOfValues(), "float64")[:] = vtk_to_numpy(found).ravel()
        return True

    def interpolate(self, mesh: int, number: int, position: Any, weights: Any) -> bool:
        cell = held[mesh].GetCell(number)
        if cell.GetCellDimension() < 2:
            return False
        shares, squared_gap = [0.0] * cell.GetNumberOfPoints(), reference(0.0)
        inside = cell.EvaluatePosition(
            position[:3], [0.0] * 3, reference(0), [0.0] * 3, squared_gap, shares
        )
        for i, share in enumerate(shares):
            weights[i] = share
        is_off = cell.GetCellDimension() == 2 and squared_gap > 1e-6 * cell.GetLength2()
        return inside == 1 and not is_off

    def outlines(self, mesh: int, rows: Any, count: Any) -> bool:
        ghosts, outlines = held[mesh].GetCellGhostArray(), [list[tuple[float, ...]]()]
        for number in range(held[mesh].GetNumberOfCells()):
            if ghosts is None or not ghosts.GetValue(number) & vtkDataSetAttributes.DUPLICATECELL:
                cell = held[mesh].GetCell(number)
                outlines[0] += _segments(cell) if cell.GetCellDimension() == 1 else []
                outlines += _polygons(cell)
        self._answer = np.array(
            [(i, *row) for i, edges in enumerate(outlines) for row in edges], float
        )
        rows[0], count[0] = self._answer.ctypes.data, len(self._answer)
        return True
