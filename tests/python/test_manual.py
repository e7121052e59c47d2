"""The snippets of docs/python.md run, the first of them on a real scan."""

import re
import shutil
from pathlib import Path

import numpy as np
import sonde
from astropy.io import fits
from scenes import frame

PAGE = Path(__file__).resolve().parents[2] / "docs/python.md"


def test_snippets(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("scan", "hmi"):
        Path(folder).mkdir()
    for path in reference.glob("stokes/SP3D*.fits"):
        shutil.copy(path, "scan")
    first, *others = re.findall(r"(?ms)^```python\n(.*?)^```$", PAGE.read_text("utf-8"))
    assert len([line for line in first.splitlines() if line]) == 5
    exec(first, names := {})
    with fits.open("magnetogram.fits") as file:
        strength, header = file["FieldStrength"].data, file["HeliographicField"].header
        assert strength.shape == (384, 2) and 2000 < np.nanmax(strength) < 4500
        assert header["BUNIT"] == "G" and header["DATE-OBS"].startswith("2012-07-04T09:53")

    for path in reference.glob("fits/AIA2014*.fits"):
        values, header = fits.getdata(path, header=True)
        header.remove("BLANK", ignore_missing=True)
        fits.writeto(path.name, values[500:516, 500:516], header, output_verify="silentfix")
    for step in (0, 1):
        notes = {"CoordinateUnit": "arcsec", "LengthScale": 7.2e7, "TimeScale": 1}
        sonde.write(f"hmi/{step}.fits", sonde.image(frame(step), 0.5, notes=notes, time=45 * step))
    for code in others:
        exec(code, names)
