"""CPU time of an update: of the plugin's filters in pvpython, and else of the package's classes."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPartitionedDataSet


def image(size: tuple[int, int, int], origin: Any = (0, 0, 0), **values: float) -> Any:
    grid = vtkImageData()
    grid.SetDimensions(size)
    grid.SetOrigin(origin)
    for name, value in values.items():
        array = numpy_to_vtk(np.full(grid.GetNumberOfPoints(), value, np.float32), deep=True)
        array.SetName(name)
        grid.GetPointData().AddArray(array)
    return grid


def tiny_blocks() -> Any:
    blocks = vtkPartitionedDataSet()
    for number, place in enumerate(np.ndindex(4, 4, 4)):
        tissue = {"ProtonDensity": 1, "T1": 900, "T2": 80, "OffResonance": 5}
        blocks.SetPartition(number, image((3, 3, 3), np.multiply(place, 2.0), **tissue))
    return blocks


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    simple = __import__("harness").simple
    cases = {
        "EUV image of 4³": (
            simple.SondeEUVImage(),
            image((4, 4, 4), Temperature=1e6, Density=1e-15),
        ),
        "Bloch simulation of 64 blocks of 3³": (
            simple.SondeBlochSimulation(Waveform=simple.SondeRFPulse()),
            tiny_blocks(),
        ),
        "Stokes synthesis of 256²": (
            simple.SondeStokesSynthesis(),
            image((256, 256, 1), FieldStrength=900),
        ),
    }
    for label, (proxy, data) in cases.items():
        proxy.Backend, proxy.Threads = "CPU", 1
        stage, seconds = proxy.GetClientSideObject(), list[float]()
        stage.SetInputDataObject(0, data)
        while sum(seconds) < 1:
            start = time.thread_time()
            stage.Modified()
            stage.Update()
            seconds.append(time.thread_time() - start)
        assert stage.GetOutputDataObject(0).GetNumberOfPoints() > 0
        print(f"{label}: {1e3 * np.median(seconds):.3g} ms")


if __name__ == "__main__":
    main()
