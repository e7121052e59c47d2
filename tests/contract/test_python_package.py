"""The package sonde gives what the plugin gives, so its classes have the proxies' defaults too."""

import pickle
from pathlib import Path

import numpy as np
from harness import run, source
from harness.launch import BUILD, finish, finish_without_paraview, on_ranks
from paraview import simple
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkCharArray
from vtkmodules.vtkParallelCore import vtkCommunicator

from .stages import STAGES


def calls_for(item):
    """What ParaView calls for a property that is not at its default."""
    values = [item.GetElement(i) for i in range(item.GetNumberOfElements())]
    step = item.GetNumberOfElementsPerCommand() if item.GetRepeatCommand() else len(values)
    clean = [(item.GetCleanCommand(), [])] if item.GetCleanCommand() else []
    return clean + [(item.GetCommand(), values[i : i + step]) for i in range(0, len(values), step)]


def record(stage, **properties):
    proxy = stage.create(**properties)
    tolerances = {"CPU": 1e-5}
    if "Backend" in proxy.ListProperties():
        proxy.Backend = "CPU"
        tolerances["CUDA"] = stage.across_backends
    outputs = [run(proxy, port).arrays for port in range(stage.outputs)]
    algorithm, inputs, calls = proxy.GetClientSideObject(), {}, []
    for port in range(algorithm.GetNumberOfInputPorts()):
        if algorithm.GetNumberOfInputConnections(port):
            buffer = vtkCharArray()
            vtkCommunicator.MarshalDataObject(algorithm.GetInputDataObject(port, 0), buffer)
            inputs[port] = vtk_to_numpy(buffer).tobytes()
    for item in (each.SMProperty for each in proxy):
        is_setting = item.IsA("vtkSMVectorProperty") and not item.GetInformationOnly()
        if is_setting and not item.IsValueDefault():
            calls += calls_for(item)
    return {
        "class": proxy.GetVTKClassName(),
        "inputs": inputs,
        "calls": calls,
        "outputs": [{n: np.float64(v).tobytes() for n, v in port.items()} for port in outputs],
        "tolerances": tolerances,
    }


def test_every_stage_in_plain_vtk(tmp_path):
    records = tmp_path / "records.pickle"
    records.write_bytes(pickle.dumps([record(stage) for stage in STAGES.values()]))
    printed = finish_without_paraview(Path(__file__).with_name("in_plain_vtk.py"), records)
    assert printed.count("vtkSonde") >= len(STAGES)


def test_meshes_in_plain_vtk(tmp_path):
    def meshes(name):
        image = source(STAGES[name].data())
        return simple.Tetrahedralize(Input=image), simple.AppendDatasets(Input=[image])

    cases = [
        record(STAGES[name], Input=mesh)
        for name in ("Doppler", "BlochSimulation")
        for mesh in meshes(name)
    ]
    on_cells = simple.PointDatatoCellData(Input=meshes("BlochSimulation")[0])
    cases.append(record(STAGES["BlochSimulation"], Input=on_cells))
    region = simple.Sphere(Radius=1e3, ThetaResolution=5, PhiResolution=4)
    cases.append(record(STAGES["LagrangianStrain"], Region=region, Seeding="Inside"))
    (tmp_path / "records.pickle").write_bytes(pickle.dumps(cases))
    printed = finish_without_paraview(
        Path(__file__).with_name("in_plain_vtk.py"), tmp_path / "records.pickle"
    )
    assert printed.count("vtkSonde") >= len(cases)


def test_importing_needs_no_vtk():
    script = "import sonde, sys; print(len(dir(sonde)), 'vtkmodules' in sys.modules)"
    count, has_vtk = finish_without_paraview("-c", script).split()
    assert int(count) >= 37 and has_vtk == "False"


def test_a_series_is_written_read_and_tracked(tmp_path):
    assert "done" in finish_without_paraview(Path(__file__).with_name("python_host.py"), tmp_path)


def test_the_same_on_ranks(tmp_path):
    command = on_ranks(
        3, "pvbatch", "--dr", "--symmetric", Path(__file__).with_name("python_host.py"), tmp_path
    )
    assert finish(command, env={"PYTHONPATH": str(BUILD / "python")}).count("done") == 3
