"""Makes a sunspot, synthesises its Stokes spectra with noise, and finds its field again."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from _common import (
    INK,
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

PIXELS = 288
PIXEL_ARCSEC = 0.16


def texture(
    random: np.random.Generator, shape: tuple[int, int], size: tuple[float, float]
) -> Array:
    """Periodic noise of unit variance, with features of about `size` samples along each axis."""
    k = np.hypot(np.fft.fftfreq(shape[0])[:, None] * size[0], np.fft.fftfreq(shape[1]) * size[1])
    noise = np.fft.ifft2(np.fft.fft2(random.normal(size=shape)) * k * np.exp(-2 * k**2)).real
    return np.asarray(noise / noise.std())


def sunspot() -> dict[str, Array]:
    """A twisted spot with a filamentary penumbra and an Evershed flow, amid granulation."""
    random = np.random.default_rng(7)
    y, x = np.meshgrid(*[np.linspace(-1, 1, PIXELS)] * 2, indexing="ij")
    angle = np.arctan2(y, x)
    radius = np.hypot(x, y) / (0.72 + 0.03 * np.sin(3 * angle) + 0.02 * np.cos(5 * angle))
    spokes = ((angle / (2 * np.pi) % 1) * 1023).astype(int)
    filaments = texture(random, (256, 1024), (70, 9))[(radius * 100).astype(int), spokes]
    granules = np.tanh(texture(random, (PIXELS, PIXELS), (8, 8)) + 0.3)

    umbra = 0.5 - 0.5 * np.tanh((radius - 0.42 - 0.015 * filaments) / 0.04)
    quiet = 0.5 + 0.5 * np.tanh((radius - 1.0 - 0.03 * filaments) / 0.03)
    penumbra = 1 - umbra - quiet
    continuum = 0.25 * umbra + (0.75 + 0.08 * filaments) * penumbra + (1 + 0.1 * granules) * quiet
    field = 2900 / (1 + 2.5 * radius**2) * (1 - 0.08 * filaments * penumbra) * (1 - 0.6 * quiet)
    flow = (1.6 + 0.5 * filaments) * penumbra * np.cos(angle) * radius - 0.7 * granules * quiet
    arrays = {
        "FieldStrength": field,
        "Inclination": 85 * np.tanh(1.3 * radius) + 6 * filaments * penumbra,
        "Azimuth": (np.degrees(angle) + 15) % 180,
        "DopplerVelocity": flow,
        "DopplerWidth": 0.033 - 0.008 * umbra,
        "LineOpacity": 12 + 20 * umbra,
        "SourceConstant": 0.25 * continuum,
        "SourceGradient": 0.75 * continuum,
    }
    return {name: array[None] for name, array in arrays.items()}


def observe(files: list[Path]) -> tuple[Proxy, Proxy | None]:
    """The Stokes cube and, if it is synthetic, its atmosphere."""
    if not files:
        corner = -0.5 * PIXELS * PIXEL_ARCSEC
        data = image(sunspot(), (PIXEL_ARCSEC, PIXEL_ARCSEC, 1.0), (corner, corner, 0.0))
    elif files[0].name.startswith("SP3D"):
        data = simple.SondeHinodeReader(FileName=[str(path) for path in files])
    else:
        data = open_file(*files)
    update(data)
    if "Stokes" in data.PointData.keys() + data.CellData.keys():
        return data, None
    return simple.SondeStokesSynthesis(Input=data, AddedNoise=1e-3), data


def report(fit: Proxy, truth: Proxy | None) -> None:
    chi_squared = values(fit, "ChiSquared")
    print(f"  {values(fit, 'Valid').sum()} of {chi_squared.size} pixels fitted")
    print(f"  median chi squared: {np.nanmedian(chi_squared):.2f}")
    print(f"  strongest field: {np.nanmax(values(fit, 'FieldStrength')):.0f} G")
    units = {
        "FieldStrength": "G",
        "Inclination": "deg",
        "Azimuth": "deg",
        "DopplerVelocity": "km/s",
    }
    for name, unit in units.items():
        if truth is None or name not in truth.PointData.keys():  # noqa: SIM118 (it is no dict)
            continue
        error = values(fit, name) - values(truth, name)
        error = (error + 90) % 180 - 90 if name == "Azimuth" else error
        median, most = np.nanpercentile(np.abs(error), [50, 95])
        print(f"  error in {name}: median {median:.2g} {unit}, 95% within {most:.2g}")


def chart(profile: Proxy, title: str, parameters: str) -> Proxy:
    """Observed samples as dots, and the fit as a line."""
    view = simple.CreateView("XYChartView", ChartTitle=title, BottomAxisTitle="wavelength (Å)")
    view.ChartTitleColor, view.ChartTitleFontSize = INK, 16
    view.BottomAxisLabelNotation, view.BottomAxisLabelPrecision = "Fixed", 1
    view.LegendLocation = "BottomRight" if parameters == "I" else "TopRight"
    low, high = values(profile, "Wavelength")[[0, -1]]
    view.BottomAxisUseCustomRange = 1
    view.BottomAxisRangeMinimum, view.BottomAxisRangeMaximum = low, high + 0.1 * (high - low)
    display = simple.Show(profile, view)
    colors = {"I": "0.3 0.3 0.3", "Q": "0.12 0.47 0.71", "U": "0.2 0.6 0.3", "V": "0.85 0.37 0.01"}
    series = [prefix + name for name in parameters for prefix in ("", "Fitted")]
    display.SeriesVisibility = series
    display.SeriesColor = [text for name in series for text in (name, *colors[name[-1]].split())]
    display.SeriesLineStyle = [text for name in series for text in (name, str(int(len(name) > 1)))]
    display.SeriesMarkerStyle = [text for name in parameters for text in (name, "4")]
    display.SeriesMarkerSize = [text for name in parameters for text in (name, "4")]
    return view


def as_square(stage: Proxy) -> Proxy:
    """A scan of a few slits would be too thin to see. Its roll goes first, or it would shear."""
    scan = simple.servermanager.Fetch(stage)
    width, height = ((np.array(scan.GetDimensions()) - 1) * scan.GetSpacing())[:2]
    if not 0 < width < 0.1 * height:
        return stage
    axes = scan.GetDirectionMatrix()
    upright = simple.Transform(Input=stage)
    roll = np.degrees(np.arctan2(axes.GetElement(0, 1), axes.GetElement(1, 1)))
    upright.Transform.Rotate = [0, 0, (roll + 90) % 180 - 90]
    widened = simple.Transform(Input=upright)
    widened.Transform.Scale = [height / width, 1, 1]
    return widened


def main() -> None:
    parser = options(__doc__)
    kinds = "Hinode level-1 files, a Stokes cube or an atmosphere"
    parser.add_argument("files", nargs="*", type=Path, help=kinds)
    arguments = parser.parse_args()

    print("Stokes synthesis and inversion")
    cube, truth = observe(arguments.files)
    update(cube)
    fit = simple.SondeStokesInversion(Input=cube)
    update(fit)
    report(fit, truth)

    # A pixel with signal in all of Q, U and V.
    field = np.nan_to_num(values(fit, "MagneticField")).reshape(-1, 3)
    pixel = np.argmax(np.abs(field[:, 0] * field[:, 1] * field[:, 2]))
    position = fit.GetClientSideObject().GetOutputDataObject(0).GetPoint(pixel)
    profile = simple.SondeStokesProfile(Input=cube, Fitted=simple.OutputPort(fit, 1))
    profile.Position = position
    profile.UpdatePipeline()
    maps = as_square(fit)
    mu = fit.FieldData["Mu"].GetRange()[0]
    light = simple.Calculator(Input=maps, Function=f"SourceConstant + {mu} * SourceGradient")
    views = [
        [
            show(Panel(light, "Result", "Continuum", "", "Grayscale", (0, 1.25))),
            chart(profile, "Intensity of one pixel", "I"),
            chart(profile, "Its polarisation", "QUV"),
        ],
        [
            show(Panel(maps, "FieldStrength", "Field strength", "G", "Inferno (matplotlib)")),
            show(Panel(maps, "Inclination", "Inclination", "degrees")),
            show(
                Panel(maps, "DopplerVelocity", "Doppler velocity", "km/s", "Cool to Warm", (-2, 2))
            ),
        ],
    ]
    save_picture(arguments.out / "stokes.png", views)
    save_data(arguments.out / "stokes.vti", fit)


if __name__ == "__main__":
    main()
