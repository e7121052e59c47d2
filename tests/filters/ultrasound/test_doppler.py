"""Doppler of images, meshes and time series, against the Doppler equation."""

import numpy as np
import pytest
from harness import Data, assert_one_error, run, source
from paraview import simple

PRF = 6
SHIFT_PER_SPEED = 2 * 4 / 1.54 * np.cos(np.radians(60))  # kHz for each m/s
TOLERANCE = 0.02 * PRF


def probe(scale=1, **changes):
    """Looks at the origin from 25 mm away, against the flow along x and at 60 degrees to it."""
    settings = {"Elements": [12, 1], "ElementSize": [0.27, 2], "Frequency": 4, "Cycles": 6}
    settings |= {"Focus": [0, 0, 25], "ElevationFocus": 25, "MonopoleSpacing": 1}
    placed = simple.Transform(Input=simple.SondeTransducer(**{**settings, **changes}))
    placed.Transform.Rotate, placed.Transform.Scale = [0, -30, 0], [scale] * 3
    placed.Transform.Translate = [12.5 * scale, 0, -25 * np.sqrt(0.75) * scale]
    return placed


def poiseuille(speed, flat=False):
    """In a tube of radius 1 mm along x, or between two planes."""
    across = np.linspace(-1.1, 1.1, 23)
    z, y, _ = np.meshgrid(across, [0] if flat else across, np.arange(3), indexing="ij")
    velocity = speed * np.maximum(1 - y**2 - z**2, 0)[..., None] * [1, 0, 0]
    return Data({"Velocity": velocity}, (15, 0.1, 0.1), (-15, 0 if flat else -1.1, -1.1))


def doppler(flow, transducer=None, **changes):
    settings = {"PRF": PRF, "GateLength": 10, "DopplerAngle": 60, "Pulses": 64, "Spectra": 6}
    return simple.SondeDoppler(Input=flow, Transducer=transducer or probe(), **settings | changes)


def test_poiseuille_flow():
    stage = doppler(source(poiseuille(0.9)))
    image, table = run(stage), run(stage, 1)
    np.testing.assert_allclose(table["MeanFrequency"], 0.45 * SHIFT_PER_SPEED, atol=TOLERANCE)
    np.testing.assert_allclose(table["MeanVelocity"], table["MeanFrequency"] / SHIFT_PER_SPEED)
    np.testing.assert_allclose(table["PeakVelocity"], 0.9, rtol=0.08)
    velocity = image.corner[1] + image.spacing[1] * np.arange(64)
    assert velocity[0] == pytest.approx(-PRF / 2 / SHIFT_PER_SPEED)
    np.testing.assert_allclose(image["MeanPower"][0].sum(0), table["Power"])
    assert (
        image["Power"][0, (velocity < -0.1) | (velocity > 1.05)].sum() < 0.01 * image["Power"].sum()
    )
    assert (image["PowerDB"].min(), image["PowerDB"].max()) == (-40, 0)


def test_the_fastest_blood_aliases_first():
    """The spectrum of Poiseuille flow is flat, so a third of it lies beyond Nyquist here."""
    image = run(doppler(source(poiseuille(0.75 * PRF / SHIFT_PER_SPEED))))
    share = image["MeanPower"][0].sum(1) / image["MeanPower"].sum()
    assert share[:19].sum() == pytest.approx(1 / 3, abs=0.05)
    assert share[19:30].sum() < 0.01


@pytest.mark.parametrize("cells", [False, True])
def test_a_mesh_in_metres(cells):
    tube = simple.Threshold(Input=source(poiseuille(90)), Scalars=["POINTS", "Velocity"])
    tube.LowerThreshold, tube.UpperThreshold, tube.AllScalars = 1e-6, 100, 0
    mesh = simple.Transform(Input=simple.Tetrahedralize(Input=tube))
    mesh.Transform.Scale = [0.001] * 3
    mesh = simple.Calculator(Input=mesh, ResultArrayName="U", Function="Velocity * 1000")
    mesh = simple.PassArrays(Input=mesh, PointDataArrays=["U"])
    if cells:
        mesh = simple.PointDatatoCellData(Input=mesh)
    assert_one_error(run(doppler(mesh)), "metres", "LengthUnit")
    table = run(doppler(mesh, probe(0.001), LengthUnit="m", VelocityScale=0.01), 1)
    assert table["MeanFrequency"].mean() == pytest.approx(0.45 * SHIFT_PER_SPEED, abs=TOLERANCE)


