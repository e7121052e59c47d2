"""Whatever users pass to a stage, as data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _pyvista, _sunpy, _tables, _xarray
from ._builders import image
from ._call import Feed
from ._data import Data
from ._errors import InputError, UsageError, is_instance
from ._formats import stages_for
from ._kind import Kind
from ._paths import is_path
from ._reading import read, table_file
from ._series import Series, series_of
from ._typing import Input


def _is_list_of_frames(thing: object) -> bool:
    """As against nested lists of numbers."""
    if not isinstance(thing, (list, tuple)) or not thing:
        return False
    return not isinstance(thing[0], (list, tuple, int, float, complex, np.generic))


def _from_array(values: Any, name: str | None) -> Data:
    if not hasattr(values, "__array__") and not isinstance(values, (list, tuple)):
        raise UsageError(f"A {type(values).__name__} is no input. See help(sonde.as_data).")
    if name is None or (np.ndim(values) == 2 and np.shape(values)[1] == 3):
        raise UsageError(
            "A bare array does not say what it holds here. Make an input of it with sonde.image(), "
            "sonde.points() or sonde.table()."
        )
    return image({name: values})


def _converted(thing: Any, takes: str, array_name: str | None) -> Data | Series[Data]:
    """`takes` is the port's kind, and `array_name` what a bare array stands for."""
    if isinstance(thing, Data) and thing.grid.kind == "table" and takes not in ("table", "any"):
        return _tables.as_points(thing)
    if isinstance(thing, (Data, Series)):
        return thing
    if isinstance(thing, Iterable) and not hasattr(thing, "__getitem__"):
        thing = list(thing)  # a generator, such as Path.glob()
    is_list = isinstance(thing, (list, tuple))
    if is_path(thing) or (is_list and all(map(is_path, thing))):
        is_text = takes == "table" and not is_list and not stages_for("Reader", thing)
        return _converted(table_file(thing) if is_text else read(thing), takes, array_name)
    if _sunpy.holds_maps(thing):
        return _sunpy.from_sunpy(thing)
    if _is_list_of_frames(thing):
        return series_of([_frame(each, takes, array_name) for each in thing])
    if _pyvista.is_vtk(thing):
        return _converted(_pyvista.from_vtk(thing), takes, array_name)
    if is_instance(thing, "xarray", "Dataset") or is_instance(thing, "xarray", "DataArray"):
        return _xarray.from_xarray(thing, takes == "table", array_name or "Image")
    if isinstance(thing, Mapping) and takes != "table" and not _tables.are_columns(thing, takes):
        return image(thing)
    if _tables.is_table(thing):
        table = _tables.from_columns(thing)
        is_cloud = takes != "table" and (takes != "any" or _tables.names_an_axis(table))
        return _tables.as_points(table) if is_cloud else table
    return _from_array(thing, array_name)


def _frame(thing: object, takes: str, array_name: str | None) -> Data:
    frame = _converted(thing, takes, array_name)
    if isinstance(frame, Series):
        raise UsageError("A series cannot be a frame of another. Join their steps: [*a, *b].")
    return frame


def as_data(thing: Input) -> Any:
    """What a stage makes of this input: `Data`, or a `Series`.

    An input is one of these:

    - `Data` or a `Series`
    - an array, or a dict of them: an image with the spacing 1
    - a pandas or astropy table, a dict of columns or a record array: a table, or points if it has
      the columns x, y and z
    - a sunpy map; a sequence, a list or a dict of them
    - a PyVista grid, mesh or table; an xarray Dataset or DataArray
    - a list of frames, each one of the above
    - what `sonde.read` takes
    """
    return _converted(thing, "any", "Image")


def series(frames: Iterable[Input], times: ArrayLike | None = None) -> Series[Data]:
    """A time series of your own frames, which are not copied.

    Parameters
    ----------
    frames : list of inputs, or an array whose first axis counts the frames
    times : rising numbers, optional
        By default the frames' own times or dates; if they have none, 0, 1, 2 and so on. A Quantity
        records that they are in seconds.
    """
    return series_of([_frame(frame, "data set", "Image") for frame in frames], times)


def _name_of_bare_array(kind: Kind, port: str) -> str | None:
    """What the stage's selector for that port looks for by default."""
    if kind.inputs[port]["takes"] in ("table", "points"):
        return None
    if port not in ("input", "next"):
        return str(kind.inputs[port]["name"]) if f"{port}_array" in kind.options else None
    selectors = (option["name"] for option in kind.options.values() if option["kind"] == "array")
    return next((name.removesuffix("Array") for name in selectors), None)


def feed_of(kind: Kind, port: str, thing: Any) -> Feed:
    takes = kind.inputs[port]["takes"]
    if thing is None:
        return None
    if _pyvista.is_vtk(thing) and thing.IsA("vtkCompositeDataSet"):
        extends = bool(kind.outputs) and kind.outputs[0]["gives"] == "like input"
        return _pyvista.blocks_of(thing, must_be_images=extends)
    try:
        data = _converted(thing, takes, _name_of_bare_array(kind, port))
    except UsageError as error:
        raise UsageError(f"`{port}`: {error}") from None
    if isinstance(data, Series):
        return data
    if takes == "table" and data.grid.kind != "table":
        raise InputError(f"`{port}` takes a table, not this: {data.grid}. Check the inputs' order.")
    return [data]
