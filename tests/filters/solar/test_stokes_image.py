"""SondeStokesImage: from a simulation to spectra, into the inversion and a file, and back."""

import numpy as np
import pytest
from harness import Data, assert_close, assert_one_error, assert_same, data_file, run, source
from paraview import simple
from samples.atmospheres import granules, magnetised, muram
from scipy.ndimage import gaussian_filter

FEW = {"Lines": "FeI6173", "Wavelengths": [6173.0, 6173.28, 6173.33, 6173.39]}


def reference(case):
    """Cell data, 16 km apart, with the heights descending along x."""
    table = np.loadtxt(data_file(f"polarised/atmosphere_{case}.csv"), delimiter=",", skiprows=1)
    rows = np.tile(table[::-4], (2, 3, 1, 1))
    arrays = {"Temperature": rows[..., 1], "Density": rows[..., 2]}
    arrays |= {"Velocity": rows[..., [5, 3, 4]], "MagneticField": rows[..., [8, 6, 7]]}
    return table, Data(arrays, (-16.0, 50.0, 50.0), (664.0, 0, 0), fields={"LengthScale": 1e5})


def observe(data, **properties):
    return simple.SondeStokesImage(Input=source(data), **properties)


def test_a_tilted_view_matches_rh_and_the_truth_is_in_the_observers_frame():
    table, data = reference("mu06")
    wavelengths = [*np.load(data_file("polarised/wave_6301_6302.npy")), 6400]
    view = {"VerticalAxis": "X", "PeriodicSides": 1, "ViewInclination": np.degrees(np.arccos(0.6))}
    stage = observe(data, Wavelengths=wavelengths, LogOpticalDepth=-1.5, **view)
    cube, truth = run(stage), run(stage, 1)
    assert not cube.warnings and cube.fields["Mu"] == pytest.approx(0.6)
    stokes = cube["Stokes"][:, 1, 2].T
    expected = np.load(data_file("polarised/stokes_mu06_6301_6302.npy"))
    assert stokes[0, -1] == pytest.approx(3.3454e-5, rel=0.015)
    assert np.abs(stokes[:, :-1] / stokes[0, -1] - expected).max() < 0.005

    row = np.array([np.interp(truth["Height"][0, 0, 0], table[:, 0], values) for values in table.T])
    frame = np.array([[0.6, 0, -0.8], [0, 1, 0], [0.8, 0, 0.6]])
    np.testing.assert_allclose(truth["MagneticField"][0, 0, 0], frame @ row[6:], atol=2)
    np.testing.assert_allclose(truth["DopplerVelocity"], -frame[2] @ row[3:6], atol=0.01)
    np.testing.assert_allclose(truth["Temperature"], row[1], atol=10)


def test_the_cube_is_inverted_and_saved_with_no_settings(tmp_path):
    stage = observe(reference("oblique")[1], VerticalAxis="X", ProfileWidth=0.025, AddedNoise=1e-3)
    simple.SaveData(str(tmp_path / "cube.fits"), stage)
    saved = simple.SondeFITSReader(FileName=[str(tmp_path / "cube.fits")])
    assert_close(run(saved)["Stokes"], run(stage)["Stokes"], 0)
    truth = run(stage, 1)
    for cube in (stage, saved):
        fit = run(simple.SondeStokesInversion(Input=cube))
        assert not fit.warnings
        np.testing.assert_allclose(fit["FieldStrength"], truth["FieldStrength"], rtol=0.03)
        np.testing.assert_allclose(fit["MagneticField"], truth["MagneticField"], atol=75)
        for angle in ("Inclination", "Azimuth"):
            np.testing.assert_allclose(fit[angle], truth[angle], atol=3)
        np.testing.assert_allclose(fit.corner, truth.corner)
    error = simple.PythonCalculator(
        Input=[simple.SondeStokesInversion(Input=stage), simple.OutputPort(stage, 1)],
        Expression="inputs[0].PointData['FieldStrength'] - inputs[1].PointData['FieldStrength']",
    )
    assert np.abs(run(error)["result"]).max() < 45


