"""How the base classes fit blocks into one grid, seen through a stage that changes nothing."""

import numpy as np
import pytest
from harness import Cut, Data, Table, assert_close, assert_one_error, run, source
from paraview import simple

VALUES = np.random.default_rng(0).uniform(1, 100, (4, 5, 6))


def seen(*blocks):
    spins = [source(block) if isinstance(block, Data) else block for block in blocks]
    return run(
        simple.SondeBlochSimulation(
            Input=simple.GroupDatasets(Input=spins) if len(spins) > 1 else spins[0],
            Waveform=source(Table({"Duration": [1.0]})),
            InitialMagnetization=[1, 0, 0],
            Precision="Double",
        )
    )


def block(values=VALUES, **geometry):
    return Data({"ProtonDensity": values}, **geometry)


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4"])
@pytest.mark.parametrize("cut", [None, Cut(((0.5,), (), ()))])
def test_every_number_type(kind, cut):
    values = VALUES.astype(kind)
    assert_close(seen(source(block(values), cut))["Transverse"], values, 0)


def test_cell_data_lie_at_the_centres():
    result = seen(block(cells=True, spacing=(2, -1, 4), origin=(10, 20, 30), start=(1, 0, 0)))
    assert_close(result.corner, (13, 19.5, 32), 1e-12)
    assert_close(result["Transverse"], VALUES, 0)


def test_descending_axes_in_blocks():
    cut = Cut(((0.4,), (0.5,), (0.5,)), own_origins=True, backwards=True)
    result = seen(source(block(spacing=(-0.1, 0.3, -7), origin=(1e3, 0, 5)), cut))
    assert_close(result.corner, (1e3, 0, 5), 1e-12)
    assert_close(result["Transverse"], VALUES, 0)


def test_point_blocks_need_not_share_a_face():
    result = seen(block(VALUES[2:], origin=(0, 0, 2)), block(VALUES[:2]))
    assert_close(result["Transverse"], VALUES, 0)


def test_origins_rounded_to_single_precision():
    dx, x0 = 0.1, 123.456
    left = block(cells=True, spacing=(dx, 1, 1), origin=(np.float32(x0), 0, 0))
    right = left.but(origin=(np.float32(x0 + 6 * dx), 0, 0))
    assert_close(seen(left, right)["Transverse"], np.tile(VALUES, 2), 0)


@pytest.mark.parametrize("cells", [False, True])
def test_unmarked_ghost_layers_are_no_part_of_the_grid(cells):
    halves = [
        block(np.pad(VALUES[..., x : x + 3], 2, constant_values=-9), origin=(x, 0, 0), cells=cells)
        for x in (0, 3)
    ]
    assert_close(seen(*halves)["Transverse"], VALUES, 0)


def test_hidden_points_are_missing():
    shown = VALUES > 30
    for marks in {"vtkValidPointMask": shown}, {"vtkGhostType": 2 * ~shown}:
        marks = {name: values.astype(np.uint8) for name, values in marks.items()}
        for arrays in {"ProtonDensity": VALUES}, {}:
            for cut in None, Cut(((0.5,), (), ())):
                result = seen(source(Data(arrays | marks), cut))
                expected = np.where(shown, arrays.get("ProtonDensity", 1), np.nan)
                assert_close(result["Transverse"], expected, 0)


@pytest.mark.parametrize("mark", [1, 32])
def test_boundary_ghosts_are_no_part_of_the_grid(mark):
    ghosts = np.pad(np.zeros((2, 3, 4), np.uint8), 1, constant_values=mark)
    result = seen(Data({"ProtonDensity": VALUES, "vtkGhostType": ghosts}, cells=True))
    assert_close(result["Transverse"], VALUES[1:-1, 1:-1, 1:-1], 0)
    assert_close(result.corner, (1.5, 1.5, 1.5), 1e-12)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (block(origin=(9, 0, 0)), "gaps"),
        (block(origin=(5, 4, 0)), "do not fill"),
        (block(origin=(5, 0.5, 0)), "off one lattice"),
        (block(origin=(5, 0, 0), direction=np.diag([1, -1, -1])), "turned"),
        (block(), "same place"),
        (Data({"Other": VALUES}, origin=(5, 0, 0)), "Only some blocks"),
    ],
)
def test_blocks_that_make_no_grid(other, words):
    assert_one_error(seen(block(), other), words)


@pytest.mark.parametrize("spacing", [0.0, np.nan])
def test_broken_spacing(spacing):
    assert_one_error(seen(block(spacing=(1, spacing, 1))), "y coordinates")


def test_point_and_cell_arrays_together():
    both = simple.PointDatatoCellData(Input=source(block()), PassPointData=1)
    mixed = simple.Calculator(
        Input=both, AttributeType="Cell Data", ResultArrayName="T2", Function="5"
    )
    assert_one_error(seen(mixed), "'T2' is cell data", "Cell Data to Point Data")
