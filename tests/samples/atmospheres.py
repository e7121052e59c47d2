"""A small photosphere for the ray-traced stages."""

import numpy as np

from .data import Data


def granules(size, period=(1500.0, 1250.0), thickness=700.0, density_unit=1.0):
    """One period of granules, in km, with the surface near z = 0."""
    spacing = (period[0] / size[0], period[1] / size[1], thickness / (size[2] - 1))
    z, y, x = np.meshgrid(*(np.arange(n) / n for n in size[::-1]), indexing="ij")
    pattern = np.tanh(np.cos(2 * np.pi * (x + y)) + np.cos(2 * np.pi * (x - 2 * y) + 1) + 0.4)
    height = z * size[2] * spacing[2] - 0.4 * thickness - 40 * pattern
    rise = (3400 + 700 * pattern) / (1 + np.exp((height + 40) / 25))
    arrays = {
        "Temperature": 4400 + 1500 / (1 + np.exp((height - 120) / 90)) + rise,
        "Density": 2.6e-7 / density_unit * np.exp(-np.maximum(height, height / 3) / 140),
    }
    origin = (-300.0, 100.0, -0.4 * thickness)
    return Data(arrays, spacing=spacing, origin=origin, fields={"LengthScale": 1e5})
