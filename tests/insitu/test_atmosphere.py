"""The example: what it sees in situ is what its snapshots show afterwards."""

import re
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from harness import assert_close, run
from harness.launch import finish, on_ranks
from matplotlib.image import imread
from paraview import simple

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/insitu"
OBSERVE = (EXAMPLE / "observe.py").read_text()
SNAPSHOTS = 'simple.CreateExtractor("VTPD", simulation).Writer.FileName = "cube_{timestep}.vtpd"\n'


def test_in_situ_equals_post_processing_and_memory_stays_flat(program, tmp_path):
    (tmp_path / "script.py").write_text(OBSERVE + SNAPSHOTS + "picture.Trigger.Frequency = EVERY\n")
    options = ["--script", "script.py", "--steps", 500, "--columns", 16]
    printed = finish(on_ranks(2, program("solar_mhd"), *options), cwd=tmp_path)
    megabytes = [float(size) for size in re.findall(r"peak memory ([\d.]+) MB", printed)]
    assert len(megabytes) == 5 and megabytes[-1] < 1.02 * megabytes[1]
    assert imread(tmp_path / "in-situ_000500.png")[..., :3].std() > 0.05

    earlier, later = (
        simple.SondeContinuumImage(
            Input=simple.OpenDataFile(str(tmp_path / f"cube_{step}.vtpd")),
            PeriodicSides=1,
            ComputeOpticalDepth=0,
        )
        for step in (450, 500)
    )
    intensity = fits.getdata(tmp_path / "continuum_000500.fits")
    assert_close(intensity, run(later)["Intensity"][0], 1e-5)
    assert intensity.std() > 0.02 * intensity.mean()

    flow = simple.SondeCorrelationTracking(
        Input=earlier, Next=later, PeriodicSides=1, WindowSigma=3, SearchRadius=4
    )
    displacement = np.moveaxis(fits.getdata(tmp_path / "flow_000500.fits", "Displacement"), 0, -1)
    assert np.isfinite(displacement).mean() > 0.5
    assert_close(displacement, run(flow)["Displacement"][0], 1e-5)

    inferred, true = (
        fits.getdata(tmp_path / f"{name}_field_000500.fits", "MagneticField")[2]
        for name in ("inferred", "true")
    )
    spectra = simple.SondeStokesImage(
        Input=later.Input,
        PeriodicSides=1,
        VelocityScale=1e-5,
        MagneticFieldScale=(4 * np.pi) ** 0.5,
        LogOpticalDepth=-0.5,
        Lines="FeI6173",
    )
    assert_close(true, run(spectra, 1)["MagneticField"][0, ..., 2], 1e-5)
    assert np.corrcoef(inferred.ravel(), true.ravel())[0, 1] > 0.9


def test_the_layers_are_inferred_in_situ(program, tmp_path):
    options = ["--script", EXAMPLE / "observe_depth.py", "--steps", 250, "--columns", 12]
    finish(on_ranks(2, program("solar_mhd"), *options), cwd=tmp_path)
    inferred, true = (
        fits.getdata(tmp_path / f"{name}_layers_000250.fits", "Temperature")
        for name in ("inferred", "true")
    )
    assert inferred.shape == true.shape == (51, 12, 12)
    assert np.median(np.abs(inferred - true)[20:40]) < 100


def test_the_flare_is_seen_as_in_its_snapshots(program, tmp_path):
    (tmp_path / "script.py").write_text((EXAMPLE / "observe_flare.py").read_text() + SNAPSHOTS)
    options = ["--scenario", "flare", "--script", "script.py", "--steps", 20, "--columns", 16]
    finish(on_ranks(2, program("solar_mhd"), *options), cwd=tmp_path)
    view = {"ViewInclination": 30, "PeriodicSides": 1, "VelocityScale": 1e-5}
    cubes = (simple.OpenDataFile(str(tmp_path / f"cube_{step}.vtpd")) for step in (10, 20))
    earlier, later = (run(simple.SondeEUVImage(Input=cube, **view))["AIA193"][0] for cube in cubes)
    assert_close(fits.getdata(tmp_path / "aia_000020.fits", "AIA193"), later, 1e-5)
    assert_close(fits.getdata(tmp_path / "wave_000020.fits"), later - earlier, 1e-3)
    assert np.abs(later - earlier).max() > 0.01 * later.mean()


FLOW = (EXAMPLE / "observe_flow.py").read_text()


def vectors(path, name):
    return np.moveaxis(fits.getdata(path, name), 0, -1)


def test_the_flow_through_a_layer_is_the_true_one(program, tmp_path):
    (tmp_path / "script.py").write_text(FLOW + SNAPSHOTS)
    options = ["--scenario", "cell", "--script", "script.py", "--steps", 40]
    assert "WARN" not in finish(on_ranks(2, program("solar_mhd"), *options), cwd=tmp_path)
    layers = [tmp_path / f"true_flow_{step:06d}.fits" for step in (30, 40)]
    true = np.mean([vectors(path, "Velocity") for path in layers], 0) * 1e-5
    field = np.mean([vectors(path, "MagneticField") for path in layers], 0) * (4 * np.pi) ** 0.5
    inferred = tmp_path / "inferred_flow_000040.fits"
    found = vectors(inferred, "VelocityKmS")
    assert np.sum(found * true, (0, 1)) / np.sum(true**2, (0, 1)) == pytest.approx(1, abs=0.1)
    assert np.std(found - true) < 0.25 * np.std(true)
    energy = np.cross(field, np.cross(1e5 * true, field))[..., 2] / (4 * np.pi)
    assert fits.getdata(inferred, "PoyntingFlux").sum() == pytest.approx(energy.sum(), rel=0.1)

    earlier, later = (simple.OpenDataFile(str(tmp_path / f"cube_{step}.vtpd")) for step in (30, 40))
    settings = {"Layer": 11, "PeriodicSides": "On", "MagneticFieldScale": (4 * np.pi) ** 0.5}
    flow = simple.SondeDAVE4VM(Input=earlier, Next=later, **settings)
    flow.TimeInterval = np.ptp([fits.getheader(path)["DATATIME"] for path in layers])
    for name in ("PoyntingFlux", "HelicityFlux"):
        assert_close(fits.getdata(inferred, name), run(flow)[name][0], 1e-5)


def test_a_field_that_cannot_show_the_granules_flow_is_not_valid(program, tmp_path):
    """It starts out even, and is then swept into lanes that are one cell wide."""
    options = ["--script", EXAMPLE / "observe_flow.py", "--steps", 300, "--columns", 24]
    printed = finish(on_ranks(2, program("solar_mhd"), *options), cwd=tmp_path)
    assert "too even" in printed and "not resolved" in printed
    for step in (20, 300):
        assert fits.getdata(tmp_path / f"inferred_flow_{step:06d}.fits", "Valid").mean() < 0.01
