"""Arrays, tables and points as users pass them."""

import copy
import gc
import tracemalloc
import weakref

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import sonde
from astropy.table import QTable
from astropy.utils.masked import Masked
from scenes import BOX, PROBE, SPECTRUM, assert_same, corona, flow, frame, tissue, uniform, waveform


def seen(values):
    """What a stage reads of an array."""
    zeros = np.zeros(np.shape(values) + (2,) * np.iscomplexobj(values))
    return sonde.running_difference({"A": zeros}, {"A": values})["Difference"]


def test_shapes():
    data = sonde.image({"A": np.ones((3, 4)), "B": np.ones((3, 4, 2)), "C": 7}, (2, 3), (5, 6))
    assert [values.shape for values in data.values()] == [(1, 3, 4), (1, 3, 4, 2), (1, 3, 4)]
    assert data.grid.positions[0, 2, 3].tolist() == [11, 12, 0]
    assert sonde.image(np.ones((3, 4, 2)), shape=(3, 4))["Image"].shape == (1, 3, 4, 2)
    with pytest.raises(sonde.InputError, match=r"'D' has the shape \(4, 3\)"):
        data["D"] = np.ones((4, 3))
    with pytest.raises(sonde.UsageError, match=r"sonde\.points"):
        sonde.pulse_echo(np.ones((9, 3)), sonde.transducer(**PROBE))


@pytest.mark.parametrize("dtype", ["?", "f2", ">f2", "g", ">i2", "u1", "i8", ">f8", "O"])
def test_number_types(dtype):
    values = np.arange(24).reshape(2, 3, 4).astype(dtype)
    np.testing.assert_array_equal(seen(values), values.astype(float))


@pytest.mark.parametrize("dtype", ["c8", "c16", ">c8", "G"])
def test_complex_numbers_are_pairs(dtype):
    values = (np.arange(24) * (1 - 2j)).reshape(4, 3, 2).T.astype(dtype)
    np.testing.assert_array_equal(seen(values), np.stack([values.real, values.imag], -1))


def test_lists_records_and_masks():
    values = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(seen(values.tolist()), values)
    records = np.zeros(values.shape, "u1, f8")
    records["f1"] = values
    np.testing.assert_array_equal(seen(records["f1"]), values)
    for masked in (np.ma.masked_array(values, values > 20), Masked(values * u.K, values > 20)):
        np.testing.assert_array_equal(seen(masked), np.where(values > 20, np.nan, values))


