"""The package sonde gives what the plugin gives, so its classes have the proxies' defaults too."""

from pathlib import Path

import numpy as np
import pytest
from harness import plain_vtk, run, simple, source
from harness.launch import BUILD, finish, finish_without_paraview, on_ranks

from .stages import STAGES
from .test_contract import over


def assert_equal_in_both_hosts(stage, **properties):
    """To the last bit, with the notes."""
    properties = {**properties, "Backend": "CPU"} if has_backend(stage) else properties
    both = (stage.results(host=host, **properties) for host in (plain_vtk, simple))
    for result, expected in zip(*both):
        assert not result.errors and not expected.errors
        np.testing.assert_equal(vars(result), vars(expected))


def has_backend(stage):
    return hasattr(getattr(plain_vtk, stage.name)().GetClientSideObject(), "SetBackend")


@pytest.mark.paraview
@over(STAGES)
def test_numbers_equal_the_plugins(stage):
    assert stage.plain[0].arrays
    assert_equal_in_both_hosts(stage)


@pytest.mark.paraview
@over({name: stage for name, stage in STAGES.items() if name in ("Doppler", "BlochSimulation")})
def test_numbers_on_meshes_equal_the_plugins(stage):
    image = source(stage.data())
    curved = next(name for name in dir(simple) if name.lower() == "imagedatatopointset")
    for mesh in (simple.Tetrahedralize, simple.AppendDatasets, getattr(simple, curved)):
        assert_equal_in_both_hosts(stage, Input=mesh(Input=image))


@pytest.mark.paraview
@over({name: stage for name, stage in STAGES.items() if name == "BlochSimulation"})
def test_numbers_on_cells_equal_the_plugins(stage):
    mesh = simple.PointDatatoCellData(Input=simple.Tetrahedralize(Input=source(stage.data())))
    signals = (run(stage.create(host=h, Input=mesh, Backend="CPU"), 1) for h in (plain_vtk, simple))
    result, expected = (signal.arrays for signal in signals)
    assert expected
    np.testing.assert_equal(result, expected)


@pytest.mark.paraview
@over({name: stage for name, stage in STAGES.items() if name == "LagrangianStrain"})
def test_numbers_in_a_region_equal_the_plugins(stage):
    region = simple.Sphere(Radius=1e3, ThetaResolution=5, PhiResolution=4)
    assert_equal_in_both_hosts(stage, Region=region, Seeding="Inside")


def test_importing_needs_no_vtk():
    script = "import sonde, sys; print(len(dir(sonde)), 'vtkmodules' in sys.modules)"
    count, has_vtk = finish_without_paraview("-c", script).split()
    assert int(count) >= 37 and has_vtk == "False"


def test_a_series_is_written_read_and_tracked(tmp_path):
    assert "done" in finish_without_paraview(Path(__file__).with_name("python_host.py"), tmp_path)


@pytest.mark.paraview
def test_the_same_on_ranks(tmp_path):
    command = on_ranks(
        3, "pvbatch", "--dr", "--symmetric", Path(__file__).with_name("python_host.py"), tmp_path
    )
    assert finish(command, env={"PYTHONPATH": str(BUILD / "python")}).count("done") == 3
