"""Data from a user's own arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import astropy_unit, numbers_in, readable, unit_text, unwrapped
from ._data import Data
from ._errors import InputError, UsageError, is_instance
from ._grid import IDENTITY, Grid
from ._typing import Array, Arrays, Number


def _named(arrays: object) -> dict[str, Any]:
    named = dict(arrays) if isinstance(arrays, Mapping) else {"Image": arrays}
    if any(is_instance(values, "sunpy.map", "GenericMap") for values in named.values()):
        raise UsageError("A sunpy map has its own grid. Pass it as it is, or to sonde.as_data().")
    # A list becomes an array once, and keeps the unit of its items.
    for name, values in named.items():
        if isinstance(values, (list, tuple)):
            array, unit = unwrapped(f"'{name}'", values)
            named[name] = array if unit is None else array << unit
    return named


def _coordinate_unit(*given: object) -> tuple[str | None, dict[str, Any]]:
    """That of the first Quantity, and the notes that record it."""
    units = (unwrapped("A coordinate", values)[1] for values in given if values is not None)
    unit = next((unit for unit in units if unit is not None), None)
    if unit is None:
        return None, {}
    notes: dict[str, Any] = {"CoordinateUnit": unit_text(unit)}
    if unit.is_equivalent(astropy_unit("cm")):
        notes["LengthScale"] = unit.to("cm")
    elif not unit.is_equivalent(astropy_unit("deg")):
        raise InputError(f"The coordinates are in {unit}. Give lengths, angles or plain numbers.")
    return unit_text(unit), notes


def _data(
    grid: Grid,
    arrays: dict[str, Any],
    recorded: dict[str, Any],
    notes: Mapping[str, Any] | None,
    time: Number | None,
    on_cells: bool | None = None,
) -> Data:
    data = Data(grid, notes=notes)
    data.notes.update(recorded)
    if time is not None:
        data.time = numbers_in("`time`", time, "s").item()
        if unwrapped("`time`", time)[1] is not None:
            data.notes["TimeScale"] = 1.0
    for name, values in arrays.items():
        data.add(name, values, on_cells)
    return data


def _triple(name: str, values: object, unit: str | None, rest: float) -> tuple[float, ...]:
    numbers = numbers_in(name, values, unit)
    if numbers.ndim > 1 or not 1 <= numbers.size <= 3 or not np.all(np.isfinite(numbers)):
        raise InputError(
            f"{name} is {values}. Give a finite number, or one for each of x, y and z."
        )
    return (numbers.item(),) * 3 if numbers.ndim == 0 else (*numbers.tolist(), rest, rest)[:3]


def _is_picture(name: str, values: Any) -> bool:
    """Indexed [y, x, colour] or [y, x, I and Q], as against a volume that is a few samples thin."""
    shape = np.shape(values)
    is_likely = name in ("Image", "IQ") or getattr(values, "dtype", None) == np.uint8
    return is_likely and len(shape) == 3 and 2 <= shape[2] <= 4 and min(shape[:2]) >= 16


def _lattice_shape(arrays: dict[str, Any]) -> tuple[int, ...]:
    """That of the array with the fewest axes, beside which others may have components."""
    shapes: list[tuple[int, ...]] = [
        np.shape(values)[: 2 if _is_picture(name, values) else None]
        for name, values in arrays.items()
        if np.shape(values)
    ]
    if not shapes:
        raise InputError("Nothing gives the image a size. Give it an array, or `shape`.")
    return min(shapes, key=len)[:3]


def image(
    arrays: Arrays | ArrayLike | None = None,
    spacing: ArrayLike = 1.0,
    origin: ArrayLike = 0.0,
    *,
    direction: ArrayLike | None = None,
    shape: tuple[int, ...] | None = None,
    cells: bool = False,
    notes: Mapping[str, Any] | None = None,
    time: Number | None = None,
) -> Data:
    """An evenly spaced image or volume. The arrays are not copied.

    Parameters
    ----------
    arrays : dict of arrays
        Each is indexed [x], [y, x], [z, y, x] or [z, y, x, component]. A number holds everywhere.
        One array in place of the dict gets the name "Image". That, "IQ" and any array of uint8 may
        also be [y, x, component], with 2 to 4 components and at least 16 x 16 pixels.
    spacing, origin : float, or one for each of x, y and z
        The distance between samples, and the place of the first. Quantities record their unit.
    direction : 3 x 3 matrix, optional
        Its columns are the image's axes in the world.
    shape : (z, y, x) or (y, x), optional
        For an image without arrays, or one whose arrays are all indexed [y, x, component].
    cells : bool
        The samples are those of cells, as in a finite-volume code, and `origin` is a corner.
    notes : dict, optional
        Such as {"Wavelength": wavelengths}.
    time : float, optional
        Of this frame.
    """
    named = {} if arrays is None else _named(arrays)
    samples = _lattice_shape(named) if shape is None else tuple(map(int, shape))
    if len(samples) > 3 or min(samples, default=0) < 1:
        raise InputError(
            f"An image cannot have the shape {samples}. Give 1 to 3 axes with samples."
        )
    unit, recorded = _coordinate_unit(spacing, origin)
    steps, first = _triple("`spacing`", spacing, unit, 1.0), _triple("`origin`", origin, unit, 0.0)
    if 0.0 in steps:
        raise InputError(f"`spacing` is {steps}. Give each axis a step other than 0.")
    axes = IDENTITY if direction is None else numbers_in("`direction`", direction, "1").tolist()
    if direction is not None and (np.shape(axes) != (3, 3) or not abs(np.linalg.det(axes)) > 0):
        raise InputError("`direction` needs 3 x 3 numbers, whose columns are the image's axes.")
    size = (1, 1, *(count + (cells and count > 1) for count in samples))[-3:]
    grid = Grid("image", size, first, steps, tuple(map(tuple, axes)))
    return _data(grid, named, recorded, notes, time, bool(cells))


def _coordinates(name: str, values: object, unit: str | None) -> Array:
    array, own = unwrapped(name, values)
    is_plain = own is None and array.dtype.kind in "iuf"
    return readable(array) if is_plain else numbers_in(name, values, unit)


def rectilinear(
    arrays: Arrays | ArrayLike,
    x: ArrayLike,
    y: ArrayLike = 0.0,
    z: ArrayLike = 0.0,
    *,
    notes: Mapping[str, Any] | None = None,
    time: Number | None = None,
) -> Data:
    """A grid with any spacing along each axis. `arrays`, `notes` and `time` are as for `image`.

    `x`, `y` and `z` are the samples' coordinates; or, with one more value each, the cells' walls.
    """
    unit, recorded = _coordinate_unit(x, y, z)
    given = {"`x`": x, "`y`": y, "`z`": z}
    axes = tuple(np.atleast_1d(_coordinates(name, axis, unit)) for name, axis in given.items())
    if any(axis.ndim != 1 or not axis.size for axis in axes):
        raise InputError("`x`, `y` and `z` each need a list of coordinates along their own axis.")
    grid = Grid("rectilinear", tuple(map(len, axes[::-1])), stored_coordinates=axes)
    return _data(grid, _named(arrays), recorded, notes, time)


def points(
    positions: ArrayLike,
    arrays: Arrays | None = None,
    *,
    notes: Mapping[str, Any] | None = None,
    time: Number | None = None,
) -> Data:
    """A cloud, such as spins or scatterers.

    `positions` has a row of x, y and z for each point, and each of the `arrays` a value or a row.
    """
    unit, recorded = _coordinate_unit(positions)
    rows = np.atleast_2d(_coordinates("`positions`", positions, unit))
    if rows.ndim != 2 or rows.shape[1] != 3 or not len(rows):
        raise InputError(f"`positions` has the shape {rows.shape}. Give a row of x, y and z each.")
    grid = Grid("points", (len(rows),), stored_coordinates=(rows,))
    return _data(grid, _named(arrays or {}), recorded, notes, time)


def table(columns: Arrays, *, notes: Mapping[str, Any] | None = None) -> Data:
    """A table, such as a waveform or k-space. A column has one or more values for each row."""
    named = _named(columns)
    rows = max((shape[0] for shape in map(np.shape, named.values()) if shape), default=1)
    return _data(Grid("table", (rows,)), named, {}, notes, None)
