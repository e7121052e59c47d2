from functools import cache

import numpy as np
from harness import Data, assert_close
from samples.speckle import SPACING, rf_frame

from . import Stage


@cache
def frame(moved):
    rf = rf_frame(170, 46, lambda x, y: (x + moved * (0.7 - 0.01 * x), y + 0.2 * moved))
    return Data({"RF": rf}, spacing=SPACING, origin=(2.0, -1.5, 0.0))


class BlockMatching(Stage):
    name = "SondeBlockMatching"
    selectors = {"ImageArray": "RF"}
    scalar = "Correlation"
    world_vectors = ("Displacement", "Velocity")

    def data(self):
        return frame(0)

    def frames(self):
        return {"Input": frame(0), "Next": frame(1)}


class ScanConversion(Stage):
    name = "SondeScanConversion"
    selectors = {"ImageArray": "RF"}
    scalar = "BMode"

    def data(self):
        return frame(0)

    def properties(self, turn):
        return {"SectorAngle": 50, "CurvatureRadius": 1, "Spacing": 0.1, "ReferenceLevel": 5000}

    def check_turned(self, turned, plain, turn):
        """The image lies in the transducer's frame, however the lines were stored."""
        assert_close(turned["BMode"], plain["BMode"], 1e-4)


class FrameSeries(Stage):
    name = "SondeFrameSeries"
    scalar = "RF"
    computes = False

    def data(self):
        return frame(0).mapped(lambda rf: np.concatenate([rf, -rf, 2 * rf]))


def tensors(strain):
    return strain[..., [[0, 3, 5], [3, 1, 4], [5, 4, 2]]]


class Strain(Stage):
    name = "SondeStrain"
    selectors = {"DisplacementArray": "Displacement"}
    scalar = "MaximumShearStrain"

    def data(self):
        y, x = np.mgrid[:30, :36] * np.array([2.0, 1.5])[:, None, None]
        moved = np.stack(
            [0.05 * x + np.sin(y / 20), np.cos(x / 15) - 0.03 * y + (y > 31), 0 * x], -1
        )
        return Data(
            {"Displacement": moved[None]}, spacing=(1.5, 2.0, 1.0), origin=(-6.0, -5.0, 1.0)
        )

    def create(self, alter=lambda data: data, cut=None, turn=None, **properties):
        def turned(data):
            return alter(data if turn is None else data.mapped(lambda vectors: vectors @ turn.T))

        return super().create(turned, cut, turn, **properties)

    def check_turned(self, turned, plain, turn):
        assert_close(tensors(turned["Strain"]), turn @ tensors(plain["Strain"]) @ turn.T, 1e-5)
        assert_close(turned["Displacement"], plain["Displacement"] @ turn.T, 1e-5)
        assert_close(turned["MaximumShearStrain"], plain["MaximumShearStrain"], 1e-5)


class LagrangianStrain(Strain):
    name = "SondeLagrangianStrain"
    scalar = None
    outputs = 2
