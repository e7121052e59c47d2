"""Time series, and the choice of readers and writers."""

import pickle
import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
import sonde
from astropy.io import fits
from scenes import PROBE, assert_same, flow, frame, tissue, waveform


@pytest.fixture
def folder(tmp_path):
    """Three frames, 45 s apart, whose names do not tell their order."""
    for step, name in enumerate("cab"):
        cards = {"CDELT1": 0.5, "CDELT2": 0.5, "CUNIT1": "arcsec", "CUNIT2": "arcsec"}
        cards["DATE-OBS"] = f"2014-01-01T00:0{45 * step // 60}:{45 * step % 60:02}"
        fits.writeto(tmp_path / f"{name}.fits", frame(step), fits.Header(cards.items()))
    (tmp_path / "README.md").touch()
    return tmp_path


def test_files_as_a_series(folder, monkeypatch):
    monkeypatch.chdir(folder)
    ways = [
        sonde.read(given)
        for given in (folder, "*.fits", folder.glob("?.fits"), ["[ab].fits", "c.fits"])
    ]
    monkeypatch.chdir(folder.parent)
    for series in (*ways, pickle.loads(pickle.dumps(ways[0]))):
        assert series.times.tolist() == [0, 45, 90]
        np.testing.assert_array_equal(series.stack("Image")[:, 0], [frame(i) for i in range(3)])
    assert series.at(1 * u.min).time == 45 and series[1:][0].time == 45
    assert_same(sonde.read(folder, time=90), series[-1])
    with pytest.raises(sonde.InputError, match="run from 0 to 90"):
        sonde.read(folder, time=-1)
    with pytest.raises(sonde.UsageError, match=r"\[-1\]\['Image'\]"):
        series["Image"]


def test_tracking_a_series_as_the_filter_does(folder):
    reader, tracker = sonde.vtkSondeFITSReader(), sonde.vtkSondeCorrelationTracking()
    reader.SetFileName(list(map(str, folder.glob("*.fits"))))
    tracker.SetInputConnection(reader.GetOutputPort())
    tracker.SetAverageFrames(2)
    tracker.UpdateTimeStep(90.0)
    expected = sonde.as_data(tracker.GetOutput())
    assert expected["Valid"].mean() > 0.5 and "VelocityKmS" in expected

    flows = sonde.correlation_tracking(sonde.read(folder), average_frames=2)
    assert flows.times.tolist() == [0, 45, 90] and not flows[0]["Valid"].any()
    assert_same(flows[-1], expected)
    read_apart = [sonde.read(path) for path in sorted(folder.glob("*.fits"))]
    for given in (folder, read_apart):
        assert_same(sonde.correlation_tracking(given, average_frames=2, time=90), expected)
    with pytest.warns(sonde.SondeWarning, match="no earlier frame"):
        sonde.correlation_tracking(folder, time=0)


def test_a_single_frame_is_not_paired_with_an_earlier_call(folder):
    for step in sonde.read(folder):
        with pytest.raises(sonde.InputError, match="single frame"):
            sonde.running_difference(step)


def test_lists_of_frames():
    frames = np.array([frame(step) for step in range(3)])
    counted = sonde.correlation_tracking(list(frames))
    timed = sonde.correlation_tracking(sonde.series(frames, [0, 2, 4] * u.min), length_scale=1e5)
    assert np.nanmedian(counted[2]["Velocity"][..., 0]) == pytest.approx(0.8, abs=0.02)
    assert np.nanmedian(timed[2]["VelocityKmS"][..., 0]) == pytest.approx(0.8 / 120, rel=0.03)
    with pytest.raises(sonde.InputError, match="must rise"):
        sonde.series(frames, [0, 2, 1])


