"""What users pass as arrays: its unit, and its values in a form that the library reads in place."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._errors import InputError, UsageError, is_instance, needed
from ._typing import Array

_ASTROPY_SPELLINGS = {"degrees": "deg", "microtesla": "uT", "pixels": "pix", "1": ""}


def _holds_quantities(values: object) -> bool:
    while isinstance(values, (list, tuple)) and values:
        values = values[0]
    return is_instance(values, "astropy.units", "Quantity")


def unwrapped(name: str, values: Any) -> tuple[Array, Any]:
    """A plain or a masked array, a view wherever it can be; and its astropy unit or None."""
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return values, None
    if type(values).__module__.startswith(("pint", "unyt")):
        raise UsageError(f"The unit of {name} would be lost. Give an astropy Quantity, or numbers.")
    try:
        if isinstance(values, (list, tuple)) and _holds_quantities(values):
            values = needed("astropy.units", "A Quantity").Quantity(values)
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} is no array: {error}") from None
    if array.dtype.kind == "O":
        try:
            array = array.astype(float)
        except (TypeError, ValueError):
            array = array.astype(str)
    mask, unit = getattr(values, "mask", None), getattr(values, "unit", None)
    if isinstance(mask, (np.ndarray, np.bool_)) and mask.shape == array.shape:
        array = np.ma.MaskedArray(array, mask)
    if is_instance(unit, "astropy.units", "FunctionUnitBase"):
        raise InputError(f"{name} is logarithmic, in {unit}. Give its `.physical` value.")
    return array, unit if is_instance(unit, "astropy.units", "UnitBase") else None


def holds_numbers(array: Array) -> bool:
    return array.dtype.kind in "biufc"


def filled(array: Array) -> Array:
    """Masked samples become NaN, in a copy."""
    if not isinstance(array, np.ma.MaskedArray):
        return array
    if not np.ma.is_masked(array):
        return np.asarray(array)
    if not holds_numbers(array):
        return np.asarray(array.filled(""))
    return np.asarray(np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan))


def readable(array: Array) -> Array:
    """The array itself, unless the library lacks its type or its byte order, or it is unaligned."""
    array = filled(array)
    dtype = array.dtype
    if dtype.kind == "b":
        return array.view(np.uint8)
    parts = 2 if dtype.kind == "c" else 1
    size = (
        dtype.itemsize if dtype.kind in "iu" else parts * (4 if dtype.itemsize <= 4 * parts else 8)
    )
    if dtype.isnative and size == dtype.itemsize and array.flags.aligned:
        return array
    return array.astype(f"{dtype.kind}{size}")


def real_components(array: Array, axes: int) -> Array:
    """Complex numbers as pairs along the last axis, as the stages have them."""
    array = readable(array)
    if array.dtype.kind != "c":
        return array
    return np.ascontiguousarray(array).view(array.real.dtype).reshape(*array.shape[:axes], -1)


# ---- Units ----


def astropy_unit(text: str | None) -> Any:
    """A unit of the stages' tables. None for one such as "as the array"."""
    try:
        spelled = None if text is None else _ASTROPY_SPELLINGS.get(text, text)
        return None if spelled is None else needed("astropy.units", "A Quantity").Unit(spelled)
    except ValueError:
        return None


def unit_text(unit: Any) -> str:
    """As the stages spell it, such as km/s."""
    return str(unit).replace(" / ", "/") or "1"


def factor_to(name: str, unit: Any, wanted: str | None) -> float:
    target = astropy_unit(wanted)
    if target is None:
        said = f", in this unit: {wanted}" if wanted else ""
        raise InputError(f"{name} cannot be converted from {unit}. Give plain numbers{said}.")
    if not unit.is_equivalent(target):
        raise InputError(f"{name} is in {unit_text(unit)}, which cannot become {wanted}.")
    return float(unit.to(target))


def scaled(array: Array, factor: float) -> Array:
    return array if factor == 1.0 else readable(array) * factor


def numbers_in(name: str, values: object, unit: str | None) -> Array:
    """Real numbers as doubles. A Quantity is converted to `unit`."""
    array, own = unwrapped(name, values)
    if array.dtype.kind not in "biuf" or values is None:
        raise UsageError(f"{name} takes real numbers, not {values!r:.60}.")
    numbers = filled(array).astype(float)
    return numbers if own is None else np.asarray(numbers * factor_to(name, own, unit))
