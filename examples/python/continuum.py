"""Traces a convecting atmosphere from two angles, and compares with a direct integration."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from _common import (
    Array,
    Panel,
    Proxy,
    add_box_options,
    box_settings,
    image,
    open_file,
    options,
    save_data,
    save_picture,
    show,
    update,
    values,
)
from paraview import simple

WIDTH, BOTTOM, TOP = 7680.0, -360.0, 600.0  # km
COLUMNS, LEVELS = 256, 81
CM_PER_KM = 1e5


def upflow(x: Array, y: Array) -> Array:
    """Periodic granules: about 1 where hot gas rises, and -1 in the lanes between."""
    random = np.random.default_rng(4)
    k = 2 * np.pi / WIDTH
    x, y = x + 110 * np.sin(5 * k * y + 2 * k * x), y + 110 * np.sin(4 * k * x - 3 * k * y + 1)
    weights = []
    for i, j in np.ndindex(7, 7):
        seed = (np.array([i + j % 2 / 2, j]) + random.uniform(-0.45, 0.45, 2)) * WIDTH / 7
        dx, dy = ((p - at + WIDTH / 2) % WIDTH - WIDTH / 2 for p, at in zip((x, y), seed))
        weights.append(np.exp(-np.hypot(dx, dy) / 95.0))
    shares = np.array(weights) / np.sum(weights, axis=0)
    vigour = np.tensordot(random.uniform(0.75, 1.1, len(shares)), shares**2, 1)
    ripples = np.sin(13 * k * x + 3 * np.sin(6 * k * y)) * np.cos(
        11 * k * y + 2 * np.sin(7 * k * x)
    )
    return np.asarray(np.tanh(3.2 * (vigour - 0.66) + 0.12 * ripples))


def plasma(flow: Array, z: Array) -> dict[str, Array]:
    """Temperature (K) and density (g/cm^3). The surface bulges over the granules."""
    height = z - 45 * flow
    warming = (1550 + 620 * flow) / (1 + np.exp((height - 90) / 75))
    jump = (3300 + 900 * flow) / (1 + np.exp((height + 55) / 24))
    return {
        "Temperature": 4400 + warming + jump,
        "Density": 2.8e-7 * np.exp(-0.5 * (np.hypot(height, 60) + 2 * height - 60) / 210),
    }


def atmosphere() -> Proxy:
    across, z = np.arange(COLUMNS) * WIDTH / COLUMNS, np.linspace(BOTTOM, TOP, LEVELS)
    arrays = plasma(upflow(*np.meshgrid(across, across)), z[:, None, None])
    single = {name: array.astype(np.float32) for name, array in arrays.items()}
    return image(single, (across[1], across[1], z[1] - z[0]), (0.0, 0.0, BOTTOM))


def extinction(gas: dict[str, Array], wavelength: float) -> Array:
    """In 1/cm, at each sample: the optical depth of a slab of that gas, 1 km thick."""
    slab = image({name: np.stack([array, array]) for name, array in gas.items()})
    stage = simple.SondeContinuumImage(Input=slab, LengthScale=CM_PER_KM, Wavelength=wavelength)
    update(stage)
    return np.asarray(values(stage, "OpticalDepth")[0] / CM_PER_KM)


def error_of(stage: Proxy) -> float:
    """The RMS relative error of some pixels, against small steps through the formulas above."""
    traced = stage.GetClientSideObject().GetOutputDataObject(0)
    pixels = np.random.default_rng(0).choice(traced.GetNumberOfPoints(), 150, replace=False)
    u, v, _ = np.array([traced.GetPoint(pixel) for pixel in pixels]).T
    angle, z = np.radians(stage.ViewInclination), np.linspace(TOP, BOTTOM, 961)[:, None]
    x = (u + z * np.sin(angle)) / np.cos(angle)
    gas = plasma(upflow(x, v + 0 * z), z)

    def between(array: Array) -> Array:
        return np.asarray((array[1:] + array[:-1]) / 2)

    step = (z[0] - z[1]) * CM_PER_KM / np.cos(angle)
    depth = np.cumsum(between(extinction(gas, stage.Wavelength)) * step, axis=0)
    passed = np.exp(-np.vstack([0 * depth[:1], depth]))
    vacuum = 1.00028e-8 * stage.Wavelength
    planck = 3.972892e-16 / vacuum**3 / np.expm1(1.438777 / vacuum / gas["Temperature"])
    truth = (between(planck) * -np.diff(passed, axis=0)).sum(0) + planck[-1] * passed[-1]
    return float(np.sqrt(np.mean((values(stage, "Intensity").ravel()[pixels] / truth - 1) ** 2)))


def parse() -> argparse.Namespace:
    parser = options(__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="a simulation's snapshot")
    parser.add_argument("--inclination", type=float, default=60.0, help="of the second view")
    parser.add_argument("--wavelength", type=float, default=5000.0, help="in Angstrom")
    own = parser.add_argument_group(
        "for a snapshot", "A scale of 0 is what the file records, or 1."
    )
    own.add_argument("--temperature", default="Temperature", help="the array's name")
    own.add_argument("--density", default="Density", help="the array's name")
    own.add_argument("--temperature-scale", type=float, default=0.0, help="K for each unit")
    own.add_argument("--density-scale", type=float, default=0.0, help="g/cm^3 for each unit")
    add_box_options(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    print("Continuum ray tracing")
    if arguments.file:
        settings = {
            "Input": open_file(arguments.file),
            "TemperatureArray": arguments.temperature,
            "DensityArray": arguments.density,
            "TemperatureScale": arguments.temperature_scale,
            "DensityScale": arguments.density_scale,
            **box_settings(arguments),
        }
    else:
        settings = {"Input": atmosphere(), "LengthScale": CM_PER_KM, "PeriodicSides": True}

    stages, panels = [], []
    for inclination in (0.0, arguments.inclination):
        stage = simple.SondeContinuumImage(
            ViewInclination=inclination, Wavelength=arguments.wavelength, **settings
        )
        update(stage)
        stages.append(stage)
        intensity = values(stage, "Intensity")
        lit = intensity[intensity > 0]
        mu = f"mu = {np.cos(np.radians(inclination)):.2g}"
        error = "" if arguments.file else f", RMS error {error_of(stage):.2%}"
        print(
            f"  {mu}: mean {lit.mean():.3e} erg/s/cm^2/Hz/sr, "
            f"contrast {lit.std() / lit.mean():.1%}{error}"
        )
        low, high = np.percentile(lit, [0.1, 99.9])
        limits = (max(low - 0.25 * (high - low), 0.0), high + 0.05 * (high - low))
        title = f"{arguments.wavelength / 10:.0f} nm, {mu}"
        unit = "intensity (erg/s/cm^2/Hz/sr)"
        panels.append(Panel(stage, "Intensity", title, unit, "Black-Body Radiation", limits))
    unit = "height" if arguments.file else "height (km)"
    panels.append(Panel(stages[0], "Tau1Height", "Where the optical depth is 1", unit))

    save_picture(arguments.out / "continuum.png", [[show(panel) for panel in panels]])
    save_data(arguments.out / "continuum.vti", stages[0])
    save_data(arguments.out / "continuum-oblique.vti", stages[1])


if __name__ == "__main__":
    main()
