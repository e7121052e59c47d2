"""Shows coronal loops and a filament as SDO/AIA would, and checks their flux from two sides."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from _common import (
    Panel,
    Proxy,
    add_box_options,
    box_settings,
    open_file,
    options,
    save_data,
    save_picture,
    show,
    update,
    values,
)
from _corona import active_region, as_source
from paraview import simple


def flux(stage: Proxy) -> float:
    update(stage)
    spacing = stage.GetClientSideObject().GetOutputDataObject(0).GetSpacing()
    return float(values(stage, "AIA171").sum() * abs(spacing[0] * spacing[1]))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="a snapshot, in K and g/cm^3")
    parser.add_argument("--temperature", default="Temperature", help="the array's name")
    parser.add_argument("--density", default="Density", help="the array's name")
    add_box_options(parser)
    arguments = parser.parse_args()

    print("Synthetic EUV images")
    settings = {
        "Input": open_file(arguments.file) if arguments.file else as_source(*active_region()),
        "TemperatureArray": arguments.temperature,
        "DensityArray": arguments.density,
        **(box_settings(arguments) if arguments.file else {"LengthScale": 1e5}),
    }
    oblique = {"ViewInclination": 65, "ViewAzimuth": 255}
    above, aside = (flux(simple.SondeEUVImage(**settings, **view)) for view in ({}, oblique))
    error = abs(aside / above - 1)
    print(f"  error in the flux, which without absorption is the same from all sides: {error:.1e}")

    seen = simple.SondeEUVImage(Absorption=1, InstrumentPixels=1, Blur=1, **settings, **oblique)
    update(seen)
    panels = []
    for channel in ("AIA171", "AIA335"):
        colors = f"Sonde AIA {channel[3:]}"
        limits = (0.0, float(np.nanpercentile(values(seen, channel), 99.7)))
        panels.append(Panel(seen, channel, f"AIA {channel[3:]}", "DN/s/pixel", colors, limits))
    views = [show(panel) for panel in panels]
    save_picture(arguments.out / "euv.png", [views], size=(560, 520))
    save_data(arguments.out / "euv.vti", seen)


if __name__ == "__main__":
    main()
