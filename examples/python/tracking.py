"""Tracks the flow in a series of solar images: made-up granulation, or your own FITS files."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from _common import (
    Array,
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

PIXELS = 256
PIXEL_KM = 120.0
CADENCE = 45.0  # seconds
FRAMES = 6
ROTATION = 1.9  # km/s along x
NOISE = 0.1  # of the granulation's contrast


def flow(x: Array, y: Array) -> Array:
    """km/s at places in pixels: two supergranules, a vortex, and the Sun's rotation."""
    z = x + 1j * y

    def cell(centre: complex, radius: float, speed: complex) -> Array:
        r = (z - centre) / radius
        return np.asarray(speed * r * np.exp(0.5 - 0.5 * np.abs(r) ** 2))

    return np.asarray(
        ROTATION + cell(62 + 185j, 38, 1.0) + cell(200 + 68j, 42, 1.1) + cell(150 + 165j, 26, 1.5j)
    )


def carried(z: Array, seconds: float) -> Array:
    """Where the flow takes the points x + iy, by the midpoint rule."""
    steps = 2 * FRAMES
    for _ in range(steps):
        half = z + 0.5 * seconds / steps / PIXEL_KM * flow(z.real, z.imag)
        z = z + seconds / steps / PIXEL_KM * flow(half.real, half.imag)
    return z


def granulation(z: Array) -> Array:
    """Bright cells with dark lanes, from the distances to the nearest of some scattered seeds."""
    size = 10.0
    random = np.random.default_rng(3)
    seeds = random.uniform(0.1, 0.9, (64, 64)) + 1j * random.uniform(0.1, 0.9, (64, 64))
    i, j = np.floor(z.real / size).astype(int), np.floor(z.imag / size).astype(int)
    near = [(i + di, j + dj) for di in range(-2, 3) for dj in range(-2, 3)]
    weights = [np.exp(-7 * np.abs(z / size - a - 1j * b - seeds[a, b]) ** 2) for a, b in near]
    bright = np.sum(np.square(weights), axis=0) / np.sum(weights, axis=0) ** 2
    return np.asarray(1 + 0.12 * (bright - bright.mean()) / bright.std())


def observe(folder: Path, pixels: Array) -> list[Path]:
    """Writes the series as FITS files, with noise and a flicker of the brightness."""
    random = np.random.default_rng(4)
    paths = [folder / f"frame{n}.fits" for n in range(FRAMES)]
    for n, path in enumerate(paths):
        frame = granulation(carried(pixels, -n * CADENCE)) * random.uniform(0.95, 1.05)
        frame += random.normal(0, NOISE * 0.12, frame.shape)
        minutes, seconds = divmod(int(n * CADENCE), 60)
        date = f"2024-05-10T06:{minutes:02d}:{seconds:02d}"
        source = image({"Continuum": frame[None].astype(np.float32)})
        simple.SaveData(str(path), source, LengthScale=1e5 * PIXEL_KM, StartDate=date)
    return paths


