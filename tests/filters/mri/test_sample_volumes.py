"""The samples of a grid or a mesh count by their volume."""

import numpy as np
import pytest
from harness import Cut, Data, Table, assert_close, run, source
from paraview import simple

GAMMA = 42.577478
TIPPED = {"InitialMagnetization": [1, 0, 0], "Precision": "Double"}
GRADED = np.concatenate([np.arange(-20, 0, 1.0), np.arange(0, 20.1, 0.25)])
AXES = (GRADED, np.array([0.0, 1, 4]), np.array([-1.0, 0, 0.5]))


def slab(dimension, cells=False):
    nodes = tuple(AXES[axis] if axis < dimension else np.zeros(1) for axis in range(3))
    shape = [max(len(axis) - cells, 1) for axis in nodes[::-1]]
    return Data({"ProtonDensity": np.ones(shape)}, nodes=nodes, cells=cells)


def scan(spins):
    """64 samples over a field of view of 64 mm."""
    gradient = 1 / (GAMMA * 0.064 * 0.01)
    rows = {
        "Duration": [0.33] + [0.01] * 64,
        "Gx": [-gradient] + [gradient] * 64,
        "ADC": [0] + [1] * 64,
    }
    return simple.SondeBlochSimulation(Input=spins, Waveform=source(Table(rows)), **TIPPED)


def assert_is_the_slab(table, samples):
    k, signal = table["Kx"] / 1e3, table["Signal"] @ [1, 1j]
    near = abs(k) < 0.1
    assert_close(signal[near], samples * np.sinc(40 * k[near]), 0.01)


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_a_graded_grid_gives_the_transform_of_its_slab(dimension, cells):
    data = slab(dimension, cells)
    assert_is_the_slab(run(scan(source(data)), 1), data.arrays["ProtonDensity"].size)


@pytest.mark.parametrize("mesh", ["Tetrahedralize", "RectilinearDatatoPointSet", "AppendDatasets"])
def test_a_mesh_gives_it_too_and_an_image_of_its_density(mesh):
    data = slab(3)
    simulation = scan(getattr(simple, mesh)(Input=source(data)))
    assert_is_the_slab(run(simulation, 1), data.arrays["ProtonDensity"].size)
    image = run(simple.SondeMRIReconstruction(Input=simple.OutputPort(simulation, 1)))
    x = image.corner[0] + image.spacing[0] * np.arange(64)
    for middle in (-10, 10):
        assert image["Magnitude"].ravel()[abs(x - middle) < 6].mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("kind", ["Hex", "Wedge", "Pyramid", "Quadratic Hex", "Quad"])
def test_the_cells_of_each_kind_add_up_to_their_box(kind):
    mesh = simple.UnstructuredCellTypes(CellType=kind, BlocksDimensions=[3, 2, 2])
    mesh.UpdatePipeline()
    volume, dimension = run(scan(mesh), 1).fields["SpinVolume"]
    whole = volume * mesh.GetDataInformation().GetNumberOfPoints() * 1e3**dimension
    assert whole == pytest.approx(6 if kind == "Quad" else 12)


def test_a_cloud_counts_its_points():
    table = run(scan(simple.PointSource(NumberOfPoints=7, Radius=0)), 1)
    assert_close(np.hypot(*table["Signal"].T), np.full(64, 7.0), 1e-9)
    assert "SpinVolume" not in table.fields


@pytest.mark.parametrize("ghosts", [0, 1])
def test_blocks_count_each_cell_once(ghosts):
    cut = Cut(((0.1, 0.6), (), (0.5,)), "vtkMultiBlockDataSet", ghosts)
    assert_close(
        run(scan(source(slab(3), cut)), 1)["Signal"], run(scan(source(slab(3))), 1)["Signal"], 1e-9
    )


def test_the_scale_survives_a_table_without_field_data():
    simulation = scan(source(slab(2)))
    bare = source(Table(run(simulation, 1).arrays))
    images = (
        simple.SondeMRIReconstruction(Input=t) for t in (bare, simple.OutputPort(simulation, 1))
    )
    assert_close(*(run(image)["Magnitude"] for image in images), 1e-4)
