"""The phase graph in a pipeline: when it is chosen, its inputs, and the image that it gives."""

import numpy as np
import pytest
from harness import Cut, Data, Table, assert_close, assert_one_error, data_file, run, source
from paraview import simple
from samples.phase_contrast import COLUMNS, gradient_echo, lobe

SIZE, PIXEL = 16, 4.0
TISSUE = {"T1": 300, "T2": 40}
FLASH = gradient_echo(SIZE, PIXEL, flip=30, dummies=30)


def cylinder(depth=1, spacing=(PIXEL, PIXEL, 1.0), height=0.0, **arrays):
    half = np.array([32 // spacing[0], 32 // spacing[1], depth // 2], int)
    _, y, x = np.indices(2 * half[::-1] + 1) - half[::-1, None, None, None]
    density = 0.5 - 0.5 * np.tanh((np.hypot(x * spacing[0], y * spacing[1]) - 20) / 3)
    arrays = {name: np.broadcast_to(v, density.shape + np.shape(v)) for name, v in arrays.items()}
    return Data({"ProtonDensity": density, **arrays}, spacing, (0, 0, height) - half * spacing)


def scan(phantom, columns=FLASH, **properties):
    phantom = source(phantom) if isinstance(phantom, Data) else phantom
    waveform = source(Table(columns)) if isinstance(columns, dict) else columns
    return simple.SondeBlochSimulation(Input=phantom, Waveform=waveform, **(TISSUE | properties))


def middle_of_image(simulation):
    result = run(simple.SondeMRIReconstruction(Input=simple.OutputPort(simulation, 1)))
    image = result["Magnitude"].squeeze()
    return image[7:10, 7:10].mean()


@pytest.fixture(scope="module")
def brightness():
    """Of spins 0.011 mm apart across the slice, along which the sequence spoils."""
    dense = cylinder(1801, (PIXEL, PIXEL, 0.011))
    return middle_of_image(scan(dense, SignalModel="Spins"))


@pytest.mark.parametrize(
    "phantom",
    [
        cylinder(),
        cylinder(height=1.5),
        cylinder(3, (PIXEL, PIXEL, 12.0)),
        cylinder(31, (2.0, 3.0, 0.7)),
        cylinder(1, (5.0, 5.0, 5.0)),
    ],
    ids=["flat", "flat and off centre", "thick", "fine", "coarse"],
)
def test_the_image_does_not_depend_on_the_voxels(phantom, brightness):
    assert middle_of_image(scan(phantom)) == pytest.approx(brightness, rel=0.01)


@pytest.mark.parametrize("depth", [1, 21])
def test_an_oblique_slice_is_as_bright(depth, brightness):
    cosine, sine = np.cos(0.5), np.sin(0.5)
    turned = {
        "Gx": cosine * FLASH["Gx"] + sine * FLASH["Gz"],
        "Gz": cosine * FLASH["Gz"] - sine * FLASH["Gx"],
    }
    simulation = scan(cylinder(depth, (PIXEL, PIXEL, 3.0)), FLASH | turned)
    assert middle_of_image(simulation) == pytest.approx(brightness, rel=0.015)


def test_slices_that_miss_the_phantom_are_dark_and_say_so():
    table = run(scan(cylinder(height=60.0)), 1)
    assert np.abs(table["Signal"]).max() == 0
    assert len(table.warnings) == 1 and "miss the spins" in table.warnings[0]


@pytest.mark.parametrize(
    ("properties", "model"),
    [
        ({}, "PhaseGraph"),
        ({"SpinsPerVoxel": [1, 1, 1]}, "Spins"),
        ({"SpinsPerVoxel": [1, 1, 1], "SignalModel": "PhaseGraph"}, "PhaseGraph"),
        ({"Solver": "CrankNicolson"}, "Spins"),
    ],
)
def test_the_choice_of_model(properties, model):
    assert list(run(scan(cylinder(), **properties), 1).fields["SignalModel"]) == [model]


def test_a_cloud_has_point_spins_and_a_mesh_is_spoiled():
    hard = dict(FLASH, Gz=0 * FLASH["Gz"])
    image = source(cylinder())
    cloud, mesh = simple.ConvertToPointCloud(Input=image), simple.AppendDatasets(Input=image)
    assert list(run(scan(cloud, hard), 1).fields["SignalModel"]) == ["Spins"]
    assert middle_of_image(scan(mesh, hard)) == pytest.approx(
        middle_of_image(scan(image, hard)), rel=0.01
    )


def test_blocks_with_unlike_tissues_give_the_whole_signal():
    phantom = cylinder()
    ramp = np.linspace(0, 1, phantom.arrays["ProtonDensity"].size).reshape(1, 17, 17)
    phantom.arrays |= {"T2": 20 + 900 * ramp**4, "T1": 400 + 2000 * ramp, "B1Scale": 0.7 + ramp / 2}
    whole = run(scan(phantom), 1)["Signal"]
    assert_close(
        run(scan(source(phantom, Cut(((0.3, 0.6), (0.5,), ())))), 1)["Signal"], whole, 1e-6
    )


@pytest.mark.parametrize(
    ("diffusivity", "unit"),
    [
        (1e-3, "Auto"),
        ([1e-3, 3e-3, 2e-3, 0, 5e-4, 0], "Auto"),
        ([1e-3, 0, 0, 0, 3e-3, 5e-4, 0, 5e-4, 2e-3], "Auto"),
        (1.0, "um2/ms"),
    ],
    ids=["scalar", "six", "nine", "other unit"],
)
def test_b_of_1000_along_x_gives_one_over_e(diffusivity, unit):
    sequence = simple.SondePulseqReader(FileName=str(data_file("mr/diffusion_se.seq")))
    plain = run(scan(cylinder(), sequence), 1)["Signal"]
    middle = np.hypot(*plain.T).argmax()
    weighted = scan(cylinder(Diffusivity=diffusivity), sequence, DiffusivityArrayUnit=unit)
    ratio = np.hypot(*run(weighted, 1)["Signal"][middle]) / np.hypot(*plain[middle])
    assert ratio == pytest.approx(np.exp(-1), rel=0.002)


def test_t2_star_needs_the_graph():
    fid = dict(zip(COLUMNS, np.array([[1e-3, 5872, 0, 0, 0, 0, 0, 0], lobe((0, 0, 0), 10.0)]).T))
    phantom = cylinder(T2Star=20.0)
    decayed = run(scan(phantom, fid))["Transverse"] / phantom.arrays["ProtonDensity"]
    assert_close(decayed, np.full_like(decayed, np.exp(-0.5)), 1e-4)
    assert "leave out" in run(scan(phantom, fid, SignalModel="Spins")).warnings[0]
    assert_one_error(run(scan(cylinder(), fid, SignalModel="Spins", T2Star=20)), "PhaseGraph")


def test_a_frame_of_an_animation_is_the_end_of_a_shorter_waveform():
    rows = len(FLASH["Duration"]) // 2
    frame = run(scan(cylinder(), AnimationSteps=3), time=FLASH["Duration"][:rows].sum())
    shorter = run(
        scan(
            cylinder(),
            {name: column[:rows] for name, column in FLASH.items()},
            SignalModel="PhaseGraph",
        )
    )
    assert_close(frame["Magnetization"], shorter["Magnetization"], 1e-3)
