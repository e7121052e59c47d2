"""Ultrasound channel data in UFF, PICMUS and MAT files, imaged with no settings."""

import dataclasses
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import assert_one_error, data_file, relative_l2, run
from paraview import simple
from samples.channel_files import (
    Scan,
    Wave,
    must_variables,
    row,
    write_mat,
    write_picmus,
    write_uff,
)

PLANES = tuple(Wave(angle) for angle in (-0.25, 0.0, 0.2))


def beamformer(reader, **properties):
    probe = simple.OutputPort(reader, 1)
    return simple.SondeBeamformer(Input=reader, Transducer=probe, **properties)


def read(path, **properties):
    return simple.SondeChannelDataReader(FileName=str(path), **properties)


def worst_miss(path, targets, **properties):
    """In mm, of the brightest pixels near the targets."""
    image = run(beamformer(read(path, **properties), Spacing=[0.04, 0, 0.02]))
    assert not image.warnings
    envelope = image["Envelope"][:, 0]
    z, x = np.indices(envelope.shape)
    x, z = image.corner[0] + x * image.spacing[0], image.corner[2] + z * image.spacing[2]
    misses = []
    for target in targets:
        gap = np.hypot(x - target[0], z - target[1])
        brightest = np.argmax(envelope * (gap < 2))
        assert image["Valid"].flat[brightest]
        misses.append(gap.flat[brightest])
    return max(misses)


def assert_in_place(path, scan, **properties):
    assert worst_miss(path, 1e3 * np.array(scan.targets), **properties) < 0.05


def test_pyuffs_file_has_its_targets_and_two_time_steps():
    path = data_file("ultrasound/us_files/two_points_iq.uff")
    assert worst_miss(path, [(-2, 12), (3, 17)]) < 0.03
    reader = simple.OpenDataFile(str(path))
    np.testing.assert_allclose(reader.TimestepValues, [0, 0.003])
    with h5py.File(path) as file:
        second = file["channel_data/data/imag"][1]
    np.testing.assert_array_equal(run(reader, time=0.003)["RF"][..., 1], second)


UFF_SCANS = {
    "one plane wave": Scan(),
    "plane waves with delays": Scan(waves=(Wave(-0.2, delay=-1e-6), Wave(0.1, delay=2e-6))),
    "iq": Scan(waves=PLANES, is_iq=True),
    "diverging": Scan(waves=tuple(Wave.through(x, -8e-3, 1e-6) for x in (-2e-3, 3e-3))),
    "convex": Scan(waves=PLANES, elements=row(radius=0.02)),
    "single elements": Scan(waves=tuple(Wave.through(x, 0) for x in row()[0, 3::8])),
    "line scan": Scan(waves=tuple(Wave.through(x, 0.03) for x in row()[0])),
    "sector": Scan(waves=tuple(Wave(a, 0.04) for a in np.linspace(-0.2, 0.2, 21))),
    "tiny echoes": Scan(amplitude=1e-23),
}


@pytest.mark.parametrize("scan", UFF_SCANS.values(), ids=UFF_SCANS)
def test_uff(scan, tmp_path):
    assert_in_place(write_uff(tmp_path / "scan.uff", scan), scan)


@pytest.mark.parametrize("is_iq", [False, True])
def test_picmus_and_the_frequency_that_it_lacks(is_iq, tmp_path):
    scan = Scan(waves=PLANES, is_iq=is_iq)
    path = write_picmus(tmp_path / "scan.hdf5", scan)
    assert_in_place(path, scan)
    assert run(simple.OpenDataFile(path), 1).fields["Frequency"] == pytest.approx(4, 0.02)
    assert run(read(path, Frequency=4.2), 1).fields["Frequency"] == 4.2


def test_plane_waves_by_hand_on_picmus_clock(tmp_path):
    reader = read(write_picmus(tmp_path / "scan.hdf5", Scan(waves=(Wave(-0.25), Wave(0.25)))))
    angles = {"Transmits": "PlaneWaves", "AngleRange": np.degrees([-0.25, 0.25]).tolist()}
    by_hand = run(beamformer(reader, TimeFromCentre=1, **angles))
    assert relative_l2(by_hand["RF"], run(beamformer(reader))["RF"]) < 1e-3


@pytest.mark.parametrize("version", ["6", "7", "7.3"])
@pytest.mark.parametrize("is_iq", [False, True])
def test_must(version, is_iq, tmp_path):
    scan = Scan(waves=PLANES, is_iq=is_iq, frames=2)
    path = write_mat(tmp_path / "scan.mat", must_variables(scan), version)
    assert_in_place(path, scan)
    later = run(read(path), time=1)["RF"]
    np.testing.assert_allclose(later[..., 0] if is_iq else later, scan.signal()[1].real, atol=0.51)