def test_strain_accumulates_and_follows_a_change_in_place():
    stretch = np.mgrid[:1, :12, :14][2][..., None] * [0.01, 0, 0]
    motion = sonde.series([{"Displacement": stretch}] * 4)
    for rate in (0.01, 0.02):
        followed = sonde.lagrangian_strain(motion, sonde.points([5, 5, 0]))
        x = [step.grid.positions[0, 0] for step in followed]
        np.testing.assert_allclose(x, 5 * (1 + rate) ** np.arange(4), 1e-6)
        assert followed[-1].curves["Time"].tolist() == [0, 1, 2, 3]
        stretch *= 2


def test_doppler_spans_a_series():
    series = sonde.series([flow(0.1), flow(0.3), flow(0.5)], [0, 0.5, 1])
    heard = sonde.doppler(series, sonde.transducer(**PROBE), pulses=32, spectra=3, scatterers=50)
    speeds = heard.velocities["MeanVelocity"]
    assert 0 < speeds[0] < speeds[1] < speeds[2]


def test_animations():
    steps = sonde.bloch_simulation(tissue(), waveform(), animation_steps=3)
    assert_same(steps[-1], sonde.bloch_simulation(tissue(), waveform()), 1e-6)
    assert_same(
        steps[1],
        sonde.bloch_simulation(tissue(), waveform(), animation_steps=3, time=steps.times[1]),
    )
    place, probe = sonde.points([0, 0, 8]), sonde.transducer(**PROBE)
    waves = sonde.ultrasound_field(place, probe, animation_steps=9)
    assert_same(waves[5], sonde.ultrasound_field(place, probe, time=waves.times[5] * u.us), 1e-5)


def test_writing_a_series(folder):
    series, out = sonde.read(folder), folder / "out"
    out.mkdir()
    sonde.write(out / "step.fits", series)
    np.testing.assert_array_equal(sonde.read(out).stack("Image"), series.stack("Image"))
    assert sonde.read(out).times.tolist() == [0, 45, 90]
    for name in ("one.fits", "one.vti"):
        sonde.write(folder / name, series, time=45)
        assert_same(sonde.read(folder / name).on_points("Image"), series[1])
    with pytest.raises(sonde.InputError, match="Choose a `time`"):
        sonde.write(out / "all.vti", series)


def test_bad_files(folder):
    with pytest.raises(FileNotFoundError, match="SP3D"):
        sonde.read(folder / "SP3D*.fits")
    with pytest.raises(sonde.FileError, match=r"none of .*\*\.fits"):
        sonde.read(folder / "README.md")
    with pytest.raises(sonde.UsageError, match="Did you mean 'hdu'"):
        sonde.read(folder, HDU=0)
    (folder / "a.fits").write_bytes((folder / "a.fits").read_bytes()[:4000])
    with pytest.raises(sonde.FileError, match="a.fits' is cut short"):
        sonde.running_difference(folder)
    (folder / "pulse.seq").touch()
    with pytest.raises(sonde.FileError, match="several kinds"):
        sonde.read(folder)
    for name in ("no/such.csv", "no/such.fits", "picture.png", "image.vtp", "README.md"):
        with pytest.raises(sonde.FileError):
            sonde.write(folder / name, tissue())
    assert (folder / "README.md").stat().st_size == 0 and len(list(folder.iterdir())) == 5


def test_a_step_that_vanishes_is_reported_from_inside_a_stage(folder):
    series = sonde.read(folder)
    (folder / "a.fits").unlink()
    with pytest.raises(sonde.FileError, match="a.fits' cannot be opened"):
        sonde.running_difference(series)


def test_numpy_alone_will_do(folder):
    script = """if True:
        import pydoc, sys
        for name in "vtkmodules pyvista astropy sunpy xarray pandas scipy".split():
            sys.modules[name] = None
        import sonde
        from sonde import *
        write("flow.fits", correlation_tracking("?.fits", time=90))
        assert "stokes_inversion(" in pydoc.render_doc(sonde, renderer=pydoc.plaintext)
        try:
            read("flow.fits").to_pyvista()
        except ImportError as error:
            print(error)"""
    assert b"pip install pyvista" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=folder
    )
