"""The transducer, its field, its echoes and their image, in a pipeline."""

import numpy as np
import pytest
from harness import Data, assert_close, assert_one_error, assert_same, data_file, run, source
from paraview import simple
from scipy.io import loadmat
from scipy.ndimage import map_coordinates

MATRIX = {
    "Shape": "Matrix",
    "Elements": [16, 16],
    "ElementSize": [0.25, 0.25],
    "Frequency": 3,
    "Bandwidth": 70,
    "Cycles": 2,
    "Focus": [2, 0, 12],
    "Baffle": "Rigid",
}
FLAT = {"Elements": [48, 1], "Frequency": 5, "LineSources": 1, "MonopoleSpacing": 0.5}
WAVELENGTH = 1.54 / 5


def points(*positions):
    return simple.PolyPointSource(Points=np.ravel(positions).tolist())


def box(size, spacing, origin, **arrays):
    return Data(arrays or {"Unused": np.zeros(size[::-1])}, spacing, origin)


def moved(proxy, **transform):
    result = simple.Transform(Input=proxy)
    for name, value in transform.items():
        setattr(result.Transform, name, value)
    return result


def assert_proportional(values, expected, tolerance):
    assert_close(values * np.vdot(values, expected) / np.vdot(values, values), expected, tolerance)


def brightest(image):
    index = np.unravel_index(image["Envelope"].argmax(), image["Envelope"].shape)[::-1]
    return image.corner + image.direction @ np.multiply(index, image.spacing)


def test_monopoles_cover_their_elements():
    matrix = run(
        simple.SondeTransducer(**{**MATRIX, "Elements": [3, 2]}, ActiveElements=[1, 2, 1, 1])
    )
    np.testing.assert_allclose(np.bincount(matrix["Element"], matrix["Area"]), 0.25**2)
    assert set(matrix["Element"][matrix["Weight"] > 0]) == {4, 5}
    assert not matrix["LensDelay"].any()
    piston = run(simple.SondeTransducer(Shape="Piston", ElementSize=[10, 6], Frequency=2))
    assert piston["Area"].sum() == pytest.approx(15 * np.pi, rel=1e-3)
    assert not piston["Delay"].any()


def test_matrix_field_and_rf_are_pymusts():
    probe = simple.SondeTransducer(**MATRIX)
    grid = source(box((11, 7, 13), (0.1, 0.1, 0.15), (-0.4, -0.3, 0.6)))
    field = run(simple.SondeUltrasoundField(Input=grid, Transducer=probe, LengthUnit="cm"))
    assert_proportional(
        field["PressureRMS"], np.load(data_file("ultrasound/us_matrix/pfield3_rms.npy")), 0.01
    )

    rows = np.load(data_file("ultrasound/us_matrix/scatterers_xyz_rc.npy"))
    strength = "+".join(f"{rc}*(abs(coordsZ-{z})<1e-6)" for *_, z, rc in rows)
    scatterers = simple.Calculator(
        Input=points(*rows[:, :3]), ResultArrayName="Reflectivity", Function=strength
    )
    echo = run(
        simple.SondePulseEcho(Input=scatterers, Transducer=probe, LengthUnit="m", Duration=35.5)
    )
    x, y = np.round(
        np.load(data_file("ultrasound/us_matrix/elements_xy.npy")).T / 3e-4 + 7.5
    ).astype(int)
    assert_proportional(
        echo["RF"][0, x + 16 * y].T, np.load(data_file("ultrasound/us_matrix/simus3_rf.npy")), 0.015
    )
    assert echo.spacing[0] == pytest.approx(1 / 12)


@pytest.mark.parametrize("stage", ["SondeUltrasoundField", "SondePulseEcho"])
def test_a_placed_and_edited_probe_sums_its_whole_surface(stage):
    """Coarse monopoles are far off, so Auto agrees with fine ones only if it finds the elements."""
    place = {"Rotate": [70, -20, 30], "Translate": [0.05, -0.08, 0.1], "Scale": [0.001] * 3}
    targets = moved(points([3, 0.5, 8], [-4, -1, 12], [0, 0, 3]), **place)

    def result(spacing, summation):
        probe = moved(simple.SondeTransducer(Elements=[12, 1], MonopoleSpacing=spacing), **place)
        probe = simple.Calculator(Input=probe, ResultArrayName="Delay", Function="0.04 * Element")
        found = run(getattr(simple, stage)(Input=targets, Transducer=probe, Summation=summation))
        return found["RF"][..., :650] if stage == "SondePulseEcho" else found["PressurePeak"]

    fine = result(0.05, "Monopoles")
    assert_close(result(0.7, "Auto"), fine, 0.005)
    assert np.linalg.norm(result(0.7, "Monopoles") - fine) > 0.02 * np.linalg.norm(fine)


