"""What is particular to the classes of the package sonde: Python's ways, memory and lifetimes."""

import gc
import weakref

import numpy as np
import pytest
from harness import Cut, Data, assert_one_error, assert_same, plain_vtk, run, source
from harness.pipeline import Result, messages_into
from samples.data import from_arrays, to_array
from vtkmodules import vtkCommonCore as core
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersGeneral import vtkMultiBlockDataGroupFilter, vtkPassArrays

from .stages.mri import BlochSimulation
from .stages.ultrasound import Doppler
from .test_contract import BLOCKS

sonde = plain_vtk.sonde
RAMP = np.arange(48.0).reshape(1, 6, 8)


def image(values=RAMP, name="Image", **fields):
    return Data({name: values}, fields=fields).to_vtk()


def values_of(output, name):
    return vtk_to_numpy(output.GetPointData().GetArray(name))


def difference(first, second, **properties):
    return sonde.vtkSondeRunningDifference(**properties)(first, second)


def updated(stage):
    with messages_into(shown := Result()):
        stage.Update()
    return shown


# ---- Python's ways ----


def test_properties_in_snake_case():
    pulse = sonde.vtkSondeRFPulse(flip_angle=30)
    before = pulse.GetMTime()
    pulse.flip_angle = 30
    assert pulse.GetFlipAngle() == 30 and pulse.GetMTime() == before
    pulse.flip_angle = 40
    assert pulse.GetFlipAngle() == pulse.flip_angle == 40 and pulse.GetMTime() > before
    assert sonde.vtkSondeDEMInversion(aia171_array="hot").GetAIA171Array() == "hot"
    rows = sonde.vtkSondeStokesSynthesis(profile_table=np.array([[-1, 0], [0, 1], [1, 0]]))
    assert rows.GetProfileTable() == (-1, 0, 0, 1, 1, 0)
    with pytest.raises(TypeError, match="no property flip_angel"):
        sonde.vtkSondeRFPulse(flip_angel=30)


def test_no_option_hides_a_member_of_vtk():
    for name in (name for name in dir(sonde) if name.startswith("vtkSonde")):
        kind = getattr(sonde, name)
        own = {member for member in vars(kind) if not member.startswith("_")}
        assert own and not own & set(dir(kind.__base__)), name


def test_a_call_leaves_the_connections_and_earlier_results_alone():
    stage = sonde.vtkSondeRunningDifference(input_data=image())
    first, second = stage(None, image(3 * RAMP)), stage(image(2 * RAMP), image(7 * RAMP))
    assert np.array_equal(values_of(first, "Difference"), 2 * RAMP.ravel())
    assert np.array_equal(values_of(second, "Difference"), 5 * RAMP.ravel())
    assert stage.GetNumberOfInputConnections(1) == 0
    assert np.array_equal(values_of(stage(None, image(3 * RAMP)), "Difference"), 2 * RAMP.ravel())
    with pytest.raises(TypeError, match="2 inputs"):
        stage(first, first, first)


@pytest.mark.plain_vtk
def test_pyvista_and_the_shift_operator():
    import pyvista
    from vtkmodules.util.execution_model import select_ports

    grid = pyvista.ImageData(dimensions=(5, 4, 3))
    grid["ProtonDensity"] = np.linspace(1, 2, 60)
    spins = sonde.vtkSondeBlochSimulation()
    sonde.vtkSondeRFPulse(flip_angle=30) >> select_ports(1, spins)
    direct = pyvista.wrap(spins(grid)[0])["Transverse"]
    assert direct.max() > 0.4
    assert np.array_equal(pyvista.wrap(spins(pyvista.MultiBlock([grid]))[0])["Transverse"], direct)
    piped = (vtkAppendFilter() >> spins >> vtkPassArrays(remove_arrays=True))(grid)
    np.testing.assert_allclose(pyvista.wrap(piped)["Transverse"], direct, rtol=1e-5)


@pytest.mark.parametrize("name", ["Dichte ρ", b"Latin-1 \xe9"])
def test_names_and_notes_in_any_encoding(name):
    grid, note = image(), core.vtkStringArray()
    grid.GetPointData().GetArray(0).SetName(name)
    note.SetName(name)
    note.InsertNextValue(name)
    grid.GetFieldData().AddArray(note)
    notes = difference(grid, grid, image_array=name).GetFieldData()
    assert notes.GetAbstractArray(name).GetValue(0) == name


