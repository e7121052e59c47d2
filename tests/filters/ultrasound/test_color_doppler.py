"""From a flow or a file to colour Doppler, and speckle in a mesh."""

import numpy as np
import pytest
from harness import Data, assert_one_error, data_file, relative_l2, run, source
from paraview import simple

ARRAY = {"Elements": [64, 1], "Frequency": 5, "Cycles": 4, "LineSources": 1, "Wavefront": "Plane"}
TISSUE = {"Clutter": 1, "ClutterVelocity": [0, 0, -0.002]}


def tube(tilt=20, peak=0.3, spacing=0.2, across=(0.0,), wall=None):
    """Poiseuille's flow towards the probe, 6 mm wide and 16 mm deep."""
    along = np.array([np.cos(np.radians(tilt)), 0, np.sin(np.radians(tilt))])
    z, y, x = np.meshgrid(
        *(np.arange(10, 22.1, spacing), across, np.arange(-6, 6.1, spacing)), indexing="ij"
    )
    speed = peak * np.maximum(1 - (((z - 16) * along[0] - x * along[2]) ** 2 + y**2) / 9, 0)
    arrays = {"Velocity": -speed[..., None] * along}
    if wall:
        arrays["Reflectivity"] = np.where(speed > 0, 1, wall)
        arrays["Velocity"][speed == 0] = TISSUE["ClutterVelocity"]
    return Data(arrays, (spacing,) * 3, (-6.0, across[0], 10.0))


def lumen_mesh(data):
    speed = simple.Calculator(Input=source(data), ResultArrayName="s", Function="mag(Velocity)")
    cells = simple.Threshold(
        Input=speed, Scalars="s", LowerThreshold=1e-9, UpperThreshold=9, AllScalars=0
    )
    return simple.Tetrahedralize(Input=cells)


def scan(flow, probe=None, beamformer=None, **echo):
    probe = probe or simple.SondeTransducer(**ARRAY)
    echoes = simple.SondePulseEcho(Input=flow, Transducer=probe, **{"Ensemble": 10, **echo})
    return simple.SondeBeamformer(Input=echoes, Transducer=probe, **(beamformer or {}))


def colours(images, **properties):
    return run(simple.SondeColorDoppler(Input=images, **properties))


def ratios(result, covered=0.9):
    """Of the estimate to the truth in the lumen: by least squares, and of their means."""
    lumen = np.abs(result["TrueVelocity"]) > 0.005
    both = lumen & (result["Valid"] == 1)
    assert both.sum() > covered * lumen.sum()
    estimate, truth = result["Velocity"][both], result["TrueVelocity"][both]
    return [estimate @ truth / (truth @ truth), estimate.mean() / truth.mean()]


def test_the_measured_disk_turns_as_pymust_finds():
    reader = simple.OpenDataFile(str(data_file("ultrasound/us_disk/PWI_disk.mat")))
    result = colours(simple.SondeBeamformer(Input=reader, Transducer=simple.OutputPort(reader, 1)))
    z, _, x = np.indices(result["Velocity"].shape)
    x, z = result.corner[0] + x * result.spacing[0], result.corner[2] + z * result.spacing[2]
    disk = np.hypot(x + 0.72, z - 22.65) < 7
    slope, offset = np.polyfit(x[disk], result["Velocity"][disk], 1)
    assert 1e3 * slope == pytest.approx(-61.2, rel=0.01) and -offset / slope == pytest.approx(
        -0.76, abs=0.03
    )
    assert np.std(result["Velocity"][disk] - slope * x[disk]) < 0.013
    assert result.fields["NyquistVelocity"] == pytest.approx(0.74) and not result.warnings


def test_a_tube_in_tissue_that_is_30_db_stronger():
    images = scan(source(tube()), PRF=5, **TISSUE)
    result = colours(images)
    np.testing.assert_allclose(ratios(result), 1, atol=0.06)
    assert np.nanmax(result["TrueVelocity"]) == pytest.approx(0.103, rel=0.25)
    tissue = np.isnan(result["TrueVelocity"])
    assert result["Valid"][tissue].mean() < 0.05 and result.fields["ClutterRank"] == 1
    assert result["Power"][~tissue].mean() > 20 * np.median(result["Power"][tissue])
    red, _, blue = result["RGB"][result["Valid"] == 1].T
    assert (red > blue).all() and not np.ptp(result["RGB"][result["Valid"] == 0], axis=-1).any()
    # A line in time takes the slow blood at the walls with it.
    by_regression = ratios(colours(images, ClutterFilter="Regression"), covered=0.8)
    np.testing.assert_allclose(by_regression, 1, atol=0.06)
    unfiltered = colours(images, ClutterFilter="None", PowerRange=60)
    assert ratios(unfiltered)[0] < 0.4


