import numpy as np
from samples.atmospheres import granules

from . import Stage


class ContinuumImage(Stage):
    """From above, through open sides."""

    name = "SondeContinuumImage"
    selectors = {"TemperatureArray": "Temperature", "DensityArray": "Density"}
    scalar = "Intensity"

    def data(self):
        return granules((12, 10, 14), density_unit=1e-10)

    def properties(self, turn):
        return {"DensityScale": 1e-10}


class ObliqueContinuumImage(ContinuumImage):
    """Each ray goes round the periodic grid more than once."""

    unharmed = 0.75

    def properties(self, turn):
        yaw = np.degrees(np.arctan2(turn[1, 0], turn[0, 0]))
        view = {"ViewInclination": 72, "ViewAzimuth": 205 + yaw, "PeriodicSides": 1}
        return {**super().properties(turn), **view}