def test_an_error_about_a_file_whose_name_is_no_utf8(tmp_path):
    reader = sonde.vtkSondeFITSReader(file_name=bytes(tmp_path) + b"/m\xfcller.fits")
    assert_one_error(updated(reader), "ller.fits")


# ---- Inputs ----


def starts_and_stride(array):
    """Where the library looks for the samples."""
    from sonde._library import lib
    from sonde._vtk_arrays import lend_numbers

    data, lent = lib.sonde_data_create(), lend_numbers(array)
    fields = [lib.sonde_array_field(lent, i)[0] for i in range(array.GetNumberOfComponents())]
    found = [field.data for field in fields], fields[0].stride[0]
    lib.sonde_data_add_array(data, 0, 0, lent)  # which has no such block, and so releases it
    lib.sonde_data_release(data)
    return found


def assert_read_as(array, expected):
    grid = image()
    array.SetName("Image")
    grid.GetPointData().AddArray(array)
    found = values_of(difference(image(0 * expected), grid), "Difference")
    assert np.array_equal(found.reshape(expected.shape), expected)


def test_separated_components_are_read_in_place():
    parts, array = [RAMP.ravel() + 1, -RAMP.ravel()], core.vtkSOADataArrayTemplate["float64"]()
    array.SetNumberOfComponents(2)
    for component, part in enumerate(parts):
        array.SetArray(component, part, part.size, True, True)
    assert starts_and_stride(array) == ([part.ctypes.data for part in parts], 1)
    assert_read_as(array, np.stack([RAMP + 1, -RAMP], -1))
    if core.VTK_MINOR_VERSION < 7:
        array.GetVoidPointer(0)  # which makes it interleaved
    with messages_into(shown := Result()):
        assert_read_as(array, np.stack([RAMP + 1, -RAMP], -1))
    assert not shown.errors


@pytest.mark.plain_vtk
def test_implicit_arrays():
    constant, affine = core.vtkConstantArray["float32"](), core.vtkAffineArray["int32"]()
    constant.ConstructBackend(2.5)
    affine.ConstructBackend(2, 1)
    rows = np.stack([RAMP.ravel(), 5 * RAMP.ravel(), RAMP.ravel()], -1)
    packed, strided = numpy_to_vtk(rows), core.vtkStridedArray["float64"]()
    strided.ConstructBackend(packed.GetBuffer(), 3, 1, 1)
    for array, expected in (
        (constant, 0 * RAMP + 2.5),
        (affine, 2 * RAMP + 1),
        (strided, 5 * RAMP),
    ):
        array.SetNumberOfTuples(RAMP.size)
        assert_read_as(array, expected)
    assert starts_and_stride(constant)[1] == 0
    assert starts_and_stride(strided) == ([rows.ctypes.data + 8], 3)


@pytest.mark.parametrize(
    "kind", ["Bit", "Char", "Long", "UnsignedLong", "IdType", "LongLong", "UnsignedShort"]
)
def test_each_of_vtks_whole_numbers(kind):
    array, expected = getattr(core, f"vtk{kind}Array")(), RAMP % (2 if kind == "Bit" else 99)
    for value in expected.ravel():
        array.InsertNextTuple1(value)
    assert_read_as(array, expected)


def test_notes_of_an_inner_node_hide_those_of_its_blocks():
    outer, inner = vtkMultiBlockDataSet(), vtkMultiBlockDataSet()
    inner.SetBlock(0, image(Note="block", Other=np.empty(0)))
    inner.GetFieldData().AddArray(to_array("Note", "node"))
    outer.SetBlock(0, inner)
    notes = from_arrays(difference(outer, outer).GetFieldData())
    assert notes["Note"] == "node" and notes["Other"].size == 0


def test_blocks_are_described_once_in_an_update(monkeypatch):
    from sonde._vtk_data import Loan

    described, add_block = [], Loan._add_block
    monkeypatch.setattr(Loan, "_add_block", lambda *a: described.append(add_block(*a)))
    stage = BlochSimulation()
    assert run(stage.create(cut=Cut(BLOCKS), host=plain_vtk)).arrays
    assert len(described) == len(Cut(BLOCKS).blocks(stage.data()))


