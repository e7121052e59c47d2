"""Flow along the velocity of an image or a mesh, as a phase-contrast scan sees it."""

import numpy as np
import pytest
from harness import Cut, Data, Table, assert_close, assert_one_error, run, source
from paraview import simple
from samples.phase_contrast import COLUMNS, gradient_echo, lobe, picture

SIZE, PIXEL, RADIUS, PEAK = 16, 4.0, 22.0, 0.6
BLOOD = {"T1": 1600, "T2": 200}
SAMPLED = [0.01, 0, 0, 0, 0, 0, 1, 0]


def table(rows):
    return dict(zip(COLUMNS, np.array(rows, float).T))


def simulate(phantom, columns, **properties):
    phantom = source(phantom) if isinstance(phantom, Data) else phantom
    return simple.SondeBlochSimulation(Input=phantom, Waveform=source(Table(columns)), **properties)


def pipe(axis, depth=7, walls=0.0, finer=1):
    """Poiseuille flow along an axis, with still tissue of this density around it."""
    spacing, across = (PIXEL / finer, PIXEL / finer, 2.0), np.arange(-6 * finer, 6 * finer + 1)
    z, y, x = np.meshgrid(np.arange(depth) - depth // 2, across, across, indexing="ij")
    place = np.stack([x, y, z], -1) * spacing
    share = 1 - (np.delete(place, axis, -1) ** 2).sum(-1) / RADIUS**2
    arrays = {
        "Velocity": PEAK * np.maximum(share, 0)[..., None] * np.eye(3)[axis],
        "ProtonDensity": np.where(share > 0, 1.0, walls),
    }
    return Data(arrays, spacing, tuple(place[0, 0, 0]))


def velocity_map(phantom, axis):
    turns = 0.1 * np.eye(3)[axis]
    scans = (gradient_echo(SIZE, PIXEL, sign * turns, dummies=4) for sign in (1, -1))
    one, other = (picture(run(simulate(phantom, s, **BLOOD), 1)["Signal"], SIZE) for s in scans)
    return np.angle(one * other.conj()) / (2 * np.pi * 0.2)


@pytest.mark.parametrize("axis", [2, 0], ids=["through", "within"])
@pytest.mark.parametrize("form", ["image", "flat", "tetrahedra"])
def test_phase_contrast_gives_the_parabola(form, axis):
    if form == "tetrahedra":
        phantom = simple.Tetrahedralize(Input=source(pipe(axis, 9, walls=1.0, finer=2)))
    else:
        phantom = source(pipe(axis, 1 if form == "flat" else 9))
    y, x = (np.mgrid[:SIZE, :SIZE] - SIZE // 2) * PIXEL
    radius = np.hypot(x, y) if axis == 2 else abs(y)
    inner = (radius < RADIUS - 1.4 * PIXEL) & (abs(x) <= (RADIUS if axis == 2 else 8))
    error = velocity_map(phantom, axis) - PEAK * (1 - radius**2 / RADIUS**2)
    assert abs(error[inner]).max() < 0.03 * PEAK


def test_still_tissue_keeps_its_own_signal():
    columns = gradient_echo(SIZE, PIXEL, dummies=0)
    whole, blood = pipe(2, walls=0.5), pipe(2)
    around = whole.but(arrays={"ProtonDensity": 0.5 * (blood.arrays["ProtonDensity"] == 0)})
    signals = [
        run(simulate(data, columns, **BLOOD), 1)["Signal"] for data in (whole, blood, around)
    ]
    assert_close(signals[0], signals[1] + signals[2], 2e-3)


@pytest.mark.parametrize("form", ["image", "flat", "tetrahedra", "cells"])
def test_fast_blood_is_as_bright_as_at_the_first_pulse(form):
    block = Data({"ProtonDensity": np.ones((1 if form == "flat" else 21, 7, 7))}, (4, 4, 2))
    phantom = source(block.but(origin=(-12, -12, 0 if form == "flat" else -20)))
    if form in ("tetrahedra", "cells"):
        phantom = simple.Tetrahedralize(Input=phantom)
    if form == "cells":
        phantom = simple.PointDatatoCellData(Input=phantom)
    scan = simulate(phantom, gradient_echo(SIZE, PIXEL, flip=30), Velocity=[0, 0, 0.8])
    image = run(simple.SondeMRIReconstruction(Input=simple.OutputPort(scan, 1)))
    # A mesh's edges ring, as a scanner's picture of a box does.
    k = (np.arange(SIZE) - SIZE // 2) / (SIZE * PIXEL)
    middle = 1 if form in ("image", "flat") else (24 * np.sinc(24 * k)).sum() / (SIZE * PIXEL)
    assert image["Magnitude"][0, 8, 8] == pytest.approx(0.5 * middle**2, rel=0.03)


@pytest.mark.parametrize("mesh", [False, True])
def test_blocks_give_the_whole_flow(mesh):
    columns, signals = gradient_echo(4, 16.0, (0.2, 0, 0), dummies=0), []
    for cut in (None, Cut(((0.3, 0.5), (0.5,), ()), ghosts=0 if mesh else 1)):
        phantom = source(pipe(0, depth=3, walls=0.5), cut)
        phantom = simple.ImageDatatoPointSet(Input=phantom) if mesh else phantom
        signals.append(run(simulate(phantom, columns, **BLOOD), 1)["Signal"])
    assert_close(*signals, 1e-4)


def test_the_spins_show_what_has_entered():
    line = Data({"ProtonDensity": np.full((1, 1, 30), 2.0)})
    inversion = [0.01, 0.5 / (42.577478e-3 * 0.01), 0, 0, 0, 0, 0, 0]
    columns = table([inversion, lobe((0, 0, 0), 19.99)])
    stage = simulate(line, columns, Velocity=[1.025, 0, 0], AnimationSteps=3)
    for time, entered in ((0, 30), (10, 10), (20, 20)):
        expected = np.where(np.arange(30) < entered, 2.0, -2.0)
        assert_close(run(stage, time=time)["Magnetization"][0, 0, :, 2], expected, 1e-4)
    straight = simulate(line, columns, Velocity=[1, 0, 0], SignalModel="Spins")
    assert_close(run(straight)["Magnetization"][0, 0, :, 2], np.full(30, -2.0), 1e-4)


# ---- Series ----

BEAT = [0.0, 0.6, 0.2, -0.1]  # m/s, 20 ms apart


def heart(speeds=BEAT, step=0.02, **fields):
    frames = [Data({"Velocity": np.tile([0, 0, v], (1, 2, 2, 1))}, fields=fields) for v in speeds]
    return source(frames, times=list(step * np.arange(len(speeds))))


def speeds_heard(series, time=None, **properties):
    """Every 10 ms, from 5 ms on. A short T2 leaves no echoes of earlier shots."""
    tip = [0.01, 0.01 / (42.577478e-3 * 0.01), 0, 0, 0, 0, 0, 0]
    shot = [lobe((0, 0, 0), 4.49), tip, lobe((0, 0, 400), 0.5), lobe((0, 0, -400), 0.5), SAMPLED]
    columns = table([*shot, lobe((0, 0, 2000), 4.49)] * 20)
    result = run(simulate(series, columns, T2=2, **properties), 1, time)
    return result.errors or np.arctan2(-result["Signal"][:, 0], result["Signal"][:, 1]) / (
        0.4 * np.pi
    )


def beat_at(times):
    return np.interp(times, 20 * np.arange(4), BEAT, period=80)


@pytest.mark.parametrize("speeds", [BEAT, [*BEAT, BEAT[0]]], ids=["open", "closed"])
def test_a_series_gives_the_velocity_at_each_time_and_repeats(speeds):
    times = 5 + 10 * np.arange(20)
    assert_close(speeds_heard(heart(speeds), 0.0), beat_at(times), 1e-3)
    assert_close(speeds_heard(heart(speeds), 0.04), beat_at(times + 40), 1e-3)


def test_a_series_needs_its_unit_of_time():
    expected = beat_at(5 + 10 * np.arange(20))
    for step in (1.0, 20.5):
        assert "TimeScale" in speeds_heard(heart(step=step), 0.0)[0]
    assert_close(speeds_heard(heart(step=1.0), 0.0, TimeScale=0.02), expected, 1e-3)
    assert_close(speeds_heard(heart(step=20.0, TimeScale=1e-3), 0.0), expected, 1e-3)
    assert_close(speeds_heard(heart([0.3] * 3, step=1.0), 0.0), np.full(20, 0.3), 1e-3)
    assert "VelocityScale" in speeds_heard(heart([0.0, 60.0]), 0.0)[0]


def test_a_cloud_goes_straight_on_and_has_no_graph():
    cloud = simple.PointSource(NumberOfPoints=3, Radius=0)
    columns = table([lobe((400, 0, 0), 1), lobe((-400, 0, 0), 1), SAMPLED])
    moving = {"Velocity": [0.5, 0, 0], "InitialMagnetization": [1, 0, 0]}
    signal = run(simulate(cloud, columns, **moving), 1)["Signal"] @ [1, 1j]
    assert_close(signal, [3 * np.exp(0.4j * np.pi)], 1e-5)
    refused = run(simulate(cloud, columns, SignalModel="PhaseGraph", **moving))
    assert_one_error(refused, "Resample To Image")


def test_a_mesh_in_time_passes_on_the_arrays_of_the_step_shown():
    mesh = simple.Tetrahedralize(Input=heart())
    shown = run(simulate(mesh, table([SAMPLED])), time=0.02)
    assert_close(shown["Velocity"][:, 2], np.full(4, BEAT[1]), 1e-6)
