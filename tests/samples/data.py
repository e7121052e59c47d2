"""Test inputs as numpy arrays, and their VTK form."""

from dataclasses import dataclass, field, replace

import numpy as np
from vtkmodules.util.numpy_support import get_vtk_array_type, numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkSOADataArrayTemplate, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkRectilinearGrid, vtkTable


def to_array(name, values, separated=False):
    values = np.atleast_1d(values)
    if values.dtype.kind == "U":
        array = vtkStringArray()
        for text in values:
            array.InsertNextValue(str(text))
    elif separated:
        packed = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
        array = vtkSOADataArrayTemplate[values.dtype.name]()
        array.DeepCopy(packed)
    else:
        kind = get_vtk_array_type(values.dtype)
        array = numpy_to_vtk(np.ascontiguousarray(values), deep=True, array_type=kind)
    array.SetName(name)
    return array


def from_arrays(arrays):
    found = {}
    for i in range(arrays.GetNumberOfArrays()):
        array = arrays.GetAbstractArray(i)
        if not array.IsNumeric():
            values = np.array([array.GetValue(n) for n in range(array.GetNumberOfValues())])
        elif array.GetNumberOfTuples() == 0:
            values = np.empty(0)
        else:
            values = vtk_to_numpy(array).copy()
        found[array.GetName()] = values
    return found


def add_arrays(target, arrays, separated=False):
    for name, values in arrays.items():
        target.AddArray(to_array(name, values, separated))


@dataclass
class Table:
    columns: dict
    fields: dict = field(default_factory=dict)

    def to_vtk(self):
        table = vtkTable()
        add_arrays(table.GetRowData(), self.columns)
        add_arrays(table.GetFieldData(), self.fields)
        return table


@dataclass
class Data:
    """An image or, with `nodes`, a rectilinear grid. Arrays are indexed [z, y, x, component]."""

    arrays: dict
    spacing: tuple = (1.0, 1.0, 1.0)
    origin: tuple = (0.0, 0.0, 0.0)  # of the point with index 0
    start: tuple = (0, 0, 0)  # the extent's first index
    direction: np.ndarray = field(default_factory=lambda: np.eye(3))
    fields: dict = field(default_factory=dict)
    cells: bool = False  # an axis with one sample stays flat, unless `thick` names it
    thick: tuple = ()
    nodes: tuple = None
    separated: bool = False  # components apart instead of interleaved

    def but(self, **changes):
        return replace(self, **changes)

    def mapped(self, function):
        return self.but(arrays={name: function(values) for name, values in self.arrays.items()})

    @property
    def size(self):
        return next(iter(self.arrays.values())).shape[2::-1]

    def has_cells_along(self, axis):
        if self.nodes is not None:
            return self.cells and len(self.nodes[axis]) > 1
        return self.cells and (self.size[axis] > 1 or axis in self.thick)

    @property
    def extent(self):
        return [
            index
            for axis, (first, size) in enumerate(zip(self.start, self.size))
            for index in (first, first + size - 1 + self.has_cells_along(axis))
        ]

    def started_at(self, start):
        """The same samples in the same places, with another extent."""
        shift = np.subtract(self.start, start) * self.spacing
        return self.but(start=tuple(start), origin=tuple(self.origin + self.direction @ shift))

    def as_cells(self):
        """The same samples in the same places, as the centres of cells."""
        shift = -0.5 * np.multiply(self.spacing, np.greater(self.size, 1))
        return self.but(cells=True, origin=tuple(self.origin + self.direction @ shift))

    def as_rectilinear(self):
        ranges = zip(self.origin, self.spacing, self.extent[::2], self.extent[1::2])
        return self.but(nodes=tuple(o + s * np.arange(a, b + 1) for o, s, a, b in ranges))

    def window(self, first, end):
        part = self.mapped(lambda a: a[tuple(map(slice, first[::-1], end[::-1]))])
        thick = tuple(axis for axis in range(3) if self.has_cells_along(axis))
        nodes = self.nodes and tuple(
            self.nodes[axis][first[axis] : end[axis] + (axis in thick)] for axis in range(3)
        )
        return part.but(start=tuple(np.add(self.start, first).tolist()), thick=thick, nodes=nodes)

    def to_vtk(self):
        if self.nodes is None:
            grid = vtkImageData()
            grid.SetOrigin(*self.origin)
            grid.SetSpacing(*self.spacing)
            grid.SetDirectionMatrix(*np.ravel(self.direction))
        else:
            grid = vtkRectilinearGrid()
            for axis, nodes in zip("XYZ", self.nodes):
                getattr(grid, f"Set{axis}Coordinates")(to_array(axis, nodes))
        grid.SetExtent(self.extent)
        flat = {name: a.reshape(-1, *a.shape[3:]) for name, a in self.arrays.items()}
        add_arrays(grid.GetCellData() if self.cells else grid.GetPointData(), flat, self.separated)
        add_arrays(grid.GetFieldData(), self.fields)
        return grid