def test_an_input_that_changes_between_the_passes():
    stage, grid = sonde.vtkSondeRunningDifference(input_data=image()), image()
    stage.SetInputData(1, grid)
    stage.UpdateInformation()
    grid.GetPointData().AddArray(to_array("Image", 3 * RAMP.ravel()))
    stage.Update()
    assert np.array_equal(values_of(stage.output, "Difference"), 2 * RAMP.ravel())


# ---- Failures ----


@pytest.mark.parametrize(
    "where, failure, words",
    [
        ("_vtk_data.lend_numbers", MemoryError, "Memory ran out"),
        ("_vtk_data.lend_numbers", ValueError("odd array"), "odd array"),
        ("_vtk_meshes.Meshes.interpolate", ValueError("odd cell"), "odd cell"),
        ("_vtk_data._copy_of_note", MemoryError, "Memory ran out"),
        ("_vtk_host.allocate", MemoryError, "Check what sets the size"),
    ],
)
def test_an_exception_becomes_one_error(where, failure, words, monkeypatch, capsys):
    def fail(*_):
        raise failure

    stage = Doppler()
    mesh = plain_vtk.ImageDataToPointSet(Input=source(stage.data()))
    proxy = stage.create(host=plain_vtk, Input=mesh)
    expected = run(proxy)
    assert expected.arrays
    with monkeypatch.context() as patch:
        patch.setattr(f"sonde.{where}", fail)
        mesh.GetClientSideObject().Modified()
        assert_one_error(run(proxy), words)
    assert "Traceback" not in capsys.readouterr().err
    proxy.GetClientSideObject().Modified()
    assert_same(run(proxy), expected)


def test_results_count_as_memory(monkeypatch):
    """The result has 4 MB, and the stage needs little else."""
    grid = image(np.ones((1, 1000, 1000), "f4"))
    stage = sonde.vtkSondeRunningDifference(input_data=grid)
    stage.SetInputData(1, grid)
    monkeypatch.setenv("SONDE_MEMORY_MB", "3")
    assert_one_error(updated(stage), "GB", "Input")


def test_a_result_that_no_machine_holds_is_no_crash():
    from sonde._vtk_arrays import allocate

    with pytest.raises(MemoryError):
        allocate(0, 1, 2**58)


class Failing(VTKPythonAlgorithmBase):
    def __init__(self):
        super().__init__(nInputPorts=0, outputType="vtkTable")

    def RequestData(self, *_):
        return 0


def test_a_writer_writes_nothing_after_a_failure(tmp_path):
    joined, failed = vtkMultiBlockDataGroupFilter(), sonde.vtkSondeChannelBlend(input_data=image())
    joined.AddInputData(image())
    joined.AddInputConnection(failed.GetOutputPort())
    for before in (joined, Failing()):
        writer = sonde.vtkSondeFITSWriter(file_name=tmp_path / "out.fits")
        writer.SetInputConnection(before.GetOutputPort())
        with messages_into(Result()):
            assert writer.Write() == 0 and writer.error_message
    assert not any(tmp_path.iterdir())


# ---- Lifetimes ----


def chain():
    pulse, spins = sonde.vtkSondeRFPulse(), sonde.vtkSondeBlochSimulation(input_data=image())
    spins.SetInputConnection(1, pulse.GetOutputPort())
    return pulse, spins


def test_a_pipeline_keeps_a_stage_that_python_has_collected():
    pulse, spins = chain()
    cycle = [pulse]
    cycle.append(cycle)
    del pulse, cycle
    gc.collect()
    assert not updated(spins).errors and spins.output.GetNumberOfPoints() == RAMP.size


def test_a_pipeline_ends_with_its_last_reference():
    """Without the collector's help."""
    pulse, spins = chain()
    spins.Update()
    stages = [weakref.ref(each._stage) for each in (pulse, spins)]
    watchers = [core.vtkWeakReference() for _ in range(3)]
    watchers[0].Set(spins.output)
    watchers[1].Set(spins.output.GetPointData().GetArray("Transverse"))
    watchers[2].Set(spins.GetInputDataObject(0, 0).GetPointData().GetArray(0))
    del pulse, spins
    assert all(stage() is None for stage in stages)
    assert all(watcher.Get() is None for watcher in watchers)