@pytest.mark.parametrize(
    ("flow", "settings"),
    [
        (lambda: source(tube(spacing=0.25, wall=31.6)), {"PRF": 5}),
        (lambda: lumen_mesh(tube(tilt=30, spacing=0.5, across=np.arange(-3, 3.1, 0.5))), {}),
        (lambda: source(tube(peak=-0.4)), {"Attenuation": 0.7, "Noise": 1, "Clutter": 1}),
        (
            lambda: source(tube()),
            {
                "Transmits": "LineScan",
                "TransmitCount": 24,
                "FocalDepth": 16,
                "Ensemble": 8,
                "Clutter": 1,
            },
        ),
    ],
    ids=["walls in the image", "a mesh", "loss and noise", "a line scan"],
)
def test_other_flows(flow, settings):
    cycles = 1 if "Attenuation" in settings else 4
    probe = simple.SondeTransducer(**{**ARRAY, "Cycles": cycles})
    result = colours(scan(flow(), probe, **settings))
    np.testing.assert_allclose(ratios(result), 1, atol=0.06)
    assert not result.warnings


@pytest.mark.parametrize("angles", [1, 2])
def test_vector_flow_of_a_turned_probe(angles):
    def turned(proxy):
        result = simple.Transform(Input=proxy)
        result.Transform.Rotate = [0, 0, 90]
        return result

    transmits = {"Transmits": "PlaneWaves", "TransmitCount": 2} if angles == 2 else {}
    probe = turned(simple.SondeTransducer(**ARRAY))
    flow = turned(lumen_mesh(tube(tilt=10 * (2 - angles), spacing=0.4)))
    result = colours(scan(flow, probe, {"VectorFlow": 1}, Ensemble=12, Clutter=1, **transmits))
    both = np.isfinite(result["VectorVelocity"] + result["TrueFlow"]).all(-1)
    estimate, truth = result["VectorVelocity"][both], result["TrueFlow"][both]
    assert both.sum() > 0.9 * np.isfinite(result["TrueVelocity"]).sum()
    assert truth[:, 1].min() == pytest.approx(-0.297, abs=0.005)
    assert relative_l2(estimate.mean(0), truth.mean(0)) < 0.06
    assert relative_l2(estimate, truth) < 0.2


def test_points_keep_their_velocity_and_a_subset_its_rate():
    target = simple.PolyPointSource(Points=[0, 0, 16])
    moving = simple.Calculator(Input=target, ResultArrayName="Velocity", Function="-0.1*kHat")
    images = scan(moving, PRF=8)
    halved = simple.ExtractSubset(Input=images.Input, SampleRateK=2, VOI=[0, 9999, 0, 63, 0, 8])
    for data, nyquist in ((images.Input, 0.616), (halved, 0.308)):
        images.Input = data
        result = colours(images)
        assert result.fields["NyquistVelocity"] == pytest.approx(nyquist)
        assert result["Velocity"].flat[result["Power"].argmax()] == pytest.approx(0.1, rel=0.03)


def test_blood_that_leaves_is_replaced():
    """The flow crosses the whole image during the ensemble."""
    plug = Data({"Velocity": np.ones((2, 1, 2, 1)) * [1.0, 0, 0]}, (6.0,) * 3, (-3.0, 0.0, 12.0))
    iq = run(scan(source(plug), PRF=1.5, ScattererDensity=20))["IQ"][20:-20, 0, 4:-4]
    power = (iq**2).reshape(-1, 10, 2).sum(-1).mean(0)
    assert power.min() > 0.75 * power.max()


def test_aliasing_and_slips_are_told():
    images = scan(source(tube(tilt=40, spacing=1)), PRF=1.5, Ensemble=4, ScattererDensity=1)
    assert "Raise PRF" in colours(images).warnings[0]
    images.Input.Input = source(tube(peak=30, spacing=1))
    assert_one_error(run(images.Input), "VelocityScale")
    assert_one_error(colours(scan(source(tube(spacing=1)), Ensemble=1)), "Ensemble")


def test_a_users_own_iq_with_the_depth_along_y():
    depth, _, pulse = np.mgrid[:30, :20, :8]
    iq = np.exp(1j * (0.5 * np.pi * pulse + 0 * depth))[None].view(float)
    own = source(Data({"IQ": iq}, (0.2, 0.1, 1.0)))
    assert_one_error(colours(own), "PRF")
    np.testing.assert_allclose(colours(own, PRF=4, Frequency=3.85)["Velocity"], 0.2, rtol=1e-5)


# ---- Speckle in a mesh ----


def block(layers):
    z = np.linspace(12, 24, 7)[:, None, None] + np.zeros((7, layers, 7))
    arrays = {"Displacement": (-0.01 * z)[..., None] * [0, 0, 1]}
    return source(Data(arrays, (2.0, 1.54, 2.0), (-6.0, 0.0, 12.0)))


