"""Small inputs, and a comparison of results."""

import numpy as np
import sonde
from samples.flows import texture

WAVELENGTHS = 6173.334 + 0.035 * np.arange(-7, 8)
SPECTRUM = {"lines": "FeI6173", "wavelengths": WAVELENGTHS}
PROBE = {"elements": (6, 1), "pitch": (0.8, 1), "element_size": (0.7, 3), "frequency": 1}
PROBE |= {"monopole_spacing": 1, "focus": (0, 0, 8)}
BOX = {"spacing": (1.5, 2.0, 0.5), "origin": (-6.0, -5.0, -1.0)}


def uniform(low, high, shape=(4, 5, 6)):
    return np.random.default_rng(abs(round(1000 * np.log(high - low)))).uniform(low, high, shape)


def frame(step):
    y, x = np.mgrid[:40, :48]
    return 900 * texture(x - 0.8 * step, y + 0.3 * step)


def waveform():
    rows = np.arange(30)
    pulse = {"Duration": np.full(30, 0.02), "B1x": 9.0 * (rows < 15), "ADC": 1 * (rows > 18)}
    return {**pulse, "Gx": np.sin(rows), "Gy": np.cos(rows)}


def tissue():
    return {"ProtonDensity": uniform(1, 9), "T1": uniform(300, 900), "T2": uniform(5, 90)}


def corona():
    return {"Temperature": uniform(6e5, 3e6), "Density": uniform(1e-15, 3e-15)}


def flow(speed=0.3):
    z, _, x = np.mgrid[:6, :5, :5]
    velocity = (speed + 0.01 * x)[..., None] * [0, 0, -1]
    return sonde.image({"Velocity": velocity}, (5.0, 5.0, 4.0), (-10.0, -10.0, -1.0))


def assert_same(found, expected, tolerance=0.0):
    assert list(found) == list(expected) and len(found) > 0
    for name, values in expected.items():
        scale = np.nanmax(np.abs(values), initial=0.0)
        np.testing.assert_allclose(found[name], values, 0, tolerance * scale, err_msg=name)
    if expected.grid.kind != "table":
        np.testing.assert_allclose(found.grid.positions, expected.grid.positions, 1e-12, 1e-9)
