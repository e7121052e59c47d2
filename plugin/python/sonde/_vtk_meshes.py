"""What a stage may ask about a mesh's cells: the mesh callbacks of sonde_host."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference, vtkIdList
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkGenericCell
from vtkmodules.vtkFiltersCore import vtkCellCenters

from ._library import DTYPES
from ._vtk_arrays import held, view


def _points_of_cells(mesh: Any, first: int, count: int) -> tuple[list[int], list[int]]:
    """Offsets and points, for a mesh that keeps no such lists."""
    ids, offsets, points = vtkIdList(), [0], list[int]()
    for cell in range(first, first + count):
        mesh.GetCellPoints(cell, ids)
        points += map(ids.GetId, range(ids.GetNumberOfIds()))
        offsets.append(len(points))
    return offsets, points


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
        self._lists: tuple[int, Any, Any] = (0, None, None)  # of the last unstructured grid
        self._cell: tuple[int, int, Any] = (0, 0, None)  # the last that was interpolated in

    def _stored_points_of_cells(self, owner: int, first: int, count: int) -> tuple[Any, Any]:
        if self._lists[0] != owner:  # VTK may have to compute all offsets to give any
            stored = held[owner][0].GetCells()
            lists = stored.GetOffsetsArray(), stored.GetConnectivityArray()
            self._lists = owner, vtk_to_numpy(lists[0]), vtk_to_numpy(lists[1])
        offsets = self._lists[1][first : first + count + 1]
        return offsets - offsets[0], self._lists[2][offsets[0] : offsets[-1]]

    def cells(self, owner: int, first: int, count: int, cells: Any) -> bool:
        mesh = held[owner][0]
        types = list(map(mesh.GetCellType, range(first, first + count)))
        if mesh.IsA("vtkUnstructuredGrid"):
            lists = *self._stored_points_of_cells(owner, first, count), types
        else:
            lists = *_points_of_cells(mesh, first, count), types
        self._answer = list(map(np.ascontiguousarray, lists, (np.int64, np.int64, np.uint8)))
        cells[0].offsets, cells[0].points, cells[0].types = (a.ctypes.data for a in self._answer)
        return True

    def cell_centres(self, owner: int, centres: int) -> bool:
        mesh = held[owner][0]
        found = view(centres, DTYPES.index("float64"), 3, mesh.GetNumberOfCells())
        vtkCellCenters.ComputeCellCenters(mesh, found)
        return True

    def interpolate(self, owner: int, number: int, position: Any, weights: Any) -> bool:
        if self._cell[:2] != (owner, number):
            self._cell = owner, number, self._cell[2] or vtkGenericCell()
            held[owner][0].GetCell(number, self._cell[2])
        cell = self._cell[2]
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

    def outlines(self, owner: int, rows: Any, count: Any) -> bool:
        mesh = held[owner][0]
        ghosts, outlines = mesh.GetCellGhostArray(), [list[tuple[float, ...]]()]
        for number in range(mesh.GetNumberOfCells()):
            if ghosts is None or not ghosts.GetValue(number) & vtkDataSetAttributes.DUPLICATECELL:
                cell = mesh.GetCell(number)
                outlines[0] += _segments(cell) if cell.GetCellDimension() == 1 else []
                outlines += _polygons(cell)
        self._answer = np.array(
            [(i, *row) for i, edges in enumerate(outlines) for row in edges], float
        )
        rows[0], count[0] = self._answer.ctypes.data, len(self._answer)
        return True
