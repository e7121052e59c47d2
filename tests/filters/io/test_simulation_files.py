"""MURaM's, Athena's and PLUTO's files, on their way into the imaging stages."""

import numpy as np
import pytest
from harness import Cut, Data, assert_close, assert_one_error, data_file, run, source
from paraview import simple
from samples.snapshots import write_muram

PROTON, BOLTZMANN, MASS_PER_HYDROGEN = 1.6726e-24, 1.380649e-16, 1.3669 * 1.66053907e-24


def read(*headers, time=None, **properties):
    reader = simple.SondeMURaMReader(FileName=[str(path) for path in headers], **properties)
    return run(reader, time=time)


def test_the_real_snapshot_gives_the_reference_images(tmp_path):
    header = data_file("imaging/muram/Header.000000")
    bare = read(header)
    assert list(bare.arrays) == ["Density"] and "eosT.000000" in bare.warnings[0]
    assert bare["Density"].shape == (64, 64, 192) and bare.spacing == (32e5, 96e5, 96e5)
    np.testing.assert_allclose(np.sort(bare["Density"], None)[[0, -1]], [5.962e-16, 4.944e-6], 1e-3)

    for name in ("Header.000000", "result_prim_0.000000"):
        (tmp_path / name).symlink_to(header.with_name(name))
    (tmp_path / "eosT.000000").symlink_to(header.with_name("T_derived.f32"))
    reader = simple.OpenDataFile(str(tmp_path / "Header.000000"))
    expected = np.load(data_file("imaging/muram_test3d_images.npz"))
    corona = run(simple.SondeEUVImage(Input=reader))
    assert_close(corona["AIA171"][0], expected["aia171"], 0.03)
    surface = run(simple.SondeContinuumImage(Input=reader))
    assert_close(surface["Intensity"][0], expected["I500_mu1"], 0.03)
    view = {"ViewInclination": 60, "UsePivotHeight": 1, "PivotHeight": 42.5 * 32e5}
    tilted = run(simple.SondeContinuumImage(Input=reader, **view))
    assert_close(tilted["Intensity"][0], expected["I500_mu0.5"], 0.03)
    assert not (corona.warnings or surface.warnings or tilted.warnings)
    assert run(simple.SondeEUVImage(Input=reader, ViewInclination=90))["AIA171"].any()

    # Half of the box is not periodic, and its open side must not show the interior.
    half = simple.ExtractSubset(Input=reader, VOI=[0, 191, 0, 31, 0, 63])
    for stage, name in (
        (simple.SondeContinuumImage, "Intensity"),
        (simple.SondeStokesImage, "Stokes"),
    ):
        image = stage(Input=half, ViewInclination=60, Resolution=[40, 8])
        result = run(image)
        assert 0.7 < result["Valid"].mean() < 0.9
        assert np.nanmax(result[name]) < 1.3 * tilted["Intensity"].max()


def test_a_transposed_snapshot_is_seen_from_above(tmp_path):
    write_muram(header := tmp_path / "Header.000000", (5, 4, 3))
    np.repeat([1e-6, 1e-7, 1e-8], 20).astype("<f4").tofile(header.with_stem("result_prim_0"))
    assert list(read(header).fields["VerticalAxis"]) == ["Z"]


def test_a_series_in_any_order_with_its_units(tmp_path):
    headers = {40.5: tmp_path / "Header.001000", 12.0: tmp_path / "Header.000200"}
    files = {time: write_muram(path, (5, 4, 3), time) for time, path in headers.items()}
    reader = simple.SondeMURaMReader(FileName=[str(path) for path in headers.values()])
    assert list(reader.TimestepValues) == [12.0, 40.5]
    for time, values in files.items():
        result = run(reader, time=time)
        assert not result.warnings
        prim = np.stack([values[f"result_prim_{i}"] for i in range(8)], -1)
        assert_close(result["Temperature"], values["eosT"], 0)
        assert_close(result["Density"], prim[..., 0], 0)
        assert_close(result["Velocity"], 1e-5 * prim[..., 1:4], 1e-7)
        assert_close(result["MagneticField"], (4 * np.pi) ** 0.5 * prim[..., 5:8], 1e-7)
    assert len(read(headers[12.0], ReadVelocity=0, ReadMagneticField=0).arrays) == 2


@pytest.mark.parametrize(
    "text", ["\ufeff5 4 3 1e5 1e5 1e5 0\r\n", "5.0\n4\t3\n1D5 1E5 100000. 0 0"]
)
def test_headers_as_other_tools_write_them(tmp_path, text):
    write_muram(header := tmp_path / "Header.000000", (5, 4, 3))
    header.write_bytes(text.encode())
    assert read(header).spacing == (1e5, 1e5, 1e5)


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("Header", b"", ["seven numbers"]),
        ("Header", b"5 4 3 1,5 1 1 0", ["seven numbers"]),
        ("Header", b"5 4 -3 1 1 1 0", ["size"]),
        ("Header", b"5 4 3 1 0 1 0", ["spacing"]),
        ("Header", b"999999 999999 999999 1 1 1 0", ["eosT", "240 bytes"]),
        ("Header", None, ["Header.000000"]),
        ("result_prim_0", bytes(100), ["result_prim_0", "100 bytes", "cut"]),
        ("result_prim_6", None, ["result_prim_6", "ReadMagneticField"]),
    ],
)
def test_broken_snapshots_are_named(tmp_path, name, contents, words):
    write_muram(header := tmp_path / "Header.000000", (5, 4, 3))
    header.with_stem(name).unlink()
    if contents is not None:
        header.with_stem(name).write_bytes(contents)
    assert_one_error(read(header), *words)