@pytest.mark.parametrize("mesh", [False, True])
def test_a_flat_flow_is_the_same_along_its_normal(mesh):
    flow = source(poiseuille(-0.6, flat=True))
    if mesh:
        flow = simple.Threshold(
            Input=flow, Scalars=["POINTS", "Velocity"], LowerThreshold=-1, UpperThreshold=1
        )
        flow = simple.Tetrahedralize(Input=flow)
    for lines in (0, 1):
        table = run(doppler(flow, probe(LineSources=lines), Spectra=2), 1)
        np.testing.assert_allclose(table["MeanFrequency"], -0.4 * SHIFT_PER_SPEED, atol=TOLERANCE)


BEAM = np.array([-0.5, 0, np.sqrt(0.75)])
ACROSS = np.array([[np.sqrt(0.75), 0, 0.5], [0, 1, 0]])


def vessel(radius, coil=0.0, offset=(0, 0, 0), speed=0.9):
    """Poiseuille flow on hexahedra, at 60 degrees to the beam. With `coil` it winds round the beam
    at that distance; else it is straight, and oblique to all of the gate's axes."""
    along = np.linspace(-6, 6, 161 if coil else 13)[:, None, None, None]
    turn = np.sqrt(0.75) * along / coil if coil else np.full_like(along, 0.7)
    outward = np.cos(turn) * ACROSS[0] + np.sin(turn) * ACROSS[1]
    tangent = np.sqrt(0.75) * np.cross(BEAM, outward) - 0.5 * BEAM
    centre = offset + (coil * outward - 0.5 * along * BEAM if coil else along * tangent)
    angle, share = np.linspace(0, 2 * np.pi, 13)[:, None, None], np.linspace(0, 1, 7)[:, None]
    radial = np.cos(angle) * outward + np.sin(angle) * np.cross(tangent, outward)
    place = centre + radius * share * radial
    velocity = speed * (1 - share**2) * tangent + 0 * place
    return Data({"Place": place, "Velocity": velocity}, (1e-9,) * 3)


def on_its_mesh(frames, **times):
    return simple.WarpByVector(Input=source(frames, **times), Vectors=["POINTS", "Place"])


def close_probe():
    """Its beam is about 1 mm wide."""
    return probe(Elements=[32, 1], ElementSize=[0.27, 8], MonopoleSpacing=0.5)


def assert_poiseuille(flow, speed=0.9):
    """Gives the power."""
    table = run(doppler(flow, close_probe(), GateLength=2, Spectra=8), 1)
    assert table["MeanVelocity"].mean() == pytest.approx(speed / 2, rel=0.04)
    assert table["PeakVelocity"].mean() == pytest.approx(speed, rel=0.1)
    return table["Power"].mean()


@pytest.mark.parametrize(("coil", "tetrahedra"), [(0, True), (0.3, False)])
def test_a_vessel_thinner_than_the_beam(coil, tetrahedra):
    mesh = on_its_mesh(vessel(0.04, coil))
    assert_poiseuille(simple.Tetrahedralize(mesh) if tetrahedra else mesh)


def test_the_power_of_a_thin_vessel_goes_as_its_section():
    narrow, wider = (assert_poiseuille(on_its_mesh(vessel(radius))) for radius in (0.06, 0.12))
    assert wider / narrow == pytest.approx(4, rel=0.15)


