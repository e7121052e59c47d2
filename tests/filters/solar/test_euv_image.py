"""SondeEUVImage on the MURaM cube, with other instruments' tables, and through AIA's pixels."""

import numpy as np
import pytest
from harness import Data, Table, assert_close, assert_one_error, data_file, run, source
from paraview import simple
from samples.atmospheres import corona, muram
from scipy.special import erf

AIA = ["AIA94", "AIA131", "AIA171", "AIA193", "AIA211", "AIA304", "AIA335"]
HYDROGEN_PER_GRAM = 1 / (1.3669 * 1.66053907e-24)


def observe(data, **properties):
    return run(simple.SondeEUVImage(Input=source(data), **properties))


def test_muram_with_no_settings_but_its_vertical():
    result = observe(muram(), VerticalAxis="X")
    assert list(result.arrays) == [*AIA, "WeightedTemperature", "Valid"]
    assert not result.warnings
    expected = np.load(data_file("imaging/muram_test3d_images.npz"))
    for name in set(AIA) - {"AIA304"}:
        assert_close(result[name][0], expected[name.lower()], 1e-3, name)
    assert np.nanmin(result["WeightedTemperature"]) > 1e5
    assert np.nanmax(result["WeightedTemperature"]) < 9e5


def test_absorption_hides_the_interior_as_the_mask_does():
    settings = {"VerticalAxis": "X", "Channels": "171", "MinimumTemperature": 0}
    assert 100 < observe(muram(), **settings)["AIA171"].mean() < 130
    settings["MaximumDensity"] = 0
    assert observe(muram(), **settings)["AIA171"].mean() == pytest.approx(2.5e15, rel=0.05)
    assert 100 < observe(muram(), Absorption=1, **settings)["AIA171"].mean() < 130


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("start", ["", "\ufeff", "# "])
def test_a_table_from_a_csv_file(tmp_path, start, ending):
    rows = data_file("imaging/aia_tresp_evenorm.csv").read_text().splitlines()[2:]
    header = start + "logT, A94, A131, A171, A193, A211, A335"
    (tmp_path / "aia.csv").write_bytes(ending.join([header, *rows, ""]).encode())
    table = simple.CSVReader(FileName=[str(tmp_path / "aia.csv")])
    if hasattr(table, "CommentCharacters"):  # or ParaView 6 drops the header
        table.CommentCharacters = ""
    data = corona((7, 6, 8))
    result = observe(data, Responses=table, Absorption=1, Channels="A193, 94")
    expected = observe(data, Absorption=1, WeightChannel="193")
    assert list(result.arrays)[:2] == ["A193", "A94"]
    assert_close(result["A94"], expected["AIA94"], 1e-4)
    assert_close(result["WeightedVelocity"], expected["WeightedVelocity"], 1e-4)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "saved.csv").write_text("Log T,A171,\n5,1e-26,\n7,1e-24,\n,,\n,,\n")
    tidy = source(Table({"logT": [5.0, 7.0], "A171": [1e-26, 1e-24]}))
    saved = simple.CSVReader(FileName=[str(tmp_path / "saved.csv")])
    data = corona((4, 4, 4))
    assert_close(observe(data, Responses=saved)["A171"], observe(data, Responses=tidy)["A171"], 0)


@pytest.mark.parametrize("mirror", [(1, 1, 1), (-1, 1, 1), (1, 1, -1)])
def test_velocity_is_in_world_axes_and_positive_away(mirror):
    data = corona((5, 6, 7))
    flow = np.broadcast_to([2e6, -5e5, 8e5], data.arrays["Velocity"].shape)
    data = data.but(arrays={**data.arrays, "Velocity": flow}, direction=np.diag(mirror) * 1.0)
    view = {"ViewInclination": 60, "ViewAzimuth": 30, "PeriodicSides": 1}
    velocity = observe(data, VelocityScale=1e-5, **view)["WeightedVelocity"]
    np.testing.assert_allclose(velocity, -(20 * 0.75 - 5 * 3**0.5 / 4 + 8 * 0.5), rtol=1e-5)