@pytest.mark.parametrize(
    ("layers", "kinds"),
    [
        (1, ["AppendDatasets"]),
        (1, ["AppendDatasets", "Tetrahedralize"]),
        (2, ["AppendDatasets"]),
        (2, ["Tetrahedralize"]),
    ],
    ids=["quads", "triangles", "bricks", "tetrahedra"],
)
def test_a_mesh_has_the_speckle_of_an_image_and_moves_with_it(layers, kinds):
    probe = simple.SondeTransducer(**{**ARRAY, "Cycles": 1})
    bodies = [block(layers), block(layers)]
    for kind in kinds:
        bodies[1] = getattr(simple, kind)(Input=bodies[1])
    frames = [
        scan(bodies[k], probe, Ensemble=1, DisplacementScale=s) for k, s in ((0, 0), (1, 0), (1, 1))
    ]
    image, mesh = (run(frame) for frame in frames[:2])
    assert mesh.fields["ScattererCount"] == pytest.approx(image.fields["ScattererCount"], rel=0.03)
    plain, envelope = (result["Envelope"][20:-20, 0, 5:-5] for result in (image, mesh))
    assert envelope.mean() == pytest.approx(plain.mean(), rel=0.08)
    assert envelope.mean() / envelope.std() == pytest.approx(1.85, abs=0.12)
    motion = run(simple.SondeBlockMatching(Input=frames[1], Next=frames[2]))
    assert np.nanmedian(motion["Displacement"][..., 2]) == pytest.approx(-0.18, abs=0.01)


@pytest.mark.parametrize("width", [0.5, 0.1])
def test_a_vessel_that_is_thinner_than_the_beam_gives_its_mean_speed(width):
    across = np.linspace(-1, 1, 17)[:, None, None, None] * np.ones((1, 1, 49, 1))
    flow = {"Velocity": (1 - across**2) * [-0.3, 0, 0]}
    cells = simple.CleantoGrid(Input=source(Data(flow, (0.25, 1, width / 16), (-6.0, 0.0, 0.0))))
    vessel = simple.Transform(Input=cells, TransformAllInputVectors=1)
    vessel.Transform.Rotate, vessel.Transform.Translate = [0, -20, 0], [0, 0, 16]
    result = colours(scan(vessel, PRF=5))
    mean = result["Velocity"][result["Valid"] == 1].mean()
    assert mean == pytest.approx(0.2 * np.sin(np.radians(20)), rel=0.06)


def test_the_image_of_a_turned_probe_can_be_resampled_in_its_plane():
    array = {**ARRAY, "Elements": [192, 1], "Frequency": 3.5}
    probe = simple.Transform(Input=simple.SondeTransducer(**array))
    probe.Transform.Rotate, probe.Transform.Translate = [90, 0, -20], [5, 24, 0]
    image = scan(simple.PolyPointSource(Points=[0, 10, 0, 0, 0, 0]), probe, Ensemble=1)
    canvas = source(Data({"Blank": np.zeros((1, 4, 4))}, (1, 1, 1), (0.0, 4.0, 0.0)))
    seen = run(simple.ResampleWithDataset(SourceDataArrays=image, DestinationMesh=canvas))
    assert seen["vtkValidPointMask"].all()


def test_a_meshs_points_can_be_the_scatterers():
    probe = simple.SondeTransducer(**ARRAY)
    corners = simple.SondePulseEcho(
        Input=simple.Plane(Origin=[-1, 0, 9], Point1=[1, 0, 9], Point2=[-1, 0, 12]),
        Transducer=probe,
        Scatterers="Points",
        Duration=25,
    )
    points = simple.PolyPointSource(Points=[-1, 0, 8, 1, 0, 8, -1, 0, 11, 1, 0, 11])
    moved = simple.Calculator(Input=points, ResultArrayName="Displacement", Function="kHat")
    expected = run(simple.SondePulseEcho(Input=moved, Transducer=probe, Duration=25))["RF"]
    assert relative_l2(run(corners)["RF"], expected) < 1e-5


@pytest.mark.parametrize(
    ("preset", "elements", "frequency", "width"),
    [("L11-5v", 128, 7.6, 38.1), ("P4-2v", 64, 2.72, 18.9), ("C5-2v", 128, 3.57, 60.06)],
)
def test_presets(preset, elements, frequency, width):
    proxy = simple.SondeTransducer(Preset=preset, MonopoleSpacing=9)
    probe = run(proxy)
    assert probe["Element"].max() + 1 == elements and probe.fields["Frequency"] == frequency
    assert np.ptp(proxy.GetDataInformation().GetBounds()[:2]) == pytest.approx(width, abs=0.02)
    assert run(simple.SondeTransducer(Preset=preset, Frequency=3)).fields["Frequency"] == 3