def test_a_wide_vessel_does_not_hide_a_thin_one():
    thin = on_its_mesh(vessel(0.06))
    wide = on_its_mesh(vessel(0.6, offset=1.6 * ACROSS[1], speed=-0.3))
    both = simple.GroupDatasets(Input=[thin, wide])
    alone, beside = (
        run(doppler(flow, close_probe(), GateLength=2, Spectra=4, Scatterers=count))["MeanPower"]
        for flow, count in ((thin, 1000), (both, 6000))
    )
    assert beside[0, 40:].sum() == pytest.approx(alone[0, 40:].sum(), rel=0.25)


def test_vessels_that_cannot_be_resolved_are_refused():
    wall = simple.ExtractSurface(Input=on_its_mesh(vessel(0.05)))
    wall = simple.Calculator(Input=wall, ResultArrayName="Velocity", Function="0.5 * iHat")
    assert_one_error(run(doppler(wall, close_probe(), GateLength=2)), "too thin")


def test_a_thin_vessel_that_moves():
    frames = [vessel(0.08, offset=(0, 0.002 * i, 0)) for i in range(2)]
    assert_poiseuille(on_its_mesh(frames, times=(0, 0.1)))


@pytest.mark.parametrize("voxels", [2.5, 8])
def test_a_thin_vessel_in_an_image(voxels):
    across = np.arange(-12.3, 12) * 0.04 / voxels
    z, y, _ = np.meshgrid(across, across, range(2), indexing="ij")
    velocity = 0.9 * np.maximum(1 - (y**2 + z**2) / 0.04**2, 0)[..., None] * [1, 0, 0]
    step = across[1] - across[0]
    image = Data({"Velocity": velocity}, (30, step, step), (-15, across[0], across[0]))
    assert_poiseuille(source(image))


def test_a_thin_channel_on_a_flat_mesh():
    across = np.linspace(-1, 1, 11)[:, None, None, None] * np.ones((1, 1, 2, 1))
    image = Data({"Velocity": 0.9 * (1 - across**2) * [1, 0, 0]}, (30, 1, 0.004), (-15, 0, -0.02))
    mesh = simple.Threshold(Input=source(image), Scalars=["POINTS", "Velocity"], UpperThreshold=1)
    table = run(doppler(mesh, Spectra=3), 1)
    assert table["MeanVelocity"].mean() == pytest.approx(0.6, rel=0.04)


def test_a_time_series_is_heard_whole():
    times, speeds = (0, 200, 300, 700), (0.2, 1.0, -0.6, 0.4)
    flow = source([poiseuille(speed) for speed in speeds], times=times)
    assert_one_error(run(doppler(flow), 1, time=300), "whole numbers", "TimeScale")
    stage = doppler(flow, TimeScale=0.001, Spectra=12)
    table = run(stage, 1, time=300)
    assert 0 < table["Time"][0] < 0.01 and 0.69 < table["Time"][-1] < 0.7
    expected = 0.5 * np.interp(1000 * table["Time"], times, speeds) * SHIFT_PER_SPEED
    np.testing.assert_allclose(table["MeanFrequency"], expected, atol=TOLERANCE)
    stage.TimeRange, stage.Spectra = [0.2, 0.2 + 2 * 0.064 / PRF], 0
    np.testing.assert_allclose(run(stage, 1)["Time"], 0.2 + np.array([0.5, 1, 1.5]) * 0.064 / PRF)


def test_mistakes_get_one_message():
    flow = source(poiseuille(0.5))
    assert_one_error(run(doppler(flow, PRF=4000)), "PRF", "kHz")
    assert_one_error(run(doppler(flow, Gate=[0, 0, -3])), "behind")
    assert_one_error(run(doppler(flow, Gate=[0, 0, 90])), "misses the flow")
    assert_one_error(run(doppler(flow, probe(Cycles=0))), "continuous")
    assert_one_error(run(doppler(simple.MaskPoints(Input=flow, OnRatio=1))), "only points")
    assert_one_error(run(doppler(source(poiseuille(500)))), "VelocityScale", "mm/s")
    assert not run(doppler(source(poiseuille(500)), VelocityScale=0.001)).errors
    still = run(doppler(source(poiseuille(0))))
    assert len(still.warnings) == 1 and not still["Power"].any()