def test_muram_with_its_corona():
    data = muram().window((0, 0, 0), (192, 24, 24))
    view = {"VerticalAxis": "X", "ViewInclination": 40, "PeriodicSides": 1}
    cube = run(observe(data, MagneticField=[800, 300, 0], **FEW, **view))
    white = run(simple.SondeContinuumImage(Input=source(data), Wavelength=6173, **view))
    assert cube["Valid"].all() and not cube.warnings
    assert_close(cube["Stokes"][0, ..., 0], white["Intensity"][0], 0.005)
    assert (np.linalg.norm(cube["Stokes"][..., 1:], axis=-1) < cube["Stokes"][..., 0]).all()
    assert np.median(cube["Stokes"][2, ..., 0] / white["Intensity"]) < 0.8


def test_a_custom_line_equals_its_preset():
    data = magnetised(granules((4, 3, 20)))
    row = [6173.334, 1, 0, 2.5, 0, -2.88, 2.2227, 281, 0.266, 8.31]
    custom = observe(data, Lines="Custom", CustomLines=row, Wavelengths=FEW["Wavelengths"])
    assert_same(run(custom), run(observe(data, **FEW)), 0)
    infrared = [15648.515, 1, 1, 3, 3, -0.652, 5.426, 977, 0.229, 8.0]
    stage = observe(data, Lines="Custom", CustomLines=infrared, LogOpticalDepth=-0.5)
    fit = run(simple.SondeStokesInversion(Input=stage))
    assert_close(fit["FieldStrength"], run(stage, 1)["FieldStrength"], 0.05)


def test_blur_and_noise():
    data = magnetised(granules((30, 25, 12)))
    sharp, blurred, noisy = (
        observe(data, PeriodicSides=1, **FEW, **instrument)
        for instrument in ({}, {"BlurWidth": 300}, {"AddedNoise": 0.01, "Seed": 3})
    )
    stokes = run(sharp)["Stokes"]
    sigma = np.hypot(300 / 2.3548 / 50, 12**-0.5)  # the pixel's own width counts too
    expected = gaussian_filter(stokes, (0, sigma, sigma, 0), mode="wrap")
    assert_close(run(blurred)["Stokes"], expected, 1e-4)
    assert_same(run(blurred, 1), run(sharp, 1), 1e-6)
    noise = (run(noisy)["Stokes"] - stokes) / np.median(stokes[0, ..., 0])
    assert noise.std() == pytest.approx(0.01, rel=0.1) and abs(noise.mean()) < 4e-4
    assert list(run(noisy).fields["StokesNoise"]) == [0.01] * 4


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("Velocity", 1e3),
        ("MagneticField", 1e-4),
        ("MagneticField", 1e3),
        ("Temperature", 1e-4),
        ("Density", 1e7),
    ],
)
def test_code_units_are_refused_until_their_scale_is_set(name, factor):
    gas = magnetised(granules((4, 3, 10)))
    expected = run(observe(gas, **FEW))["Stokes"]
    gas.arrays[name] = gas.arrays[name] * factor
    assert_one_error(run(observe(gas, **FEW)), name + "Scale")
    scaled = run(observe(gas, **FEW, **{name + "Scale": 1 / factor}))
    assert_close(scaled["Stokes"], expected, 1e-4)
    assert not scaled.warnings


def test_a_field_under_a_codes_usual_name_is_found():
    gas = magnetised(granules((4, 3, 10)))
    expected = run(observe(gas, **FEW))["Stokes"]
    gas.arrays["cell_centered_B"] = gas.arrays.pop("MagneticField")
    assert_one_error(run(observe(gas, **FEW)), "cell_centered_B", "MagneticFieldScale")
    assert_close(run(observe(gas, MagneticFieldScale=1, **FEW))["Stokes"], expected, 0)


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"MagneticFieldArray": "Density"}, ["MagneticFieldArray", "'Density'", "needs 3"]),
        ({"MagneticFieldScale": float("nan")}, ["MagneticFieldScale"]),
        ({"Lines": "Custom"}, ["CustomLines"]),
        ({"Lines": "Custom", "CustomLines": [6173, 1, 0, 2.5, 0, -3, 18e3, 281, 0.3, 8]}, ["eV"]),
        ({"Wavelengths": [630.15]}, ["nm"]),
        ({"BlurWidth": -1}, ["BlurWidth"]),
        ({"BlurWidth": 1e9}, ["LengthScale"]),
        ({"AddedNoise": -1}, ["AddedNoise"]),
    ],
)
def test_bad_settings_are_named(properties, words):
    assert_one_error(run(observe(granules((4, 3, 10)), **properties)), *words)