def test_files_that_are_no_series(tmp_path):
    first, second = tmp_path / "Header.000000", tmp_path / "Header.000001"
    write_muram(first, (5, 4, 3))
    write_muram(second, (4, 4, 3), 1.0)
    assert_one_error(read(first, second), "another grid")
    assert_one_error(read(first, first), "time")
    assert_one_error(read(first.with_stem("eosT")), "Header.NNNNNN")


def sum_over_cells(temperature, density, depth):
    table = np.loadtxt(data_file("imaging/aia_tresp_evenorm.csv"), delimiter=",")
    response = np.exp(np.interp(np.log10(temperature), table[:, 0], np.log(table[:, 3])))
    return depth * 1.1702 * (density / MASS_PER_HYDROGEN) ** 2 * response * (temperature > 1e5)


def with_temperature(name, formula):
    """As docs/simulations.md does it."""
    snapshot = simple.OpenDataFile(str(data_file(f"imaging/vtk/{name}")))
    return simple.Calculator(
        Input=snapshot, AttributeType="Cell Data", ResultArrayName="Temperature", Function=formula
    )


def cells(proxy, name, shape):
    proxy.UpdatePipeline()
    data = proxy.GetClientSideObject().GetOutputDataObject(0)
    return np.array(data.GetCellData().GetArray(name), float).reshape(shape)


def test_athena():
    gas = with_temperature("athena_chem_cgk_input.vtk", "pressure / density")
    scales = {"LengthScale": 3.086e18, "DensityScale": 1.4 * PROTON, "DensityArray": "density"}
    (warning,) = run(simple.SondeEUVImage(Input=gas, TemperatureScale=1e-3, **scales)).warnings
    assert "TemperatureScale" in warning
    kelvin = 0.6 * PROTON * 1e5**2 / BOLTZMANN
    image = run(
        simple.SondeEUVImage(Input=gas, TemperatureScale=kelvin, VelocityArray="velocity", **scales)
    )
    temperature, density = (cells(gas, name, (32, 16, 16)) for name in ("Temperature", "density"))
    expected = sum_over_cells(kelvin * temperature, 1.4 * PROTON * density, 32 * 3.086e18).sum(0)
    assert expected.any() and not image.warnings
    assert_close(image["AIA171"][0], expected, 1e-3)
    assert np.isfinite(image["WeightedVelocity"][0][expected > 0]).all()


def test_pluto_in_two_dimensions_and_in_code_units():
    gas = with_temperature("pluto_field_loop.0001.vtk", "prs / rho")
    scales = {"DensityArray": "rho", "DensityScale": 1e-15, "LengthScale": 1e9}
    assert_one_error(run(simple.SondeEUVImage(Input=gas, **scales)), "VerticalAxis")
    bare = run(simple.SondeEUVImage(Input=gas, VerticalAxis="Y", **scales))
    assert_one_error(bare, "code units", "TemperatureScale")
    kelvin = 0.6 * PROTON * 1e7**2 / BOLTZMANN
    image = run(
        simple.SondeEUVImage(Input=gas, VerticalAxis="Y", TemperatureScale=kelvin, **scales)
    )
    temperature, density = (cells(gas, name, (64, 128)) for name in ("Temperature", "rho"))
    expected = sum_over_cells(kelvin * temperature, 1e-15 * density, 1e9 / 64).sum(0)
    assert_close(image["AIA171"].ravel(), expected, 1e-3)


def test_pluto_with_a_constant_temperature():
    snapshot = simple.OpenDataFile(str(data_file("imaging/vtk/pluto_3d_rho.0001.vtk")))
    scales = {"DensityArray": "rho", "DensityScale": 1e-15, "LengthScale": 1e9}
    assert_one_error(run(simple.SondeEUVImage(Input=snapshot, **scales)), "Temperature")
    image = run(simple.SondeEUVImage(Input=snapshot, Temperature=1e6, **scales))
    assert_close(
        image["AIA171"][0], np.full((10, 8), sum_over_cells(1e6, 2.777778e-15, 6.2832e9)), 1e-3
    )


def test_blocks_give_a_continuous_field():
    """Athena++'s blocks once came out each inverted (athena-public-version, report 4)."""
    z, y, x = np.mgrid[:4, :8, :12]
    ramp = Data({"Density": 1e-15 * np.sqrt(1 + x + 20 * y)}, (1e8,) * 3, cells=True)
    cut = Cut(((0.3, 0.6), (0.5,), (0.5,)), container="vtkMultiBlockDataSet", backwards=True)
    image = run(simple.SondeEUVImage(Input=source(ramp.as_rectilinear(), cut), Temperature=1e6))
    assert_close(image["AIA171"][0] / image["AIA171"][0, 0, 0], (1 + x + 20 * y)[0], 1e-5)
