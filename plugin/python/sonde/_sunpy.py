"""sunpy's maps as data, and the reverse. Both ways lead through a temporary FITS file, so that the
library's reader and writer alone interpret and make headers."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import filled, readable
from ._data import Data
from ._errors import InputError, bare, is_instance, needed
from ._reading import read_with
from ._running import kind_of, run
from ._series import Series

# They tell how a file held the values, which sunpy has undone.
_STORAGE_CARDS = ("BSCALE", "BZERO", "CHECKSUM", "DATASUM", "XTENSION", "PCOUNT", "GCOUNT")


def _is_map(thing: object) -> bool:
    return is_instance(thing, "sunpy.map", "GenericMap")


def holds_maps(thing: Any) -> bool:
    if isinstance(thing, Data):
        return False
    if isinstance(thing, (Mapping, list, tuple)):
        items = thing.values() if isinstance(thing, Mapping) else thing
        return bool(thing) and all(map(_is_map, items))
    return _is_map(thing) or is_instance(thing, "sunpy.map", "MapSequence")


def _write(path: Path, maps: list[Any]) -> None:
    fits = needed("astropy.io.fits", "A sunpy map")
    units = fits.HDUList()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of cards that FITS cannot hold, such as SDO's NaN
        for one in maps:
            header, values = one.fits_header, np.asarray(one.data)
            if one.mask is not None:
                values = np.ma.MaskedArray(values, one.mask)
            values = readable(values)
            for key in (*_STORAGE_CARDS, *["BLANK"] * (values.dtype.kind == "f")):
                header.remove(key, ignore_missing=True, remove_all=True)
            units.append((fits.ImageHDU if units else fits.PrimaryHDU)(values, header))
        units.writeto(path, output_verify="ignore")


def _are_one_file(maps: list[Any]) -> bool:
    """sunpy opens a file of several images as a list."""
    names = {one.meta.get("extname") for one in maps} - {None}
    return len(names) == len(maps) and len({one.meta.get("date-obs") for one in maps}) == 1


def _named_maps(maps: Mapping[str, Any]) -> Data:
    """Such as the three files of a vector magnetogram."""
    frames = {name: _read([one]) for name, one in maps.items()}
    first_name, first = next(iter(frames.items()))
    data = Data(first.grid, notes=first.notes, time=first.time)
    corners = [(0, 0, 0), first.grid.shape[::-1]]
    for name, frame in frames.items():
        apart = np.abs(frame.grid.position_of(corners) - first.grid.position_of(corners)).max()
        if frame.grid.shape != first.grid.shape or apart > abs(first.grid.spacing[0]):
            raise InputError(
                f"The maps '{first_name}' and '{name}' have other pixels. Reproject one."
            )
        own = frame.notes.get("ImageChannel", "Image")
        data[name] = frame[own]
        data.notes.update({k: frame.notes[k] for k in frame.notes if k.startswith("AIA")})
        if own in frame.units:
            data.notes[f"{name}Unit"] = frame.units[own]
    return data


def _read(maps: list[Any]) -> Any:
    files = [maps] if _are_one_file(maps) else [[one] for one in maps]
    with tempfile.TemporaryDirectory(prefix="sonde-") as folder:
        paths = [Path(folder, f"map_{number}.fits") for number in range(len(files))]
        for path, held in zip(paths, files):
            _write(path, held)
        found = read_with(kind_of("FITSReader"), list(map(str, paths)), {})
        return Series(found._times, list(found)) if isinstance(found, Series) else found


def from_sunpy(thing: Any) -> Data | Series[Data]:
    if isinstance(thing, Mapping):
        return _named_maps(thing)
    data: Data | Series[Data] = _read([thing] if _is_map(thing) else list(thing))
    return data


def _chosen_component(data: Data, name: str, component: int | str | None) -> Any:
    values = data[name]
    count = values.shape[3] if values.ndim > 3 else 1
    names = data.component_names.get(name) or ("x", "y", "z") * (count == 3)
    numbers = {bare(text): number for number, text in enumerate(names)}
    number = numbers.get(bare(component)) if isinstance(component, str) else component
    if count == 1 and component in (None, 0):
        return values
    if number is None or not 0 <= number < count:
        choices = ", ".join(map(repr, names)) or f"0 to {count - 1}"
        raise InputError(f"'{name}' has {count} component(s). Set `component` to one of {choices}.")
    return values[..., number]


def _header_of(plane: Data) -> Any:
    """It does not depend on the size, so a corner is written."""
    corner = plane.crop(*[slice(2)] * 3)
    with tempfile.TemporaryDirectory(prefix="sonde-") as folder:
        path = str(Path(folder, "corner.fits"))
        run(kind_of("FITSWriter"), [[corner]], {"FileName": [path]}, None, False)
        return needed("astropy.io.fits", "to_sunpy()").getheader(path)


def to_sunpy(data: Data, name: str | None, component: int | str | None, z: int | None) -> Any:
    maps = needed("sunpy.map", "to_sunpy()")
    if data.grid.kind != "image" or not data:
        raise InputError(f"A map needs an image with an array, but this is: {data.grid}.")
    name = name or (data.active if data.active in data else None) or next(iter(data))
    plane = data.on_points(name)
    plane[name] = filled(_chosen_component(plane, name, component))
    layers, rows, columns = plane.grid.shape
    if z is not None and -layers <= z < layers:
        plane, layers = plane.crop(z=slice(z, z + 1 or None)), 1
    elif z is not None or min(layers, rows, columns) > 1 or (layers > 1 and name == "Stokes"):
        raise InputError(f"'{name}' has {layers} planes. Set `z` to the index of one.")
    values = np.squeeze(plane[name], 0 if layers == 1 else 1 if columns > 1 else 2)
    header = _header_of(plane)
    header["NAXIS2"], header["NAXIS1"] = values.shape
    for key in _STORAGE_CARDS:
        header.remove(key, ignore_missing=True)
    return maps.Map(values, header)