@pytest.mark.parametrize(
    ("instrument", "blur"),
    [
        ({"InstrumentPixels": 1}, 0),
        ({"InstrumentPixels": 1, "Blur": 1}, 1.019 * 435),
        ({"InstrumentPixels": 1, "Resolution": [5, 30], "Blur": 1, "BlurSigma": 2}, 870),
        ({"Blur": 1, "PixelSize": 300}, 1.019 * 300),
    ],
)
def test_a_cloud_through_the_instrument(instrument, blur):
    axis, sigma, density = np.linspace(-3000, 3000, 61), 900, 2e-15
    squares = sum(x**2 for x in np.meshgrid(axis, axis, axis))
    cloud = Data({"Density": density * np.exp(-squares / sigma**2 / 2)}, (100,) * 3, (-3000,) * 3)
    settings = {"Temperature": 1e6, "LengthScale": 1e5, "Channels": "171", "ViewInclination": 25}
    flat = source(Table({"logT": [5.0, 7.0], "AIA171": [1e-24, 1e-24]}))
    if "BlurSigma" in instrument:
        result, response = observe(cloud, Responses=flat, **settings, **instrument), 1e-24
    else:
        table = np.loadtxt(data_file("imaging/aia_tresp_evenorm.csv"), delimiter=",")
        result, response = observe(cloud, **settings, **instrument), table[40, 3]
    if "InstrumentPixels" in instrument:
        np.testing.assert_allclose(result.spacing[:2], 435)

    def profile(axis):
        step = result.spacing[axis]
        edges = result.corner[axis] + step * (np.arange(result["Valid"].shape[2 - axis] + 1) - 0.5)
        return np.diff(erf(edges / np.sqrt(sigma**2 + 2 * blur**2))) / (2 * step)

    emissivity = 1.1702 * (density * HYDROGEN_PER_GRAM) ** 2 * response
    flux = emissivity * (np.sqrt(np.pi) * sigma) ** 3 * 1e5
    assert_close(result["AIA171"][0], flux * np.outer(profile(1), profile(0)), 5e-3)
    np.testing.assert_allclose(result["WeightedTemperature"][result["AIA171"] > 1e-9], 1e6, 1e-5)


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"Channels": "171 195"}, ["Channels", "'195'", "AIA193"]),
        ({"Channels": "171", "WeightChannel": "AIA94"}, ["WeightChannel", "AIA171"]),
        ({"MinimumTemperature": -1}, ["MinimumTemperature"]),
        ({"PixelSize": 0}, ["PixelSize"]),
        ({"InstrumentPixels": 1, "LengthScale": 1}, ["LengthScale"]),
        ({"InstrumentPixels": 1, "LengthScale": 1e18}, ["LengthScale"]),
        ({"Blur": 1, "BlurSigma": -1}, ["BlurSigma"]),
        ({"VelocityScale": float("nan")}, ["VelocityScale"]),
    ],
)
def test_bad_settings_are_named(properties, words):
    assert_one_error(observe(corona((4, 4, 4)), **properties), *words)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"T": [1e5, 1e6], "A171": [0.0, 1e-24]}, ["logT"]),
        ({"logT": [6.0, 5.0], "A171": [0.0, 1e-24]}, ["logT", "ascending"]),
        ({"logT": [5.0, 6.0], "A171": [np.nan, 1e-24]}, ["A171", "row 1"]),
        ({"logT": [5.0, 6.0], "A171": [0.0, 0.0]}, ["A171", "empty"]),
        ({"logT": [5.0, 6.0], "Open": [0.0, 1e-24]}, ["Open", "Absorption"]),
        ({"logT": [5.0, 6.0], **{f"A{i}": [0.0, 1e-24] for i in range(1, 10)}}, ["Channels"]),
    ],
)
def test_bad_tables_are_named(columns, words):
    result = observe(corona((4, 4, 4)), Responses=source(Table(columns)), Absorption=1)
    assert_one_error(result, *words)


def test_temperatures_in_code_units_are_noticed():
    for scale in (1e-6, 1e-2):
        (warning,) = observe(corona((4, 4, 4)), TemperatureScale=scale).warnings
        assert "TemperatureScale" in warning


def test_absurd_units_are_refused_unless_they_are_set():
    data = corona((4, 4, 4))
    assert_one_error(observe(data.but(fields={})), "LengthScale")
    assert observe(data.but(fields={}), LengthScale=1)["AIA171"].all()
    for name, factor in ("Density", 1e3), ("Velocity", 1e5), ("Temperature", 1e-6):
        scaled = data.but(arrays={**data.arrays, name: factor * data.arrays[name]})
        assert_one_error(observe(scaled), f"{name}Scale")
        assert not observe(scaled, **{f"{name}Scale": 1}).errors


def test_the_hot_interior_is_dark():
    data = corona((4, 4, 12))
    images = []
    for temperature in 5e3, 2e5:
        data.arrays["Temperature"][:4], data.arrays["Density"][:4] = temperature, 1e-3
        images.append([observe(data, ViewInclination=angle)["AIA171"] for angle in (0, 70)])
    for deep, shallow in zip(*images):
        assert_close(deep, shallow, 0)


def test_a_resampled_mesh_is_empty_outside():
    ball = simple.Delaunay3D(Input=simple.Sphere(Radius=10, ThetaResolution=12, PhiResolution=11))
    image = simple.ResampleToImage(Input=ball, SamplingDimensions=[21] * 3)
    result = run(simple.SondeEUVImage(Input=image, Temperature=1e6, Density=1e-15, LengthScale=1e8))
    assert result["Valid"].all() and result["AIA171"][0, 0, 0] == 0
    assert result["AIA171"][0, 10, 10] == pytest.approx(20 * 21.595, rel=0.06)