def add_arrows(view: Proxy, tracking: Proxy, array: str, time: float) -> None:
    """About 24 arrows across the image, the faster ones as long as their distance."""
    information = tracking.GetDataInformation()
    extent, bounds = information.GetExtent(), information.GetBounds()
    stride = max((extent[1] - extent[0]) // 24, (extent[3] - extent[2]) // 24, 1)
    inside = [extent[0] + stride // 2, extent[1], extent[2] + stride // 2, *extent[3:]]
    sparse = simple.ExtractSubset(
        Input=tracking, VOI=inside, SampleRateI=stride, SampleRateJ=stride
    )
    valid = simple.Threshold(
        Input=simple.ConvertToPointCloud(Input=sparse, CellGenerationMode="Vertex cells"),
        Scalars=["POINTS", "Valid"],
        LowerThreshold=1,
        UpperThreshold=1,
    )
    fast = np.nanpercentile(np.linalg.norm(values(tracking, array), axis=-1), 95) or 1.0
    arrows = simple.Glyph(
        Input=valid,
        GlyphType="Arrow",
        GlyphMode="All Points",
        OrientationArray=["POINTS", array],
        ScaleArray=["POINTS", array],
        ScaleFactor=max(bounds[1] - bounds[0], bounds[3] - bounds[2]) / 24 / fast,
    )
    arrows.GlyphType.ShaftRadius, arrows.GlyphType.TipRadius = 0.05, 0.16
    arrows.UpdatePipeline(time)
    white = [1.0, 1.0, 1.0]
    shown = simple.Show(arrows, view, AmbientColor=white, Ambient=1.0, Diffuse=0.0)
    shown.ColorArrayName = ["POINTS", ""]


def run(paths: list[Path], out: Path, truth: Array | None, **settings: float) -> None:
    series = open_file(*paths)
    update(series)
    times = np.atleast_1d(series.TimestepValues)
    if len(times) < 2:
        sys.exit("The files make fewer than two time steps. Give a series of one channel.")
    last = float(times[-1])
    tracking = simple.SondeCorrelationTracking(
        Input=series, AverageFrames=len(times) - 1, RemoveDrift=1, **settings
    )
    update(tracking, last)
    in_km = "VelocityKmS" in tracking.PointData.keys()  # noqa: SIM118 (it is no dictionary)
    array, unit = ("VelocityKmS", "km/s") if in_km else ("Velocity", "per frame")
    velocity = values(tracking, array)[0]
    found = velocity[..., 0] + 1j * velocity[..., 1]
    if np.isnan(found).all():
        sys.exit(1)  # the stage has said why
    print(f"  {len(times)} frames; {np.isfinite(found).mean():.1%} of the pixels are valid")
    print(f"  RMS speed without the drift: {np.sqrt(np.nanmean(np.abs(found) ** 2)):.3g} {unit}")

    speeds = (0.0, 1.15 * float(np.nanpercentile(np.abs(found), 99.5)))
    panels = [
        Panel(series, "Image", "The last frame", "brightness", "Grayscale"),
        Panel(tracking, array, "Tracked flow, less the drift", f"speed ({unit})", limits=speeds),
        Panel(tracking, "Correlation", "Quality of the match", "correlation"),
    ]
    if truth is not None:
        error = np.abs(found - (truth - truth[np.isfinite(found)].mean()))
        rms = np.sqrt(np.nanmean(error**2))
        print(f"  RMS error against the true flow: {rms:.3f} km/s", end=", ")
        print(f"or {rms * CADENCE / PIXEL_KM:.3f} pixels a frame")
        errors = image({"Error": error[None]})
        title = "Error against the true flow"
        panels[2] = Panel(errors, "Error", title, "error (km/s)", limits=(0, speeds[1] / 10))
    views = [show(panel, last) for panel in panels]
    add_arrows(views[1], tracking, array, last)
    simple.GetTimeKeeper().Time = last
    save_picture(out / "tracking.png", [views])
    save_data(out / "tracking.fits", tracking, last)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="a series of FITS images")
    parser.add_argument("--sigma", type=float, default=5, help="the window, in pixels")
    parser.add_argument("--radius", type=int, default=0, help="a limit on the shift, in pixels")
    arguments = parser.parse_args()
    settings = {"WindowSigma": arguments.sigma, "SearchRadius": arguments.radius}

    print("Correlation tracking")
    if arguments.files:
        run(arguments.files, arguments.out, None, **settings)
        return
    y, x = np.indices((PIXELS, PIXELS), float)
    pixels = x + 1j * y
    truth = (carried(pixels, CADENCE) - pixels) * PIXEL_KM / CADENCE
    with tempfile.TemporaryDirectory() as folder:
        run(observe(Path(folder), pixels), arguments.out, truth, **settings)


if __name__ == "__main__":
    main()
