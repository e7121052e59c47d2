"""Uses the package sonde as a script would, alone or under pvbatch: python_host.py FOLDER"""

import gc
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import sonde
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkFloatArray, vtkObject
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOInfovis import vtkDelimitedTextReader
from vtkmodules.vtkParallelCore import vtkMultiProcessController

CONTROLLER = vtkMultiProcessController.GetGlobalController()
RANK, RANKS = (
    (CONTROLLER.GetLocalProcessId(), CONTROLLER.GetNumberOfProcesses()) if CONTROLLER else (0, 1)
)


def frame(shift):
    y, x = np.mgrid[:60, :70].astype(float)
    x -= shift
    values = np.sin(0.9 * x + 0.31 * y) + np.sin(0.37 * x - 1.1 * y) + np.sin(0.53 * x + 0.71 * y)
    image, array = vtkImageData(), numpy_to_vtk(values.ravel(), deep=True)
    array.SetName("Image")
    if RANK == 0:
        image.SetDimensions(70, 60, 1)
        image.GetPointData().AddArray(array)
    return image


def write_series(folder):
    for step in range(3):
        writer = sonde.vtkSondeFITSWriter()
        writer.SetInputData(frame(0.5 * step))
        writer.SetFileName(folder / f"frame{step}.fits")
        assert writer.Write() == 1, writer.GetErrorMessage()
    writer.SetFileName(folder / "absent/frame.fits")
    assert writer.Write() == 0 and "cannot be written" in writer.GetErrorMessage()


def track_series(folder):
    reader, tracking = sonde.vtkSondeFITSReader(), sonde.vtkSondeCorrelationTracking()
    for step in range(3):
        reader.AddFileName(str(folder / f"frame{step}.fits"))
    tracking.SetInputConnection(reader.GetOutputPort())
    tracking.SetFrameGap(2)
    tracking.SetMethod("Refined")
    assert (tracking.GetFrameGap(), tracking.GetImageArray(), len(reader.GetFileName())) == (
        2,
        "Auto",
        3,
    )
    del reader
    gc.collect()
    tracking.UpdateTimeStep(2.0, RANK, RANKS, 0)
    assert not tracking.GetErrorMessage(), tracking.GetErrorMessage()
    assert tracking.GetOutput().GetNumberOfPoints() < 1.1 * 70 * 60 / RANKS

    # A copy must outlive the stage, and the results that follow it.
    copy = vtkFloatArray()
    copy.ShallowCopy(tracking.GetOutput().GetPointData().GetArray("Displacement"))
    tracking.SetWindowSigma(99)
    tracking.UpdateTimeStep(2.0, RANK, RANKS, 0)
    assert tracking.GetErrorMessage() == "WindowSigma is 99. Set it to between 1 and 50 pixels."
    assert tracking.GetOutput().GetNumberOfPoints() == 0
    with pytest.raises(TypeError, match="Refined or SoftMinimum"):
        tracking.SetMethod("Best")
    del tracking
    gc.collect()
    np.testing.assert_allclose(np.nanmedian(vtk_to_numpy(copy), axis=0), [1, 0, 0], atol=0.01)


def play_csv_file(folder):
    path = folder / "pulse.csv"
    if RANK == 0:  # the others must not need it
        path.write_text("A hard pulse\nDuration (us);B1x\n;\n500,5;5,87\n")
    reader, scan = vtkDelimitedTextReader(), sonde.vtkSondeBlochSimulation()
    reader.SetFileName(str(path))
    scan.SetInputData(frame(0))
    scan.SetInputConnection(1, reader.GetOutputPort())
    scan.UpdatePiece(RANK, RANKS, 0)
    assert not scan.GetErrorMessage(), scan.GetErrorMessage()
    tipped = vtk_to_numpy(scan.GetOutput().GetPointData().GetArray("Transverse"))
    np.testing.assert_allclose(tipped, np.sin(2 * np.pi * 42.577478 * 5.87 * 500.5e-6), 1e-5)


def fail_on_one_rank(folder):
    """While the input is lent, and once the stage has run."""
    reader, tracking = sonde.vtkSondeFITSReader(), sonde.vtkSondeCorrelationTracking()
    reader.SetFileName(folder / "frame0.fits")
    reader.UpdatePiece(RANK, RANKS, 0)
    for port in range(2):
        tracking.SetInputConnection(port, reader.GetOutputPort())
    for name in ("lend_numbers", "_copy_of_note"):
        failure, works = MemoryError if RANK == RANKS - 1 else None, getattr(sonde._vtk_data, name)
        with mock.patch.object(sonde._vtk_data, name, side_effect=failure, wraps=works):
            tracking.Modified()
            tracking.UpdatePiece(RANK, RANKS, 0)
        assert tracking.GetErrorMessage().startswith("Memory ran out"), tracking.GetErrorMessage()
        assert tracking.GetOutput().GetNumberOfPoints() == 0


vtkObject.GlobalWarningDisplayOff()
play_csv_file(Path(sys.argv[1]))
write_series(Path(sys.argv[1]))
track_series(Path(sys.argv[1]))
fail_on_one_rank(Path(sys.argv[1]))
gc.collect()
assert not sonde._vtk_arrays.held, "the library still holds arrays"
print("done")
