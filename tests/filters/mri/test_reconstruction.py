"""Sonde MRI Reconstruction on scanner data, and on phantoms scanned by the Bloch simulation."""

import numpy as np
import pytest
from harness import Data, Table, assert_close, assert_one_error, data_file, relative_l2, run, source
from paraview import simple
from samples.kspace import as_complex, pairs, random_values, read_cfl, table


def spiral_set(name, **settings):
    folder = data_file(f"kspace/{name}")
    rows = simple.SondeCFLReader(
        FileName=str(folder / "ksp.cfl"), TrajectoryFileName=str(folder / "traj.cfl")
    )
    maps = simple.SondeCFLReader(FileName=str(folder / "sens.cfl"))
    return simple.SondeMRIReconstruction(Input=rows, Sensitivities=maps, **settings), folder


# mri-nufft's report 107: a trajectory in BART's unit was wrapped and ruined.
@pytest.mark.parametrize(("name", "weight"), [("mri_spiral2d", 0.05), ("mri_spiral3d", 0.1)])
def test_spiral_sets_match_the_minimiser_and_bart(name, weight):
    proxy, folder = spiral_set(name, Lambda=weight)
    result = run(proxy)
    image = as_complex(result["Image"]).squeeze().T
    assert_close(image, read_cfl(folder / "exact_ls").squeeze(), 1e-3)
    assert_close(image, read_cfl(folder / "bart_pics").squeeze(), 0.025)
    polar = result["Magnitude"] * np.exp(1j * np.radians(result["Phase"]))
    assert_close(polar.squeeze().T, image, 1e-5)


def test_q_is_kept_and_gridding_is_close():
    proxy, _ = spiral_set("mri_spiral2d")
    assert not run(proxy).fields["PlanReused"]
    proxy.Lambda = 0.05
    solved = run(proxy)
    assert solved.fields["PlanReused"]
    proxy.Method = "Gridding"
    assert_close(run(proxy)["Magnitude"], solved["Magnitude"], 0.15)
    proxy.Dimensions = [32, 32, 1]
    assert_one_error(run(proxy), "Sensitivities", "Dimensions")


# ---- The loop. The object is smooth, so that any matrix can show it, and has no symmetry. ----


def density(x, y, z):
    def blob(x0, y0, width):
        return np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / width**2)

    return (blob(0, -10, 35) + 2 * blob(40, 25, 16)) * (1 + z / 12)


def positions(corner, spacing, shape, direction):
    indices = np.stack(np.indices(shape)[::-1], -1)
    return np.moveaxis(corner + (indices * spacing) @ np.transpose(direction), -1, 0)


def phantom(heights=(0.0,), shift=(12.0, -8.0, 0.0), unit=1.0, **arrays):
    spacing = np.array([3.0, 2.5, np.ptp(heights) / max(len(heights) - 1, 1) or 1.0])
    corner = np.add((-90.0, -90.0, heights[0]), shift)
    x, y, z = positions(corner, spacing, (len(heights), 73, 61), np.eye(3))
    arrays = {"ProtonDensity": density(x, y, z), **{k: f(x, y, z) for k, f in arrays.items()}}
    return Data(arrays, tuple(spacing / unit), tuple(corner / unit))


def scanned(spins, sequence, **settings):
    if isinstance(sequence, str):
        sequence = simple.SondePulseqReader(FileName=str(data_file(f"bloch/{sequence}.seq")))
    proxy = simple.SondeBlochSimulation(Input=source(spins), Waveform=sequence, **settings)
    return simple.OutputPort(proxy, 1)


def error_of(result, unit=1.0, expected=density):
    image = result["Magnitude"]
    places = positions(result.corner, result.spacing, image.shape, result.direction)
    return relative_l2(image, expected(*(unit * places)))


