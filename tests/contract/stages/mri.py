from pathlib import Path

import numpy as np
from harness import Data, Table, assert_same, source
from harness.pipeline import SCRATCH
from samples.sequences import two_slices

from . import Stage


class BlochSimulation(Stage):
    name = "SondeBlochSimulation"
    selectors = {"ProtonDensityArray": "ProtonDensity", "T2Array": "T2", "T1Array": "T1"}
    scalar = "Transverse"
    outputs = 2
    pointwise = True
    needs_image = False
    flow = {"Velocity": [0.3, -0.2, 0.5]}

    def data(self):
        random = np.random.default_rng(1)
        shape = (6, 7, 9)
        ranges = {"ProtonDensity": (1, 9), "T1": (300, 900), "T2": (5, 90), "OffResonance": (-9, 9)}
        arrays = {name: random.uniform(*span, shape) for name, span in ranges.items()}
        arrays["Sensitivities"] = random.uniform(-4, 4, (*shape, 4))
        return Data(arrays, spacing=(1.5, 2.0, 0.5), origin=(-6.0, -5.0, -1.0))

    def properties(self, turn):
        rows = np.arange(40)
        gradient = turn @ np.array([np.sin(rows), np.cos(rows), 4.0 * (rows < 20)])
        columns = {"Duration": np.full(40, 0.02), "B1x": 9.0 * (rows < 20), "ADC": 1 * (rows > 24)}
        return {"Waveform": source(Table({**columns, **dict(zip(("Gx", "Gy", "Gz"), gradient))}))}


class RFPulse(Stage):
    name = "SondeRFPulse"


class PulseqReader(Stage):
    name = "SondePulseqReader"

    def properties(self, turn):
        path = Path(SCRATCH.name) / "two_slices.seq"
        path.write_text(two_slices())
        return {"FileName": str(path)}


class SliceTarget(Stage):
    name = "SondeSliceTarget"

    def properties(self, turn):
        return {"Points": 41, "Length": 20, "TransitionWidth": 1}


class PulseDesign(Stage):
    name = "SondePulseDesign"
    selectors = {"TargetArray": "Target"}
    outputs = 3

    def data(self):
        z = np.broadcast_to(np.linspace(-6, 6, 13)[:, None, None], (13, 6, 7))
        flip = 0.5 * np.exp(-((z / 2.5) ** 2))
        target = np.stack([0 * z, np.sin(flip), np.cos(flip)], -1)
        return Data({"Target": target}, spacing=(0.5, 0.5, 1.0), origin=(-1.0, -2.0, -6.0))

    def properties(self, turn):
        gradient = np.where(np.arange(40) < 32, 8.0, -16.0)
        return {"Waveform": source(Table({"Duration": np.full(40, 0.04), "Gz": gradient}))}

    def whole_numbers(self, data):
        return data.mapped(lambda target: np.eye(3)[np.where(target[..., 1] > 0.3, 1, 2)])

    def check_turned(self, turned, plain, turn):
        assert_same(turned, plain)


class PulseReplacement(Stage):
    name = "SondePulseReplacement"

    def properties(self, turn):
        rows = np.arange(12)
        sequence = {"B1x": 3.0 * (rows == 3), "Gz": 4.0 * (rows == 3), "ADC": 1 * (rows > 8)}
        pulse = {"Duration": np.full(3, 0.2), "B1x": np.array([1.0, 4, 1]), "Gz": np.full(3, 5.0)}
        return {
            "Input": source(Table({"Duration": np.full(12, 0.5), **sequence})),
            "Pulse": source(Table(pulse)),
        }


class RFShapeReader(Stage):
    name = "SondeRFShapeReader"

    def properties(self, turn):
        path = Path(SCRATCH.name) / "shape.pta"
        path.write_text("PULSENAME: shape\n\n0.2 3.14 ; (0)\n1 0 ; (1)\n0.5 0.1 ; (2)\n")
        return {"FileName": str(path)}