def test_the_animation_shows_the_pulse_travel():
    probe = simple.SondeTransducer(**FLAT, Wavefront="Plane")
    axis = source(box((1, 1, 401), (1, 1, 0.025), (0, 0, 2)))
    field = simple.SondeUltrasoundField(Input=axis, Transducer=probe, AnimationSteps=5)
    field.UpdatePipelineInformation()
    times = list(field.TimestepValues)
    assert len(times) == 5 and times[-1] > 12 / 1.54
    for time in times[1:4]:
        pressure = run(field, time=time)["Pressure"].ravel()
        assert np.average(2 + 0.025 * np.arange(401), weights=pressure**4) == pytest.approx(
            1.54 * time, abs=0.1
        )
    still = simple.SondeUltrasoundField(Input=axis, Transducer=probe, Time=times[3])
    assert_close(run(still)["Pressure"].ravel(), pressure, 1e-6)


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1), ("m", 0.001)])
def test_transform_places_the_probe_and_its_image(unit, scale):
    probe = simple.SondeTransducer(**{**FLAT, "LineSources": 0, "MonopoleSpacing": 1})
    place = {"Rotate": [70, -20, 30], "Translate": [5 * scale, -8 * scale, 0], "Scale": [scale] * 3}
    target = moved(points([1.5, 0, 11]), **place)
    probe = moved(probe, **place)
    echo = simple.SondePulseEcho(
        Input=target, Transducer=probe, LengthUnit=unit, Transmits="PlaneWaves"
    )
    image = run(
        simple.SondeBeamformer(
            Input=echo, Transducer=probe, Spacing=[0.03, 0, 0.02], Bounds=[1, 2, 0, 0, 10, 12]
        )
    )
    target.UpdatePipeline()
    truth = target.GetDataInformation().GetBounds()[::2]
    assert np.linalg.norm(brightest(image) - truth) < 0.1 * WAVELENGTH * scale
    decibels = 20 * np.log10(image["Envelope"] / image["Envelope"].max())
    np.testing.assert_allclose(image["BMode"], np.maximum(decibels, -60), atol=1e-3)


@pytest.mark.parametrize("transmits", ["Auto", "PlaneWaves", "LineScan", "SectorScan"])
def test_the_chain_needs_no_settings(transmits):
    probe = simple.SondeTransducer(**FLAT, Focus=[0, 0, 12])
    echo = simple.SondePulseEcho(
        Input=points([0.4, 0, 11]), Transducer=probe, Transmits=transmits, SoundSpeed=1480
    )
    image = run(simple.SondeBeamformer(Input=echo, Transducer=probe))
    assert not image.warnings
    assert np.all(np.abs(brightest(image) - [0.4, 0, 11]) <= image.spacing)


def test_measured_data_are_described_by_hand():
    probe = simple.SondeTransducer(**FLAT)
    waves = {"Transmits": "PlaneWaves", "AngleRange": [-6, 9]}
    echo = simple.SondePulseEcho(
        Input=points([1, 0, 9]), Transducer=probe, TransmitCount=3, **waves
    )
    grid = {"Transducer": probe, "Bounds": [0, 2, 0, 0, 8, 10]}
    expected, channels = run(simple.SondeBeamformer(Input=echo, **grid)), run(echo)

    bare = source(Data({"MetaImage": channels["RF"][..., 100:]}))
    clock = {"SamplingFrequency": 20, "StartTime": 5}
    assert_same(run(simple.SondeBeamformer(Input=bare, **grid, **clock, **waves)), expected, 1e-3)
    listed = channels.fields["TransmitDelays"].tolist()
    assert_same(
        run(simple.SondeBeamformer(Input=bare, **grid, **clock, TransmitDelays=listed)),
        expected,
        1e-3,
    )
    assert_one_error(run(simple.SondeBeamformer(Input=bare, **grid, **waves)), "SamplingFrequency")
    assert_one_error(run(simple.SondeBeamformer(Input=bare, **grid, **clock)), "3 transmits")

    last = simple.ExtractSubset(Input=echo, VOI=[100, 400, 0, 47, 2, 2])
    alone = simple.SondePulseEcho(Input=echo.Input, Transducer=probe, TransmitDelays=listed[96:])
    assert_same(*(run(simple.SondeBeamformer(Input=data, **grid)) for data in (last, alone)), 1e-3)


