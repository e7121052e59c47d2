"""A small solver: the steady flow through a narrowed channel, by the lattice Boltzmann method."""

from __future__ import annotations

import numpy as np
from _common import Array

STEPS = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1], np.float32) / 36
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]
INFLOW, RELAXATION = 0.07, 0.56  # in the lattice's units; the Reynolds number is then about 60


def equilibrium(density: Array, velocity: Array) -> Array:
    along = 3 * np.tensordot(STEPS.astype(np.float32), velocity, 1)
    shape = 1 + along + along**2 / 2 - 1.5 * (velocity**2).sum(0)
    return np.asarray(WEIGHTS[:, None, None] * density * shape, np.float32)


def solve(is_wall: Array, iterations: int) -> Array:
    """The velocity [y, x, component] over the peak of the parabola that enters on the left."""
    inlet = np.cumsum(~is_wall[:, 0]) - 0.5
    inlet = np.where(is_wall[:, 0], 0, inlet * (inlet.max() + 0.5 - inlet))
    entering = np.array([INFLOW * inlet / inlet.max(), 0 * inlet], np.float32)
    velocity = np.repeat(entering[..., None], is_wall.shape[1], 2)
    particles = equilibrium(np.ones(1, np.float32), velocity)
    for _ in range(iterations):
        density = particles.sum(0)
        velocity = np.tensordot(STEPS.T.astype(np.float32), particles, 1) / density
        settled = particles + (equilibrium(density, velocity) - particles) / np.float32(RELAXATION)
        settled[..., :1] = equilibrium(density[:, 1:2], entering[..., None])
        settled[..., -1:] = equilibrium(np.ones(1, np.float32), velocity[..., -2:-1])
        settled = np.where(is_wall, particles[OPPOSITE], settled)
        particles = np.stack(
            [np.roll(part, step[::-1], (0, 1)) for part, step in zip(settled, STEPS)]
        )
    velocity[..., 0], velocity[..., -1] = entering, velocity[..., -2]
    return np.asarray(np.moveaxis(velocity * ~is_wall / INFLOW, 0, -1))