def test_neither_inputs_nor_outputs_are_copied(tmp_path):
    np.save(tmp_path / "frames.npy", np.ones((2, 600, 1200), "f4"))
    mapped = np.load(tmp_path / "frames.npy", mmap_mode="r")
    pairs = (
        mapped,
        mapped.transpose(0, 2, 1),
        mapped[:, ::-1, ::2],
        mapped.view("c8"),
        mapped << u.K,
    )
    for earlier, later in pairs:
        tracemalloc.start()
        difference = sonde.running_difference(earlier, later)["Difference"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 0.2 * earlier.nbytes and not difference.any()


def test_lifetimes():
    earlier, later = frame(0), frame(1)
    expected, watched = later - earlier, weakref.ref(later)
    gc.disable()
    try:
        difference = sonde.running_difference(earlier, later)["Difference"][0]
        del later
        assert watched() is None
    finally:
        gc.enable()
    sonde.release_memory()
    gc.collect()
    for _ in range(3):
        sonde.running_difference(earlier, earlier)
    np.testing.assert_allclose(difference, expected, atol=1e-3)


def test_passed_arrays_do_not_follow_their_input():
    arrays = {"FieldStrength": uniform(500, 900, (6, 7)), "Inclination": 40, "Azimuth": 30}
    before = arrays["FieldStrength"].copy()
    field = sonde.azimuth_disambiguation(arrays)
    arrays["FieldStrength"][:] = 0
    np.testing.assert_allclose(field["FieldStrength"][0], before, 1e-6)


@pytest.mark.parametrize("dtype", ["<f8", ">f8"])
def test_a_change_in_place_is_seen(dtype):
    gas = {name: values.astype(dtype) for name, values in corona().items()}
    data = sonde.image(gas, 300 * u.km)
    frozen, before = data.frozen(), sonde.euv_image(data)
    gas["Density"] *= 2
    np.testing.assert_allclose(sonde.euv_image(data)["AIA171"], 4 * before["AIA171"], 1e-5)
    for _ in range(2):
        assert_same(sonde.euv_image(frozen), before)
    with pytest.raises(ValueError, match="read-only"):
        frozen["Density"][:] = 0
    with pytest.raises(sonde.UsageError, match="frozen"):
        frozen.notes["LengthScale"] = 1
    thawed = copy.deepcopy(frozen)
    thawed["Density"] *= 2
    np.testing.assert_allclose(sonde.euv_image(thawed)["AIA171"], 4 * before["AIA171"], 1e-5)


def test_plans_follow_a_transducer_and_a_trajectory():
    probe, place = sonde.transducer(**PROBE), sonde.points([0, 0, 8])
    before = sonde.ultrasound_field(place, probe)["PressureRMS"]
    probe["Weight"] *= 0.5
    np.testing.assert_allclose(
        sonde.ultrasound_field(place, probe)["PressureRMS"], before / 2, 1e-5
    )

    k = uniform(-4, 4, (2, 200))
    kspace = {"Kx": k[0], "Ky": k[1], "Signal": np.exp(2j * k[0])}
    sonde.mri_reconstruction(kspace, dimensions=(8, 8, 1))
    assert sonde.mri_reconstruction(kspace, dimensions=(8, 8, 1)).notes["PlanReused"] == 1
    k[0] *= 0.9
    changed = sonde.mri_reconstruction(kspace, dimensions=(8, 8, 1))
    sonde.release_memory()
    assert_same(changed, sonde.mri_reconstruction(kspace, dimensions=(8, 8, 1)))


def test_a_call_leaves_nothing_to_the_next():
    bare = {"ProtonDensity": tissue()["ProtonDensity"]}
    sonde.release_memory()
    expected = sonde.bloch_simulation(bare, waveform())
    sonde.bloch_simulation(tissue(), waveform(), off_resonance=300, t1_array="T2", solver=1)
    assert_same(sonde.bloch_simulation(bare, waveform()), expected)


def test_notes():
    cube = sonde.stokes_synthesis({"FieldStrength": uniform(500, 900, (2, 3))}, **SPECTRUM)
    cube.notes["Wavelength"][0] -= 1
    assert sonde.stokes_profile(cube)["Wavelength"][0] == SPECTRUM["wavelengths"][0] - 1
    cube.notes["Wavelength"] = SPECTRUM["wavelengths"] / 10 * u.nm
    cube.notes["Remark"] = ["grün", "blau"]
    del cube.notes["SondeBackend"]
    profile = sonde.stokes_profile(cube)
    np.testing.assert_allclose(profile["Wavelength"], SPECTRUM["wavelengths"], 1e-12)
    assert profile.notes["Remark"] == ["grün", "blau"] and "SondeBackend" not in profile.notes


def test_quantities_are_converted():
    plain = {**tissue(), "OffResonance": uniform(-90, 90), "Velocity": uniform(0, 1, (4, 5, 6, 3))}
    expected = sonde.bloch_simulation(sonde.image(plain, **BOX), waveform(), gamma=40)
    units = {"T1": (u.ms, u.s), "T2": (u.ms, u.us), "OffResonance": (u.Hz, u.kHz)}
    units["Velocity"] = u.m / u.s, u.cm / u.s
    arrays = {**plain, **{name: (plain[name] * a).to(b) for name, (a, b) in units.items()}}
    phantom = sonde.image(arrays, (BOX["spacing"] * u.mm).to(u.m), BOX["origin"] * u.mm)
    found = sonde.bloch_simulation(phantom, waveform(), gamma=4e4 * u.Hz / u.mT)
    np.testing.assert_allclose(found["Magnetization"], expected["Magnetization"], atol=1e-4)
    assert phantom.units["T1"] == "s"

    gas = corona()
    expected = sonde.euv_image(sonde.image(gas, 300), length_scale=1e5)["AIA171"]
    si = {"T": gas["Temperature"] / 1e3 * u.kK, "Density": gas["Density"] * 1e3 * u.kg / u.m**3}
    found = sonde.euv_image(sonde.image(si, 0.3 * u.Mm), temperature_array="T")["AIA171"]
    np.testing.assert_allclose(found, expected, 1e-4)

    stretch = np.mgrid[:1, :9, :9][2][..., None] * [10.0, 0, 0] * u.um
    strain = sonde.strain(sonde.image({"Displacement": stretch}, 1 * u.mm), measure="Infinitesimal")
    np.testing.assert_allclose(strain["Strain"][..., 0], 0.01, 1e-5)


def test_wrong_units_are_refused():
    with pytest.raises(sonde.InputError, match="'T1' is in m, which cannot become ms"):
        sonde.bloch_simulation({"T1": uniform(1, 2) * u.m}, waveform())
    with pytest.raises(sonde.InputError, match="`flip_angle` is in s"):
        sonde.rf_pulse(flip_angle=1 * u.s)
    with pytest.raises(sonde.InputError, match="Leave out `relaxation_array_unit`"):
        sonde.bloch_simulation({"T1": uniform(1, 2) * u.s}, waveform(), relaxation_array_unit="s")
    counts = {f"AIA{band}": np.full((2, 2), 50) * u.DN for band in (94, 131, 171, 193, 211, 335)}
    with pytest.raises(sonde.InputError, match="Set `input_unit` to DN"):
        sonde.dem_inversion(counts)


def test_tables(tmp_path):
    columns = waveform()
    expected = sonde.bloch_simulation(tissue(), columns)
    frame_of_rows = pd.DataFrame(columns)
    frame_of_rows.to_csv(tmp_path / "plain.csv")
    frame_of_rows.to_csv(tmp_path / "excel.csv", sep=";", decimal=",", index=False)
    with_units = QTable({**columns, "Duration": columns["Duration"] * 1e3 * u.us})
    with_units["Gx"] = columns["Gx"] / 10 * u.G / u.cm
    for given in (
        *(frame_of_rows, frame_of_rows.set_index("Duration"), frame_of_rows.convert_dtypes()),
        *(frame_of_rows.assign(Note="text"), frame_of_rows.to_records(index=False)),
        *(with_units, sonde.table(dict(with_units)), sonde.table(columns).to_pyvista()),
        *(tmp_path / "plain.csv", str(tmp_path / "excel.csv"), frame_of_rows.to_xarray()),
        *(sonde.read(tmp_path / "plain.csv"), sonde.read(tmp_path / "excel.csv")),
    ):
        assert_same(sonde.bloch_simulation(tissue(), given), expected, 1e-6)
    np.testing.assert_array_equal(sonde.read(tmp_path / "plain.csv")["Gx"], columns["Gx"])


def test_a_signal_survives_pandas_and_csv(tmp_path):
    signal = sonde.bloch_simulation(sonde.image(tissue(), **BOX), waveform()).k_space
    sonde.write(tmp_path / "signal.csv", signal)
    place = sonde.image(shape=(3, 4, 5), spacing=1e-3)
    expected = sonde.mriq(place, signal, quantity="FHd")
    assert np.shares_memory(signal.complex("Signal"), signal["Signal"])
    as_complex = signal.copy()
    as_complex["Signal"] = signal.complex("Signal")
    for given in (signal.to_pandas(), tmp_path / "signal.csv", signal.to_xarray(), as_complex):
        assert_same(sonde.mriq(place, given, quantity="FHd"), expected, 1e-6)


def test_points(tmp_path):
    positions, arrays = (
        uniform(-5, 5, (9, 3)),
        {"T2": uniform(5, 90, 9), "Velocity": uniform(0, 1, (9, 3))},
    )
    cloud = sonde.points(positions, arrays)
    expected = sonde.bloch_simulation(cloud, waveform())
    assert expected["Magnetization"].shape == (9, 3) and expected.grid.positions is positions
    sonde.write(tmp_path / "spins.csv", cloud)
    columns = {**dict(zip("XYZ", positions.T)), **arrays}
    in_metres = QTable({**dict(zip("xyz", positions.T / 1e3 * u.m)), **arrays})
    for given in (columns, cloud.to_pandas(), tmp_path / "spins.csv", cloud.to_xarray(), in_metres):
        found = sonde.bloch_simulation(given, waveform())
        np.testing.assert_allclose(found["Magnetization"], expected["Magnetization"], atol=1e-5)
    with pytest.raises(sonde.InputError, match="order"):
        sonde.bloch_simulation(sonde.rf_pulse(), cloud)


@pytest.mark.parametrize("cells", [False, True])
def test_rectilinear_grids(cells):
    x, y, z = (300.0 * np.arange(count + cells) for count in (6, 5, 4))
    expected = sonde.euv_image(sonde.image(corona(), 300, cells=cells), length_scale=1e5)
    assert_same(sonde.euv_image(sonde.rectilinear(corona(), x * u.km, y, z)), expected, 1e-5)

    spins = sonde.bloch_simulation(
        sonde.rectilinear(tissue(), x**2 / 1e5, y / 99, z / 99), waveform()
    )
    assert spins.is_on_cells("Phase") == cells and spins["Phase"].shape == (4, 5, 6)
    same = sonde.bloch_simulation(
        sonde.as_data(spins.to_pandas()[["x", "y", "z", *tissue()]]), waveform()
    )
    np.testing.assert_allclose(spins["Phase"].ravel(), same["Phase"], atol=1e-3)

    stream, options = flow(), {"pulses": 8, "spectra": 2, "scatterers": 20}
    uneven, probe = sonde.rectilinear(stream, *stream.grid.coordinates), sonde.transducer(**PROBE)
    assert_same(
        sonde.doppler(uneven, probe, **options), sonde.doppler(stream, probe, **options), 1e-4
    )


def test_crop():
    data = sonde.image(tissue(), **BOX, direction=[[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    part = data.crop(x=slice(1, None, 2), z=slice(-2, None))
    np.testing.assert_allclose(part.grid.positions, data.grid.positions[-2:, :, 1::2])
    assert np.shares_memory(part["T1"], data["T1"]) and part["T1"][0, 0, 0] == data["T1"][2, 0, 1]
