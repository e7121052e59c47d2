"""Radial and circumferential strain, against u = A / r outwards, which gives -A/r^2 and +A/r^2."""

import numpy as np
import pytest
from harness import Data, assert_one_error, run, source
from paraview import simple

A, LUMEN, CENTRE = 0.2, 3.0, np.array([1.0, 0.0, 15.0])
Z, X = np.mgrid[-80:81, -80:81][:, :, None] * 0.1
R = np.hypot(X, Z).clip(1e-9)
WALL = (R > 3.4) & (R < 7.5)


def pulsing(outwards, turn=0.0, lumen=LUMEN):
    angle = np.arctan2(Z, X) + turn
    moved = np.stack([np.cos(angle), 0 * R, np.sin(angle)], -1) * (R + outwards)[..., None]
    moved -= np.stack([X, 0 * R, Z], -1)
    moved[lumen > R] = np.nan
    return Data({"Displacement": moved}, (0.1, 1, 0.1), CENTRE - [8, 0, 8])


def ring(corners, radius=LUMEN):
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    points = CENTRE + radius * np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    return simple.PolyLineSource(Points=points.ravel(), Closed=1)


def mask_outline():
    mask = source(pulsing(0).but(arrays={"Inside": (R < LUMEN).astype(np.float32)}))
    scalars = simple.Calculator(Input=mask, Function="Inside")
    return simple.Contour(Input=scalars, ContourBy="Result", Isosurfaces=[0.5])


def filled():
    disc = simple.Disk(InnerRadius=0, OuterRadius=LUMEN, CircumferentialResolution=24)
    placed = simple.Transform(Input=disc)
    placed.Transform.Rotate, placed.Transform.Translate = [90, 0, 0], CENTRE
    return placed


WALLS = {
    "centre": lambda: {"Center": CENTRE},
    "one point": lambda: {"Lumen": simple.PointSource(Center=CENTRE, Radius=0)},
    "a polygon of 16": lambda: {"Lumen": ring(16)},
    "a mask's contour": lambda: {"Lumen": mask_outline()},
    "a surface": lambda: {"Lumen": filled()},
}


@pytest.mark.parametrize("wall", WALLS)
def test_a_pulsing_tube(wall):
    strain = run(simple.SondeStrain(Input=source(pulsing(A / R)), **WALLS[wall]()))
    exact = A / R[WALL] ** 2
    assert strain["RadialStrain"][WALL] == pytest.approx(-exact, rel=0.012)
    assert strain["CircumferentialStrain"][WALL] == pytest.approx(exact, rel=0.012)
    assert np.abs(strain["RadialShearStrain"][WALL] / exact).max() < 0.09
    assert np.isnan(strain["RadialStrain"][R < LUMEN]).all()


@pytest.mark.parametrize("measure", ["GreenLagrange", "EulerAlmansi"])
def test_followed_points_keep_their_directions_through_a_turn(measure):
    """The area inside each ring grows by 2 pi A in a step, so both stretches are known exactly."""
    step = pulsing(np.sqrt(R**2 + 2 * A) - R, turn=0.2)
    followed = simple.SondeLagrangianStrain(
        Input=source([step] * 4, times=range(4)),
        Region=ring(7, 4.0),
        Lumen=ring(32),
        Measure=measure,
    )
    squares = 1 + 2 * A * np.arange(4) / 16
    signed = (lambda s: (s - 1) / 2) if measure == "GreenLagrange" else (lambda s: (1 - 1 / s) / 2)
    curves = run(followed, 1, time=3)
    assert curves["CircumferentialStrain"] == pytest.approx(signed(squares), rel=0.005)
    assert curves["RadialStrain"] == pytest.approx(signed(1 / squares), rel=0.005)
    assert run(followed, time=2)["RadialStrain"] == pytest.approx(signed(1 / squares[2]), rel=0.01)


def test_the_lumen_is_left_out_but_not_the_wall_inside_an_outer_outline():
    data = source(pulsing(A / R.clip(LUMEN), lumen=0))
    both = simple.AppendGeometry(Input=[ring(64), ring(64, 6.0)])
    valid = run(simple.SondeStrain(Input=data, Lumen=both))["Valid"]
    assert not valid[R < 2.99].any() and valid[R > 3.01].all()
    wall = {"Input": data, "Lumen": ring(64), "Seeding": "Inside"}
    followed = run(simple.SondeLagrangianStrain(Region=ring(64, 5.0), **wall))
    assert followed["Valid"].sum() == pytest.approx(np.pi * (25 - 9) / 0.01, rel=0.01)
    assert_one_error(run(simple.SondeLagrangianStrain(Region=ring(8, 2.0), **wall)), "inside Lumen")


