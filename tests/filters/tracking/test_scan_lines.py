"""Strain from IQ lines and from a sector's lines, and their B-mode image."""

from functools import cache

import numpy as np
import pytest
from harness import Data, assert_one_error, run, source
from paraview import simple
from samples.speckle import baseband, components, scatterers

FREQUENCY, WAVELENGTH = 5.0, 1.54 / 5.0
PULSE = 0.1  # mm, the sigma of a band of 58%


def matching(frames, **properties):
    return simple.SondeBlockMatching(Input=source(frames[0]), Next=source(frames[1]), **properties)


def positions(result):
    z, y, x = np.indices(result["Valid"].shape)
    return result.corner + np.stack([x, y, z], -1) * result.spacing


@cache
def iq_pair(step, strain):
    """Lines 0.15 mm apart with samples `step` mm apart, squeezed along them."""
    places, strengths = scatterers((-1, -1), (21, 8.5), 0.012)
    frames = []
    for e in (0, strain):
        moved = places * [[1 - e], [1 + e / 2]] / [[step], [0.15]]
        iq = baseband(
            int(20 / step), 48, moved, strengths, 2 * step / WAVELENGTH, (PULSE / step, 1.1)
        )
        frames.append(Data({"IQ": components(iq)}, spacing=(step, 0.15, 1), origin=(5, 0, 0)))
    return frames


def axial_error(result, strain):
    assert result["Valid"].mean() > 0.97
    error = result["Displacement"][..., 0] + strain * (positions(result)[..., 0] - 5)
    return np.sqrt(np.nanmean(error**2))


@pytest.mark.parametrize("step", [WAVELENGTH / 8, WAVELENGTH / 2, 0.7 * WAVELENGTH])
def test_iq_gives_the_strain_at_any_sampling(step):
    frames = [f.but(fields={"Frequency": FREQUENCY}) for f in iq_pair(step, 0.02)]
    blocks = matching(frames, AxialAxis="X")
    moved, strain = run(blocks), run(simple.SondeStrain(Input=blocks))
    assert not moved.warnings and axial_error(moved, 0.02) < WAVELENGTH / 250
    assert np.nanmean(strain["AxialStrain"]) == pytest.approx(-0.02, rel=0.005)
    assert np.nanmean(strain["LateralStrain"]) == pytest.approx(0.01, rel=0.07)


def test_iq_shows_its_frequency_and_its_sign():
    frames = iq_pair(0.125, 0.01)
    conjugate = [f.mapped(lambda iq: iq * [1, -1]) for f in frames]
    mislabelled = [f.but(fields={"Frequency": 7.0}) for f in frames]
    for given, properties, warnings in [
        (frames, {}, 0),
        (conjugate, {}, 0),
        (conjugate, {"DemodulationFrequency": FREQUENCY}, 0),
        (mislabelled, {}, 1),
    ]:
        result = run(matching(given, **properties))
        assert axial_error(result, 0.01) < WAVELENGTH / 400 and len(result.warnings) == warnings
        assert result.fields["DemodulationFrequency"] == pytest.approx(FREQUENCY, rel=0.005)
    assert "5" in run(matching(frames, DemodulationFrequency=7)).warnings[0]
    still = run(matching([frames[0]] * 2))
    assert axial_error(still, 0) < 1e-4 and "DemodulationFrequency" in still.warnings[0]
    assert_one_error(run(matching(frames, DemodulationFrequency=500)), "spacing")
    real = frames[1].mapped(lambda iq: iq[..., 0])
    assert_one_error(run(matching([frames[0], real])), "components")


GRADIENT = np.array([[0.008, 0.004], [-0.002, -0.012]])  # in x and z
SHIFT, MIDDLE = np.array([0.15, -0.2]), np.array([0.0, 22.0])
FIRST_DEPTH, STEP, SAMPLES, LINES = 10.0, 0.125, 200, 72
SCANS = {
    "phased": {"SectorAngle": 70},
    "convex": {"SectorAngle": 40, "CurvatureRadius": 20, "SteeringAngle": 5},
    "convex by its pitch": {"CurvatureRadius": 30},
    "steered": {"SteeringAngle": -20},
}


