"""Runs recorded stages through the package sonde, with no ParaView: in_plain_vtk.py RECORDS

A record has a VTK class, its inputs, the calls that set it up and the arrays that it must give.
Where there is a GPU, each stage runs there too.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import sonde
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_CHAR, vtkObject
from vtkmodules.vtkParallelCore import vtkCommunicator


def run(record, backend):
    stage = getattr(sonde, record["class"])()
    for port, packed in record["inputs"].items():
        buffer = numpy_to_vtk(np.frombuffer(packed, np.int8), array_type=VTK_CHAR)
        stage.SetInputData(port, vtkCommunicator.UnMarshalDataObject(buffer))
    for method, arguments in record["calls"]:
        getattr(stage, method)(*arguments)
    if hasattr(stage, "SetBackend"):
        stage.SetBackend(backend)
    stage.Update()
    return stage


def largest_error(stage, record):
    assert not stage.GetErrorMessage(), stage.GetErrorMessage()
    errors = []
    for port, arrays in enumerate(record["outputs"]):
        output = stage.GetOutput(port)
        found = output.GetRowData() if output.IsA("vtkTable") else output.GetPointData()
        for name, expected in arrays.items():
            array = found.GetArray(name) or output.GetCellData().GetArray(name)
            values = vtk_to_numpy(array).astype(float).ravel()
            expected = np.frombuffer(expected)
            known = ~np.isnan(expected)
            assert np.array_equal(known, ~np.isnan(values)), name
            difference = np.linalg.norm((values - expected)[known])
            errors.append((difference and difference / np.linalg.norm(expected[known]), name))
    return max(errors)


def main():
    vtkObject.GlobalWarningDisplayOff()
    failed = False
    for record in pickle.loads(Path(sys.argv[1]).read_bytes()):
        for backend, tolerance in record["tolerances"].items():
            stage = run(record, backend)
            if "Backend is CUDA, but" in stage.GetErrorMessage():
                continue
            error, name = largest_error(stage, record)
            ran = stage.GetOutput().GetFieldData().GetAbstractArray("SondeBackend")
            print(record["class"], ran.GetValue(0) if ran else "", f"{error:.1e} in {name}")
            failed |= error > tolerance
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
