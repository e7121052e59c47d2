"""Tables and clouds as columns: dicts, record arrays, pandas, astropy and CSV."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import filled, holds_numbers, real_components, unit_text
from ._builders import points, table
from ._data import Data
from ._errors import InputError, is_instance, needed
from ._notes import Notes
from ._paths import draft_of, in_natural_order
from ._typing import Array

# The second spellings are ParaView's.
_AXES = {"x": 0, "y": 1, "z": 2, "points:0": 0, "points:1": 1, "points:2": 2}


def names_an_axis(columns: Mapping[Any, Any]) -> bool:
    return any(str(name).lower() in _AXES for name in columns)


def are_columns(arrays: Mapping[Any, Any], takes: str) -> bool:
    """As against the arrays of an image, for a port of that kind."""
    return names_an_axis(arrays) or (takes == "any" and 1 in map(np.ndim, arrays.values()))


def _column_names(thing: Any) -> Any:
    if isinstance(thing, Mapping):
        return thing
    return getattr(getattr(thing, "dtype", None), "names", None) or getattr(thing, "columns", None)


def is_table(thing: object) -> bool:
    return _column_names(thing) is not None


def from_columns(thing: Any) -> Data:
    attributes = getattr(thing, "meta", {}) if is_instance(thing, "astropy.table", "Table") else {}
    if is_instance(thing, "pandas", "DataFrame"):
        attributes = thing.attrs
        if any(name is not None and name not in thing for name in thing.index.names):
            thing = thing.reset_index()
    columns = {str(name): thing[name] for name in _column_names(thing)}
    return table(columns, notes=Notes.among(attributes))


def _with_unit(data: Data, name: str) -> Any:
    unit = data._quantities.get(name)
    return data[name] if unit is None else filled(data[name]) << unit


def as_points(rows: Data) -> Data:
    """The columns x, y and z place the points, and those such as Velocity:0 are components."""
    axes = {_AXES[name.lower()]: name for name in rows if name.lower() in _AXES}
    if not axes:
        found = f"the columns {', '.join(rows)}" if rows else f"{rows.grid}"
        raise InputError(
            f"An image or points are needed, but this is a table: {found}. Check the inputs' "
            "order. For points, give columns of plain numbers called x, y and z."
        )
    if any(rows[name].ndim > 1 for name in axes.values()):
        raise InputError(
            "x, y and z need one number for each point. For a grid, use sonde.image()."
        )
    along = {axis: _with_unit(rows, name) for axis, name in axes.items()}
    zeros = np.zeros_like(next(iter(along.values())))
    arrays: dict[str, list[Any]] = {}
    for name in in_natural_order(rows):
        if name not in axes.values() and holds_numbers(rows[name]):
            arrays.setdefault(re.sub(r":\d+$", "", name), []).append(_with_unit(rows, name))
    joined = {
        name: np.stack(parts, -1) if parts[1:] else parts[0] for name, parts in arrays.items()
    }
    positions = np.stack([along.get(axis, zeros) for axis in range(3)], -1)
    return points(positions, joined, notes=rows.notes, time=rows.time)


def _columns_of(data: Data) -> dict[str, Array]:
    """With a column for each component, under the names that the stages read."""
    data, columns = data.on_points(), {}
    if data.grid.path:
        raise InputError(f"This is {data.grid}. Load it with pandas instead.")
    if data.grid.kind != "table":
        columns = dict(zip("xyz", data.grid.positions.reshape(-1, 3).T))
    axes = len(data.grid.shape)
    for name, array in data.items():
        values = real_components(array, axes) if holds_numbers(array) else filled(array)
        has_unit = data.grid.kind == "table" and name in data._quantities
        unit = f" ({unit_text(data._quantities[name])})" if has_unit else ""
        if values.ndim == axes:
            columns[name + unit] = values.reshape(-1)
        for component in range(values.shape[-1] if values.ndim > axes else 0):
            columns[f"{name}:{component}{unit}"] = values[..., component].reshape(-1)
    return columns


def to_pandas(data: Data) -> Any:
    frame = needed("pandas", "to_pandas()").DataFrame(_columns_of(data), copy=False)
    # pandas compares attributes, which arrays do not allow.
    frame.attrs = {name: np.asarray(value).tolist() for name, value in Notes(data.notes).items()}
    return frame


def write_csv(path: str, data: Data) -> None:
    columns = _columns_of(data)
    with draft_of(path) as draft, Path(draft).open("w", encoding="utf-8", newline="") as file:
        rows = zip(*(column.tolist() for column in columns.values()))
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(rows)
