"""CPU time of an update: of the plugin's filters in pvpython, and else of the package's classes."""

from __future__ import annotations

import importlib
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
harness = importlib.import_module("harness")


def uniform(shape: tuple[int, ...], cut: Any = None, **values: float) -> Any:
    arrays = {name: np.full(shape, value, np.float32) for name, value in values.items()}
    return harness.source(harness.Data(arrays), cut)


def main() -> None:
    simple, quarters = harness.simple, harness.Cut(((0.25, 0.5, 0.75),) * 3)
    cases = {
        "EUV image of 4³": simple.SondeEUVImage(
            Input=uniform((4, 4, 4), Temperature=1e6, Density=1e-15), LengthScale=1e7
        ),
        "Bloch simulation of 64 blocks of 3³": simple.SondeBlochSimulation(
            Input=uniform((9, 9, 9), quarters, ProtonDensity=1, T1=900, T2=80, OffResonance=5),
            Waveform=simple.SondeRFPulse(),
        ),
        "Stokes synthesis of 256²": simple.SondeStokesSynthesis(
            Input=uniform((1, 256, 256), FieldStrength=900)
        ),
    }
    for label, proxy in cases.items():
        proxy.Backend, proxy.Threads = "CPU", 1
        stage, seconds = proxy.GetClientSideObject(), list[float]()
        while sum(seconds) < 2:
            start = time.thread_time()
            stage.Modified()
            stage.Update()
            seconds.append(time.thread_time() - start)
            assert stage.GetOutputDataObject(0).GetNumberOfPoints() > 0
        print(f"{label}: {1e3 * np.median(seconds):.3g} ms")


if __name__ == "__main__":
    main()
