"""Shows coronal loops and a filament as SDO/AIA would, and checks their flux from two sides."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from _common import (
    Panel,
    Proxy,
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

STEP = 400.0  # km


def active_region() -> Proxy:
    """An arcade whose short loops are the hot ones, over a cool filament."""
    z, y, x = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in (80, 120, 150)), indexing="ij")
    x, y = x - 75, y - 60
    background = 2.5e-16 * np.exp(-z / 60)
    density, heat = background.copy(), 1.2e6 * background
    random = np.random.default_rng(2)
    for radius in np.linspace(18, 66, 26):
        lean, turn, offset = random.uniform(-1, 1, 3) * (0.6, 0.25, 22)
        across = y - offset - lean * z - turn * x
        distance = np.hypot(np.hypot(x, z * np.hypot(1, lean)) - radius, across)
        loop = 3e-15 * np.exp(-((distance / random.uniform(1.3, 2.2)) ** 2) - z / 90)
        density += loop
        heat += loop * 2.8e6 * (18 / radius) * random.uniform(0.85, 1.3)
    filament = np.hypot(x - 4 * np.sin(y / 9), (z - 12) / 2.5) < 3.5 * np.cos(y / 40)
    arrays = {
        "Temperature": np.where(filament, 8e3, heat / density),
        "Density": np.where(filament, 3e-14, density),
    }
    return image({name: array.astype(np.float32) for name, array in arrays.items()}, (STEP,) * 3)


def flux(stage: Proxy) -> float:
    update(stage)
    spacing = stage.GetClientSideObject().GetOutputDataObject(0).GetSpacing()
    return float(values(stage, "AIA171").sum() * abs(spacing[0] * spacing[1]))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="a snapshot, in K and g/cm^3")
    parser.add_argument("--temperature", default="Temperature", help="the array's name")
    parser.add_argument("--density", default="Density", help="the array's name")
    parser.add_argument("--length-scale", type=float, default=0.0, help="cm for each unit")
    parser.add_argument("--vertical", default="Z", choices=["X", "Y", "Z", "-X", "-Y", "-Z"])
    arguments = parser.parse_args()

    print("Synthetic EUV images")
    settings = {
        "Input": open_file(arguments.file) if arguments.file else active_region(),
        "TemperatureArray": arguments.temperature,
        "DensityArray": arguments.density,
        "LengthScale": arguments.length_scale if arguments.file else 1e5,
        "VerticalAxis": arguments.vertical,
    }
    oblique = {"ViewInclination": 65, "ViewAzimuth": 255}
    above, aside = (flux(simple.SondeEUVImage(**settings, **view)) for view in ({}, oblique))
    error = abs(aside / above - 1)
    print(f"  error in the flux, which without absorption is the same from all sides: {error:.1e}")

    seen = simple.SondeEUVImage(Absorption=1, InstrumentPixels=1, Blur=1, **settings, **oblique)
    update(seen)
    panels = []
    for channel, colors in (("AIA171", "Black-Body Radiation"), ("AIA335", "Inferno (matplotlib)")):
        limits = (0.0, float(np.nanpercentile(values(seen, channel), 99.7)))
        panels.append(Panel(seen, channel, f"AIA {channel[3:]}", "DN/s/pixel", colors, limits))
    views = [show(panel) for panel in panels]
    save_picture(arguments.out / "euv.png", [views], size=(560, 520))
    save_data(arguments.out / "euv.vti", seen)


if __name__ == "__main__":
    main()