def test_blood_stays_out_of_the_fits_of_a_wall_that_drifts():
    """The wall is stretched by 1% in each step and drifts by four samples. The blood drifts."""
    places, drift = np.stack([X, 0 * X, Z], -1), np.array([0.4, 0, 0])
    steps = []
    for n in (0, 0, 1, 2):
        about = places - n * drift
        blood = np.linalg.norm(about, axis=-1, keepdims=True) < (LUMEN - 0.02) * 1.01**n
        steps.append(pulsing(0).but(arrays={"Displacement": drift + 0.01 * about * ~blood}))
    wall = {"Input": source(steps, times=range(4)), "Lumen": ring(64), "SlipLimit": 0}
    strain = run(simple.SondeStrain(**wall))
    assert strain["RadialStrain"][R > LUMEN] == pytest.approx(0.01, rel=1e-3)
    for region in ({"Region": ring(64, 4.0), "Seeding": "Inside"}, {"Region": ring(64)}):
        followed = run(simple.SondeLagrangianStrain(**wall, **region), time=3)
        assert followed["RadialStrain"] == pytest.approx((1.01**6 - 1) / 2, rel=1e-3)


def test_walls_that_are_seen_lengthwise():
    along, across = np.array([0.8, 0, 0.6]), np.array([-0.6, 0, 0.8])
    places = np.stack([X, 0 * X, Z], -1)
    moved = (
        -0.03 * (places @ across)[..., None] * across + 0.01 * (places @ along)[..., None] * along
    )
    walls = [
        simple.Line(
            Point1=CENTRE + side * across - 12 * along, Point2=CENTRE + side * across + 12 * along
        )
        for side in (-2, 2)
    ]
    data = source(pulsing(0).but(arrays={"Displacement": moved}))
    strain = run(simple.SondeStrain(Input=data, Lumen=simple.AppendGeometry(Input=walls)))
    beside = np.abs(np.abs(places @ across) - 3.5) < 1.5
    assert strain["RadialStrain"][beside] == pytest.approx(-0.03, rel=1e-3)
    assert strain["CircumferentialStrain"][beside] == pytest.approx(0.01, rel=1e-3)


def test_a_volume_needs_the_axis_and_a_solid_needs_a_slice():
    plane = pulsing(A / R)
    volume = source(plane.mapped(lambda u: u.repeat(3, 1)).but(origin=(-8, 0, -8)))
    assert_one_error(run(simple.SondeStrain(Input=volume, AboutCenter=1)), "VesselAxis")
    strain = run(simple.SondeStrain(Input=volume, AboutCenter=1, VesselAxis=[0, 2, 0]))
    assert strain["RadialStrain"][:, 2:][WALL] == pytest.approx(-A / R[WALL] ** 2, rel=0.012)
    assert_one_error(run(simple.SondeStrain(Input=source(plane), Lumen=simple.Sphere())), "Slice")
    assert "RadialStrain" not in run(simple.SondeStrain(Input=source(plane))).arrays


def test_through_simulated_echoes():
    probe = simple.SondeTransducer(
        Elements=[96, 1],
        Pitch=[0.2, 0.2],
        ElementSize=[0.18, 5],
        LineSources=1,
        MonopoleSpacing=0.5,
        Wavefront="Plane",
    )
    tissue, echo = pulsing(A / R.clip(LUMEN), lumen=0), (R > LUMEN).astype(float)
    scans = []
    for pressure in (0, 1):
        arrays = {"Reflectivity": echo, "Displacement": pressure * tissue.arrays["Displacement"]}
        echoes = simple.SondePulseEcho(Input=source(tissue.but(arrays=arrays)), Transducer=probe)
        scans.append(simple.SondeBeamformer(Input=echoes, Transducer=probe, Apodization="Tukey"))
    blocks = simple.SondeBlockMatching(Input=scans[0], Next=scans[1])
    strain = run(simple.SondeStrain(Input=blocks, Lumen=ring(16)))
    from_iq = run(simple.SondeBlockMatching(Input=scans[0], Next=scans[1], ImageArray="IQ"))
    apart = (from_iq["Displacement"] - run(blocks)["Displacement"])[strain["Valid"] > 0]
    assert not from_iq.warnings and np.median(np.abs(apart)) < 1e-5
    z, _, x = np.indices(strain["Valid"].shape)
    x, z = (strain.corner[k] + strain.spacing[k] * i - CENTRE[k] for k, i in ((0, x), (2, z)))
    assert not strain["Valid"][np.hypot(x, z) < 2.9].any()
    wall = np.abs(np.hypot(x, z) - 5.25) < 0.75  # the window reaches no echo of the lumen
    exact = np.mean(A / np.hypot(x, z)[wall] ** 2)
    radial, round_ = (np.mean(strain[n][wall]) for n in ("RadialStrain", "CircumferentialStrain"))
    print(f"radial {-radial / exact:.3f} and circumferential {round_ / exact:.3f} of the truth")
    assert radial == pytest.approx(-exact, rel=0.04) and round_ == pytest.approx(exact, rel=0.04)