def test_musts_convex_array_has_its_origin_on_the_chord(tmp_path):
    elements = row(64, radius=0.015)
    elements[2] -= elements[2, 0]
    scan = Scan(((-2e-3, 12e-3), (3e-3, 16e-3)), (Wave.through(0, -0.012),), elements)
    variables = must_variables(scan, radius=0.015, height=5e-3, focus=0.02)
    assert_in_place(write_mat(tmp_path / "convex.mat", variables), scan)


def test_frames_become_ensembles_or_time_steps(tmp_path):
    scan = Scan(frames=10, waves=PLANES[:2])
    fast, slow = (write_uff(tmp_path / f"{prf}.uff", scan, prf) for prf in (8000, 60))
    flow = run(simple.SondeColorDoppler(Input=beamformer(read(fast)), ClutterFilter="None"))
    assert flow.fields["NyquistVelocity"] == pytest.approx(0.385)
    assert flow["Velocity"].flat[flow["Power"].argmax()] == pytest.approx(0.04, 0.03)
    np.testing.assert_allclose(read(slow).TimestepValues, np.arange(10) / 30)
    parts = read(fast, Ensemble=4)
    np.testing.assert_allclose(parts.TimestepValues, [0, 1e-3, 1.5e-3])
    last = run(parts, time=1.5e-3)["RF"]
    np.testing.assert_allclose(last, scan.signal()[6:].reshape(last.shape), atol=1e-3)
    assert_one_error(run(read(fast, Ensemble=11)), "Ensemble", "10 frames")


def test_one_of_several_data_sets(tmp_path):
    path = write_uff(tmp_path / "two.uff", Scan(), name="a")
    write_uff(path, Scan(waves=PLANES), name="b", mode="a")
    assert "Dataset" in run(read(path)).warnings[0]
    assert run(read(path, Dataset="b"))["RF"].shape[0] == 3
    assert_one_error(run(read(path, Dataset="c")), "a, b")


def test_an_unknown_layout_is_told_what_was_looked_for(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["data/raw"] = np.ones((4, 5))
    assert_one_error(run(read(tmp_path / "other.h5")), "uff.channel_data", "US_DATASET0000")
    (tmp_path / "text.uff").write_text("    -1\n    58\n")
    assert_one_error(run(read(tmp_path / "text.uff")), "UFF", "PICMUS", "MAT")
    path = write_mat(tmp_path / "other.mat", {"RcvData": np.ones((4, 5)), "Trans": {"id": 1}})
    assert_one_error(run(read(path)), "RF or IQ", "param", "RcvData, Trans")


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"TXdelay": None}, ["param.TXdelay"]),
        ({"fs": None}, ["param.fs"]),
        ({"fs": 16.0}, ["sampling frequency", "SI"]),
        ({"Nelements": 64}, ["32 columns"]),
        ({"TXdelay": np.zeros((2, 32))}, ["2 transmits"]),
    ],
)
def test_what_a_mat_file_lacks_is_named(parameters, words, tmp_path):
    path = write_mat(tmp_path / "scan.mat", must_variables(Scan(), **parameters))
    assert_one_error(run(read(path)), *words)


def test_rf_below_its_frequency_is_not_guessed_at(tmp_path):
    path = write_uff(tmp_path / "scan.uff", Scan(), has_pulse=False)
    with h5py.File(path, "r+") as file:
        file["channel_data/sampling_frequency"][...] = 3e6
    assert_one_error(run(read(path)), "Set Frequency")


@pytest.mark.parametrize("version", ["6", "7"])
def test_a_damaged_mat_file_is_read_or_refused(version, tmp_path):
    scan = dataclasses.replace(Scan(elements=row(4), frames=2), duration=2e-6)
    whole = Path(write_mat(tmp_path / "whole.mat", must_variables(scan), version)).read_bytes()
    (tmp_path / "cut.mat").write_bytes(whole[:-40])
    assert_one_error(run(read(tmp_path / "cut.mat")), "no whole MAT file")
    random, refused = np.random.default_rng(1), 0
    reader = read(tmp_path / "whole.mat")
    for number in range(150):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(124, damaged.size, 2)] = random.integers(0, 256, 2)
        damaged.tofile(path := tmp_path / f"{number}.mat")
        reader.FileName = str(path)
        result = run(reader)
        assert len(result.errors) == (not result.arrays)
        refused += len(result.errors)
    assert refused > 10