@pytest.mark.parametrize(
    ("sequence", "heights", "shape"),
    [
        ("epi/epi_100x100", (0.0,), (1, 100, 100)),
        ("seq/epi_se_v15", (0.0,), (1, 64, 64)),
        ("seq/spiral_v15", (1.5,), (4, 64, 64)),
    ],
)
def test_sequences_give_the_phantom_back(sequence, heights, shape):
    rows = scanned(phantom(heights), sequence, SignalModel="Spins")  # which have no slice profile
    assert run(simple.SondeMRIReconstruction(Input=rows))["Magnitude"].shape == shape
    result = run(simple.SondeMRIReconstruction(Input=rows, Slice=shape[0] // 2))
    assert error_of(result) < 0.02


def test_slices_are_stacked_in_their_places():
    spins = phantom(np.linspace(-4.5, 4.5, 10))
    result = run(simple.SondeMRIReconstruction(Input=scanned(spins, "seq/epi_v15")))
    assert result["Magnitude"].shape == (3, 64, 64)
    np.testing.assert_allclose([result.corner[2], result.spacing[2]], [-3, 3], atol=0.01)
    assert list(result.fields["PlanReused"]) == [0, 1, 1]
    assert error_of(result) < 0.1  # a sinc pulse's profile is no box, and neighbours share spins


def two_coils(x, y, _):
    return pairs(np.stack([1 + 0.004 * x + 0.5j, 1j - 0.003j * y], -1))


def test_length_unit_and_coils_carry_over():
    spins = phantom(unit=1000.0, Sensitivities=two_coils)
    rows = scanned(spins, "epi/epi_100x100", LengthUnit="m")
    result = run(simple.SondeMRIReconstruction(Input=rows, Sensitivities=source(spins)))
    assert error_of(result, 1000.0) < 0.005
    assert np.abs(result["Phase"][result["Magnitude"] > 0.1] - 90).max() < 1
    result = run(simple.SondeMRIReconstruction(Input=rows))
    assert (
        error_of(result, 1000.0, lambda *p: density(*p) * np.linalg.norm(two_coils(*p), axis=-1))
        < 0.005
    )


@pytest.mark.parametrize(
    ("sequence", "spins", "unit"),
    [
        ("epi/epi_100x100", {"unit": 10.0, "shift": (20.0, -15.0, 0.0)}, "cm"),
        ("seq/epi_v15", {"heights": (-3.0, 0.0, 3.0), "Sensitivities": two_coils}, "mm"),
        ("seq/spiral_v15", {"heights": (1.5,), "unit": 1000.0}, "m"),
    ],
)
def test_a_signal_survives_a_csv_file(tmp_path, sequence, spins, unit):
    rows = scanned(phantom(**spins), sequence, LengthUnit=unit)
    simple.SaveData(str(tmp_path / "signal.csv"), rows)
    read = simple.OpenDataFile(str(tmp_path / "signal.csv"))
    result, expected = (run(simple.SondeMRIReconstruction(Input=x)) for x in (read, rows))
    assert_close(result["Image"], expected["Image"], 2e-3)
    np.testing.assert_allclose(result.spacing, expected.spacing, rtol=2e-5)
    np.testing.assert_allclose(result.corner, expected.corner, atol=2e-3 * expected.spacing[0])


def test_a_signal_says_what_it_has_lost():
    columns = run(scanned(phantom(), "seq/epi_se_v15"), 1).arrays
    backwards = {name: values[::-1].copy() for name, values in columns.items()}
    del columns["PackedNotes"]
    for rows in (source(Table(columns)), source(Table(backwards))):
        assert_one_error(run(simple.SondeMRIReconstruction(Input=rows)), "lost", "LengthUnit")
        result = run(simple.SondeMRIReconstruction(Input=rows, LengthUnit="mm"))
        assert result["Magnitude"].shape == (1, 64, 64)


def test_five_digits_of_k_keep_the_matrix():
    k = np.mgrid[-128:128, -128:128, :1].T.reshape(-1, 3) / 0.093
    rounded = np.array([float(f"{value:.5g}") for value in k.ravel()]).reshape(k.shape)
    rows = source(table(rounded, random_values(len(k), 1)))
    result = run(simple.SondeMRIReconstruction(Input=rows, TrajectoryUnit="PerMetre", Iterations=1))
    assert result["Magnitude"].shape == (1, 256, 256)
    np.testing.assert_allclose(result.spacing[:2], 93 / 256, rtol=5e-5)


def test_off_resonance_shifts_an_epi_image():
    rows = scanned(phantom(), "epi/epi_100x100", OffResonance=40.0)
    samples = run(rows, 1)
    seconds, k = 1e-3 * samples["Time"].reshape(100, 100).mean(1), samples["Ky"][::100]
    shift = 1e3 * 40.0 * np.diff(seconds).mean() / np.diff(k).mean()
    result = run(simple.SondeMRIReconstruction(Input=rows))
    assert abs(shift) > 5
    assert error_of(result, expected=lambda x, y, z: density(x, y - shift, z)) < 0.02


def test_oblique_slice_and_repetitions():
    """Two passes over a tilted plane of k, which see a spin of size 1 and then of size 3."""
    tilt = np.array([[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]])
    k = np.tile(np.mgrid[-8:8, -8:8, :1].T.reshape(-1, 3) / 0.16, (2, 1)) @ tilt.T
    spin = tilt @ (0.03, -0.02, 0.05)
    signal = np.repeat([1, 3], 256) * np.exp(-2j * np.pi * k @ spin)
    fields = {"TrajectoryUnit": "1/m", "SlicePositions": [0.05], "SliceNormal": tilt[:, 2]}
    rows = source(
        Table(table(k, signal[:, None], Repetition=np.arange(512) // 256).columns, fields)
    )
    for repetition, size in ((0, 1), (1, 3), (-1, 2)):
        result = run(simple.SondeMRIReconstruction(Input=rows, Repetition=repetition, Lambda=0))
        image = as_complex(result["Image"])[..., 0]
        places = positions(result.corner, result.spacing, image.shape, result.direction)
        assert_close(
            image, 16.0 * size * (np.linalg.norm(places.T - 1e3 * spin, axis=-1).T < 1e-3), 1e-4
        )
    assert_one_error(run(simple.SondeMRIReconstruction(Input=rows, Repetition=2)), "at most 1")


@pytest.mark.parametrize(
    ("reach", "signal", "settings", "words"),
    [
        (0.5, 1.0, {}, "another unit"),
        (0.5, 1.0, {"Dimensions": [32, 32, 1]}, "another unit"),
        (64.0, 1.0, {"Dimensions": [32, 32, 1]}, "another unit"),
        (16e3, 1.0, {}, "another unit"),
        (0.064, 1.0, {"TrajectoryUnit": "PerMetre", "FieldOfView": [250, 250, 0]}, "another unit"),
        (np.nan, 1.0, {}, "Kx of sample 0 is NaN"),
        (16.0, np.nan, {}, "Signal of sample 0 is NaN"),
        (16.0, 1.0, {"Dimensions": [10**6] * 3}, "Dimensions"),
        (16.0, 1.0, {"FieldOfView": [-1, 0, 0]}, "FieldOfView"),
    ],
)
def test_bad_input(reach, signal, settings, words):
    k = np.random.default_rng(0).uniform(-1, 1, (900, 3)) * (reach, reach, 0)
    rows = source(table(k, signal * random_values(900, 1)))
    assert_one_error(run(simple.SondeMRIReconstruction(Input=rows, **settings)), words)


def test_a_waveform_is_no_kspace():
    result = run(simple.SondeMRIReconstruction(Input=simple.SondeRFPulse()))
    assert_one_error(result, "no k-space table", "second output")