def on_lines(scan, x, z):
    """Samples and lines, which start 0.25 mm apart where no angle is given."""
    radius, steering = scan.get("CurvatureRadius", 0), np.radians(scan.get("SteeringAngle", 0))
    span = np.radians(scan.get("SectorAngle", 0)) or (radius and 0.25 * (LINES - 1) / radius)
    if not span:
        depth, line = z / np.cos(steering), (x - z * np.tan(steering)) / 0.25
    else:
        depth = np.hypot(x, z + radius) - radius
        line = (np.arctan2(x, z + radius) - steering) / span * (LINES - 1)
    return np.array([(depth - FIRST_DEPTH) / STEP, line + (LINES - 1) / 2])


def lines_of(scan, places, strengths):
    at = on_lines(scan, *places)
    near = (np.abs(at - [[SAMPLES / 2], [LINES / 2]]) < [[SAMPLES / 2 + 4], [LINES / 2 + 6]]).all(0)
    iq = baseband(SAMPLES, LINES, at[:, near], strengths[near], 2 * STEP / WAVELENGTH, (0.8, 1.2))
    origin = (FIRST_DEPTH, -0.125 * (LINES - 1), 0)
    return Data({"IQ": components(iq)}, (STEP, 0.25, 1), origin, fields={"Frequency": FREQUENCY})


def displacement_at(points):
    return SHIFT + (points - MIDDLE) @ GRADIENT.T


@pytest.mark.parametrize("name", SCANS)
def test_a_sector_gives_cartesian_and_beam_strains(name):
    scan = SCANS[name]
    places, strengths = scatterers((-24, 4), (26, 37), 0.03)
    frames = [lines_of(scan, p, strengths) for p in (places, places + displacement_at(places.T).T)]
    blocks = matching(frames, **scan)
    moved, strain = run(blocks), run(simple.SondeStrain(Input=blocks))
    points = positions(moved)[..., ::2]
    sample, line = on_lines(scan, points[..., 0], points[..., 1])
    outside = np.maximum(abs(sample / SAMPLES - 0.5), abs(line / LINES - 0.5))
    assert moved["Valid"][outside < 0.35].all() and not moved["Valid"][outside > 0.5].any()
    error = moved["Displacement"][..., ::2] - displacement_at(points)
    assert np.sqrt(np.nanmean(error**2)) < 0.25 / 30  # of the lines' spacing
    tensor = (GRADIENT + GRADIENT.T) / 2
    mean = np.nanmean(strain["Strain"], (0, 1, 2))
    assert mean[[0, 2, 5]] == pytest.approx([tensor[0, 0], tensor[1, 1], tensor[0, 1]], abs=4e-4)

    beams = points + [0, scan.get("CurvatureRadius", 0)]
    if name == "steered":
        beams = 0 * points + [np.sin(np.radians(-20)), np.cos(np.radians(20))]
    beams /= np.linalg.norm(beams, axis=-1, keepdims=True)
    axial = np.einsum("...i,ij,...j", beams, tensor, beams)
    errors = strain["AxialStrain"] - axial, strain["LateralStrain"] + axial - np.trace(tensor)
    assert np.sqrt(np.nanmean(errors[0] ** 2)) < 6e-4 and abs(np.nanmean(errors[1])) < 4e-4
    followed = run(simple.SondeLagrangianStrain(Input=blocks, Measure="Infinitesimal"))
    known = strain["Valid"].ravel() > 0
    assert followed["AxialStrain"][known] == pytest.approx(
        strain["AxialStrain"].ravel()[known], abs=1e-6
    )