def test_a_scanners_band_pass_sampled_rf_gives_pymusts_image():
    rf = loadmat(data_file("ultrasound/us_disk/PWI_disk.mat"))["RF"][:, :, 0].T[None]
    expected = np.load(data_file("ultrasound/us_disk/pymust_disk.npz"))["envelope"]
    probe = simple.SondeTransducer(
        Pitch=[0.298, 0.3], Frequency=5, Bandwidth=15, SoundSpeed=1480, Wavefront="Plane"
    )
    probe.LineSources = 1
    scan = simple.SondeBeamformer(
        Input=source(Data({"RF": rf})), Transducer=probe, SamplingFrequency=20 / 3, StartTime=9.95
    )
    scan.Bounds, scan.Spacing = [-12.5, 12.5, 0, 0, 10, 35], [0.2] * 3
    image, disk = run(scan), np.s_[30:95, 30:95]
    assert not image.warnings and image["Valid"].all()
    # PyMUST's filter is a ninth as wide, so its speckle is longer.
    assert np.corrcoef(image["Envelope"][:, 0][disk].ravel(), expected[disk].ravel())[0, 1] > 0.65


def test_displacement_moves_the_speckle():
    depth = np.linspace(8, 14, 7)[:, None, None, None] * np.ones((1, 1, 5, 1))
    frames = [
        box(None, (1, 1, 1), (-2, 0, 8), Displacement=strain * depth * [0, 0, 1])
        for strain in (0, -0.005)
    ]
    probe = simple.SondeTransducer(**FLAT, Wavefront="Plane")
    echo = simple.SondePulseEcho(Input=source(frames, times=(0, 1)), Transducer=probe)
    image = simple.SondeBeamformer(Input=echo, Transducer=probe)
    before, after = (run(image, time=time) for time in (0, 1))
    np.testing.assert_allclose(before.corner, [-2, 0, 8], atol=1e-9)
    rows, columns = np.mgrid[20 : len(before["RF"]) - 20, 3:22]

    def likeness(strain):
        shifted = rows + strain * (8 / before.spacing[2] + rows)
        followed = map_coordinates(after["RF"][:, 0], [shifted, columns], order=5)
        return np.corrcoef(followed.ravel(), before["RF"][rows, 0, columns].ravel())[0, 1]

    assert likeness(-0.005) > max(0.99, likeness(-0.0048), likeness(-0.0052))


def test_mistakes_get_one_message():
    probe = simple.SondeTransducer(**FLAT)
    target = points([0, 0, 10])

    def echo(**changes):
        return run(simple.SondePulseEcho(**{"Input": target, "Transducer": probe, **changes}))

    assert_one_error(echo(SamplingFrequency=9), "Nyquist")
    assert_one_error(echo(LengthUnit="m"), "LengthUnit")
    assert_one_error(echo(TransmitDelays=[np.nan] * 48), "No element is active")
    assert_one_error(echo(TransmitDelays=[0.0] * 47), "TransmitDelays")
    assert_one_error(echo(Transducer=simple.Sphere()), "not a transducer")
    assert_one_error(echo(Transducer=moved(probe, Scale=[2, 2, 2])), "scaled")
    assert_one_error(
        run(simple.SondeTransducer(ActiveElements=[9, 3, 0, 0])), "No element is active"
    )
    in_metres = source(box((9, 1, 9), (0.001, 1, 0.001), (0, 0, 0.01)))
    assert_one_error(echo(Input=in_metres), "LengthUnit to m")
    for stage in (simple.SondePulseEcho, simple.SondeUltrasoundField):
        result = run(stage(Input=points([0, 0, -3], [0.15, 0, 0], [0, 0, 0.02]), Transducer=probe))
        assert len(result.warnings) == 1 and "behind" in result.warnings[0]
        assert all(np.isfinite(values).all() for values in result.arrays.values())
