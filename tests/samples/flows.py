"""A texture that is known at every point, for tests of tracking."""

import numpy as np


def texture(x, y, period=64):
    """Waves of 5 to 16 pixels, of unit variance, that repeat after `period` pixels."""
    random = np.random.default_rng(5)
    angle, length = random.uniform(0, 2 * np.pi, 60), random.uniform(5, 16, 60)
    kx, ky = np.round(period / length * [np.cos(angle), np.sin(angle)]) * 2 * np.pi / period
    phase = np.multiply.outer(x, kx) + np.multiply.outer(y, ky) + random.uniform(0, 2 * np.pi, 60)
    return np.cos(phase).sum(-1) / np.sqrt(30)