@pytest.mark.parametrize(
    "axes", [[[1, 0, 0], [0, 0, 1]], [[1, 0, 0], [0, -1, 0]], [[0.6, 0.8, 0], [0, 0, 1]]]
)
def test_a_structured_fan_needs_no_settings(axes):
    across, down = ("({}*iHat+{}*jHat+{}*kHat)".format(*axis) for axis in axes)
    axes = np.array(axes, float)
    scan = SCANS["convex"]
    places, strengths = scatterers((-24, 4), (26, 37), 0.03)
    frames = [lines_of(scan, p, strengths) for p in (places, places + displacement_at(places.T).T)]
    angle = f"({np.radians(5)}+coordsY*{np.radians(40) / 0.25 / (LINES - 1)})"
    way = f"(coordsX+20)*sin({angle})*{across}+((coordsX+20)*cos({angle})-20)*{down}-coords"
    fans = [
        simple.WarpByVector(
            Input=simple.Calculator(Input=source(f), Function=way), Vectors="Result"
        )
        for f in frames
    ]
    strain = run(simple.SondeStrain(Input=simple.SondeBlockMatching(Input=fans[0], Next=fans[1])))
    z, y, x = np.indices(strain["Valid"].shape)
    world = strain.corner + (np.stack([x, y, z], -1) * strain.spacing) @ strain.direction.T
    error = strain["Displacement"] - displacement_at(world @ axes.T) @ axes
    assert strain["Valid"].mean() > 0.5 and np.sqrt(np.nanmean(error**2)) < 0.25 / 30
    plain = run(simple.SondeStrain(Input=matching(frames, **scan)))
    assert np.nanmean(strain["AxialStrain"]) == pytest.approx(
        np.nanmean(plain["AxialStrain"]), rel=0.01
    )
    images = [run(simple.SondeScanConversion(Input=fans[0]))]
    images += [run(simple.SondeScanConversion(Input=source(frames[0]), **scan))]
    assert images[0]["Valid"].sum() == pytest.approx(images[1]["Valid"].sum(), rel=0.01)
    if axes[0, 0] == 1:
        assert np.nanmax(np.abs(images[0]["BMode"] - images[1]["BMode"])) < 0.1


@pytest.mark.parametrize("name", SCANS)
def test_scan_conversion_puts_wires_in_their_places(name):
    wires, levels = np.array([[-7.0, -4.5, -3.0], [17.0, 30.0, 24.0]]), np.array([0.0, -6.0, -20.0])
    iq = lines_of(SCANS[name], wires, 10 ** (levels / 20))
    image = run(simple.SondeScanConversion(Input=source(iq), ReferenceLevel=1, **SCANS[name]))
    points = positions(image)[..., ::2]
    for wire, level in zip(wires.T, levels):
        near = np.linalg.norm(points - wire, axis=-1) < 2
        power = np.nan_to_num(10 ** (image["BMode"][near] / 10))
        assert power @ points[near] / power.sum() == pytest.approx(wire, abs=0.02)
        assert 10 * np.log10(power.max()) == pytest.approx(level, abs=1.5)
    sample, line = on_lines(SCANS[name], points[..., 0], points[..., 1])
    outside = np.maximum(abs(sample - 99.5) - 99.5, abs(line - 35.5) - 35.5)
    assert image["Valid"][outside < -0.01].all() and not image["Valid"][outside > 1].any()
    assert np.nanmin(image["BMode"]) == -60


def test_rf_and_its_iq_give_one_image_and_levels_stay_as_they_are():
    iq = iq_pair(WAVELENGTH / 8, 0.02)[0]
    carrier = np.exp(0.5j * np.pi * np.arange(iq.size[0]))
    rf = iq.but(arrays={"RF": 300 + ((iq.arrays["IQ"] @ [1, 1j]) * carrier).real})
    images = [run(simple.SondeScanConversion(Input=source(f), SectorAngle=30)) for f in (iq, rf)]
    assert np.nanmedian(np.abs(images[0]["BMode"] - images[1]["BMode"])) < 0.1

    line, sample = np.indices((90, 50))
    ring = 100 + 2 * sample + 20 * np.sin(2 * np.pi * (line - 44.5) / 90)
    colours = Data({"RGB": np.stack([ring, ring / 2, 0 * ring], -1)[None]}, origin=(3, 0, 0))
    image = run(simple.SondeScanConversion(Input=source(colours), SectorAngle=360, AxialAxis="X"))
    x, _, z = np.moveaxis(positions(image), -1, 0)
    inside = abs(np.hypot(x, z) - 27.5) < 24
    expected = 94 + 2 * np.hypot(x, z) + 20 * np.sin(np.arctan2(x, z))
    assert image["Image"][inside][:, 1] == pytest.approx(expected[inside] / 2, abs=0.2)
    assert_one_error(run(simple.SondeScanConversion(Input=source(iq), SectorAngle=1.2)), "Angle")
    assert_one_error(
        run(simple.SondeScanConversion(Input=source(iq), CurvatureRadius=0.05)), "CurvatureRadius"
    )
