"""Other programs' Stokes spectra, through the FITS reader."""

from itertools import permutations

import numpy as np
import pytest
from astropy.io import fits
from harness import assert_one_error, run
from paraview import simple
from samples.spectra import random_atmosphere, triplet, write_hmi_files

TRUTH = random_atmosphere((1, 5, 7), seed=8)
WAVELENGTHS = 6173.334 + 0.035 * np.arange(-5, 6)
CUBE = triplet(TRUTH, WAVELENGTHS).astype("f4")
# In the order of the cube's axes: CTYPE, CUNIT, CRVAL and CDELT.
AXES = {
    "wavelength": ("WAVE-GRI", "nm", WAVELENGTHS[0] / 10, 0.0035),
    "y": ("HPLT-TAN", "arcsec", -20.0, 0.25),
    "x": ("HPLN-TAN", "arcsec", 100.0, 0.5),
    "stokes": ("STOKES", "", 1, 1),
}


def write_cube(path, order, cube=CUBE, named=True, **cards):
    header = fits.Header()
    for number, name in enumerate(order if named else (), 1):
        for key, value in zip(("CTYPE", "CUNIT", "CRVAL", "CDELT", "CRPIX"), (*AXES[name], 1)):
            header[f"{key}{number}"] = value
    header.update(cards)
    data = cube.transpose([list(AXES).index(name) for name in order[::-1]])
    fits.writeto(path, np.ascontiguousarray(data), header, overwrite=True)
    return [str(path)]


def read(files, **settings):
    return run(simple.SondeFITSReader(FileName=files, **settings))


def test_axes_in_any_order(tmp_path):
    for order in permutations(AXES):
        result = read(write_cube(tmp_path / "a.fits", order))
        np.testing.assert_array_equal(result["Stokes"], CUBE)
        np.testing.assert_array_equal(result["Image"], CUBE)
        np.testing.assert_allclose(result.fields["Wavelength"], WAVELENGTHS, rtol=1e-12)
        assert (*result.corner, *result.spacing) == (100, -20, 0, 0.5, 0.25, 1)
        bare = write_cube(tmp_path / "a.fits", order, named=False)
        np.testing.assert_array_equal(read(bare, AxisOrder=", ".join(order))["Stokes"], CUBE)


def test_a_cube_inverts_with_no_settings(tmp_path):
    counts = np.round(2e4 * CUBE[..., ::-1]).astype("i2")
    order = ("wavelength", "stokes", "x", "y")
    files = write_cube(tmp_path / "a.fits", order, counts, CRVAL2=4, CDELT2=-1)
    result = run(simple.SondeStokesInversion(Input=simple.SondeFITSReader(FileName=files)))
    np.testing.assert_allclose(result["FieldStrength"], TRUTH["FieldStrength"], atol=2)


def test_wrong_axis_order(tmp_path):
    files = write_cube(tmp_path / "a.fits", ("x", "y", "stokes", "wavelength"), named=False)
    for order in ("x y wavelength stokes", "x x stokes wavelength", "x y stokes time", "stokes"):
        assert_one_error(read(files, AxisOrder=order), "AxisOrder", "7, 5, 4 and 11")


def test_hmi_files_give_the_field(tmp_path):
    offsets = np.linspace(-0.15, 0.15, 61)
    response = np.exp2(-((2 * offsets / 0.076) ** 2))
    seen = {**TRUTH, "DopplerVelocity": TRUTH["DopplerVelocity"] + 0.8}
    centres = 6173.334 + 0.0688 * (np.arange(6) - 2.5)
    cube = 5e4 * np.array([np.average(triplet(seen, c + offsets), 0, response) for c in centres])
    files = write_hmi_files(tmp_path, cube, "100000", OBS_VR=800.0)
    reader = simple.SondeFITSReader(FileName=sorted(files, reverse=True))
    np.testing.assert_allclose(run(reader)["Stokes"], cube, atol=0.51 / 16)
    result = run(simple.SondeStokesInversion(Input=reader))
    for name, tolerance in {"FieldStrength": 3, "Azimuth": 0.1, "DopplerVelocity": 0.01}.items():
        assert np.median(abs(result[name] - TRUTH[name])) < tolerance
    np.testing.assert_allclose(np.diag(result.direction), (-1, -1, 1))  # upside down


def test_hmi_times_single_files_and_gaps(tmp_path):
    cube = np.round(1e4 * CUBE[:6])
    first, second = (
        write_hmi_files(tmp_path, cube, "100000"),
        write_hmi_files(tmp_path, 2 * cube, "101200"),
    )
    reader = simple.SondeFITSReader(FileName=second + first)
    assert list(reader.TimestepValues) == pytest.approx([0, 720])
    np.testing.assert_array_equal(run(reader, time=720)["Stokes"], 2 * cube)
    np.testing.assert_array_equal(read(first[:1])["Image"], cube[5:, ..., 0])
    assert_one_error(read(first[:9] + first[10:]), "Q3.fits", "all 24")
