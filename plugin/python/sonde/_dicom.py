"""A DICOM image or cine, through pydicom."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ._builders import image
from ._data import Data
from ._errors import FileError, needed
from ._series import Series, series_of
from ._typing import Array, Number

_CENTIMETRES = 3  # as the unit of an ultrasound region


def is_dicom(path: str) -> bool:
    """Scanners often give their files no ending."""
    with Path(path).open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _pixel_size(header: Any) -> tuple[float, float] | None:
    """In mm along x and y: that of the first region with two lengths, or else of the whole."""
    for region in header.get("SequenceOfUltrasoundRegions", ()):
        if region.PhysicalUnitsXDirection == region.PhysicalUnitsYDirection == _CENTIMETRES:
            return 10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY)
    rows_first = header.get("PixelSpacing")
    return (float(rows_first[1]), float(rows_first[0])) if rows_first else None


def _seconds(header: Any, count: int) -> Array | None:
    if header.get("FrameTimeVector"):
        return np.asarray(np.cumsum(np.array(header.FrameTimeVector, float))[:count] / 1e3)
    return np.arange(count) * float(header.FrameTime) / 1e3 if header.get("FrameTime") else None


def read_cine(path: str, time: Number | None) -> Data | Series[Data]:
    """Rows run down the screen, so y is the depth."""
    pydicom = needed("pydicom", "A DICOM file")
    try:
        header = pydicom.dcmread(path)
        pixels = header.pixel_array
        if header.PhotometricInterpretation == "PALETTE COLOR":
            pixels = needed("pydicom.pixels", "A palette").apply_color_lut(pixels, header)
        count = int(header.get("NumberOfFrames") or 1)
        size, times = _pixel_size(header), _seconds(header, count)
    except Exception as error:  # pydicom and its decoders raise many kinds
        raise FileError(f"pydicom cannot read the pixels of '{path}': {error}") from error
    notes = {"LengthScale": 0.1} if size else {}
    notes |= {"TimeScale": 1.0} if times is not None else {}
    frames = [
        image(frame, size or 1.0, shape=frame.shape[:2], notes=notes)
        for frame in (pixels if count > 1 else [pixels])
    ]
    if count == 1 and time is None:
        return frames[0]
    cine = series_of(frames, times)
    return cine if time is None else cine.at(time)
