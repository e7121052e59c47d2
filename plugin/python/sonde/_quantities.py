"""Brings arrays that came as astropy Quantities to the units that a stage's tables state."""

from __future__ import annotations

import numpy as np

from ._arrays import astropy_unit, factor_to, scaled
from ._data import Data
from ._errors import InputError, bare
from ._kind import Kind, Row, snake_case
from ._options import Settings


def _selected(option: Row, data: Data, settings: Settings) -> str | None:
    wanted = bare(str(settings.get(option["name"], [option["default"]])[0]))
    return next((name for name in data._quantities if bare(name) == wanted), None)


def _unit_for(kind: Kind, selector: str, name: str, data: Data, settings: Settings) -> str | None:
    """The unit of the constant beside the selector, or of its scale, or of the coordinates."""
    own, quantity = data._quantities[name], selector.removesuffix("_array")
    constant, scale = kind.options.get(quantity), kind.options.get(f"{quantity}_scale")
    if scale and scale["unit"] != "1":
        if scale["name"] in settings and np.any(settings[scale["name"]]):
            return None  # the user has said what one unit is worth
        return str(scale["unit"])
    if constant and astropy_unit(constant["unit"]) is not None:
        is_arbitrary = constant["unit"] == "1" and not own.is_equivalent(astropy_unit("1"))
        return None if is_arbitrary else str(constant["unit"])
    length = data.notes.get("CoordinateUnit")
    is_length = astropy_unit(length) is not None and own.is_equivalent(astropy_unit(length))
    return str(length) if is_length and quantity == "displacement" else None


def in_units_of(kind: Kind, data: Data, settings: Settings) -> Data:
    """Only the arrays that the stage selects are converted, and in a copy."""
    if not data._quantities or data.grid.kind == "table":
        return data
    converted = data
    for selector, option in kind.options.items():
        name = _selected(option, data, settings) if option["kind"] == "array" else None
        unit = name and _unit_for(kind, selector, name, data, settings)
        if not name or not unit or data.notes.get(f"{name}Unit") == unit:
            continue
        for other, value in settings.items():
            if other.endswith("ArrayUnit") and np.any(value):
                raise InputError(f"'{name}' has its own unit. Leave out `{snake_case(other)}`.")
        converted = data.copy() if converted is data else converted
        factor = factor_to(f"'{name}'", data._quantities[name], unit)
        converted._arrays[name] = scaled(data[name], factor)
        converted._quantities[name], converted.notes[f"{name}Unit"] = astropy_unit(unit), unit
    return converted
