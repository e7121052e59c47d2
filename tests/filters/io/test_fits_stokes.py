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


def through_hmi(atmosphere):
    """Counts through the product of HMI's seven elements, summed on a fine grid."""
    offsets = np.linspace(-2, 2, 801)
    spectra = triplet(atmosphere, 6173.334 + offsets)
    fixed = np.prod([np.cos(np.pi * offsets / f) ** 2 for f in (1.417, 2.779, 5.682, 11.354)], 0)
    cube = []
    for tuning in 0.0688 * (np.arange(6) - 2.5):
        tuned = [np.cos(np.pi * (offsets - tuning) / f) ** 2 for f in (0.1689, 0.33685, 0.695)]
        cube.append(np.average(spectra, 0, fixed * np.prod(tuned, 0)))
    return 5e4 * np.array(cube)


def test_hmi_errors_follow_each_pixels_counts(tmp_path):
    truth = random_atmosphere((1, 20, 30), seed=3)
    cube = through_hmi(truth) * np.where(np.arange(30) < 15, 1, 0.2)[:, None]
    sigma = np.sqrt(cube[..., :1].mean(0)) * [0.083, 0.167, 0.167, 0.118]
    cube += sigma * np.random.default_rng(0).normal(size=cube.shape)
    reader = simple.SondeFITSReader(FileName=write_hmi_files(tmp_path, cube, "100000", CAMERA=3))
    fit = run(simple.SondeStokesInversion(Input=reader))
    within = abs(fit["FieldStrength"] - truth["FieldStrength"]) < fit["FieldStrengthError"]
    for half in (np.s_[..., :15], np.s_[..., 15:]):
        assert 0.6 < within[half].mean() < 0.8
        assert np.mean(fit["ChiSquared"][half]) == pytest.approx(15 / 24, rel=0.15)


@pytest.mark.parametrize("kind", ["WAVE", "AWAV"])
def test_vacuum_wavelengths_are_converted_whatever_the_header_calls_them(tmp_path, kind):
    index = 1.000276721  # of air at 6175 angstrom, by Ciddor's formula
    scale = {"CTYPE3": kind, "CRVAL3": index * WAVELENGTHS[0] / 10, "CDELT3": index * 0.0035}
    files = write_cube(tmp_path / "a.fits", ("x", "y", "wavelength", "stokes"), **scale)
    fit = run(simple.SondeStokesInversion(Input=simple.SondeFITSReader(FileName=files)))
    np.testing.assert_allclose(fit["DopplerVelocity"], TRUTH["DopplerVelocity"], atol=0.01)
    np.testing.assert_allclose(fit.fields["Wavelength"], WAVELENGTHS, atol=2e-4)


def test_hmi_files_give_the_field(tmp_path):
    cube = through_hmi({**TRUTH, "DopplerVelocity": TRUTH["DopplerVelocity"] + 0.8})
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
