"""What the examples share: their options, numpy in and out of ParaView, and the picture."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from paraview import simple
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkDoubleArray, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkTable

Array = NDArray[Any]
Proxy = Any  # ParaView makes its proxy classes at run time

INK = (0.1, 0.1, 0.1)


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("sonde-demo"), help="folder for results")
    return parser


def add_box_options(parser: argparse.ArgumentParser) -> None:
    box = parser.add_argument_group("for a snapshot whose file does not tell")
    box.add_argument("--length-scale", type=float, default=0.0, help="cm for each unit")
    axes = ["Auto", "X", "Y", "Z", "-X", "-Y", "-Z"]
    box.add_argument("--vertical", default="Auto", choices=axes, help="down as --vertical=-Z")
    box.add_argument("--periodic", action="store_true", help="the box repeats sideways")


def box_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        "LengthScale": arguments.length_scale,
        "VerticalAxis": arguments.vertical,
        "PeriodicSides": "On" if arguments.periodic else "Auto",
    }


def open_file(*paths: Path) -> Proxy:
    """ParaView's reader for a file or a series."""
    for path in paths:
        if not path.is_file():
            sys.exit(f"{path} is not a file. Check its name.")
    reader = simple.OpenDataFile([str(path) for path in paths])
    if reader is None:
        sys.exit(f"ParaView has no reader for {paths[0]}. Convert it, to .vti for instance.")
    return reader


def image(
    arrays: Mapping[str, Array],
    spacing: Sequence[float] = (1.0, 1.0, 1.0),
    origin: Sequence[float] = (0.0, 0.0, 0.0),
    notes: Mapping[str, str | float] | None = None,
) -> Proxy:
    """A source from arrays indexed [z, y, x] or [z, y, x, component]."""
    data = vtkImageData()
    data.SetSpacing(*spacing)
    data.SetOrigin(*origin)
    for name, values in arrays.items():
        data.SetDimensions(*values.shape[2::-1])
        array = numpy_to_vtk(np.ascontiguousarray(values).reshape(-1, *values.shape[3:]), deep=True)
        array.SetName(name)
        data.GetPointData().AddArray(array)
    for name, value in (notes or {}).items():
        note: Any = vtkStringArray() if isinstance(value, str) else vtkDoubleArray()
        note.SetName(name)
        note.InsertNextValue(value)
        data.GetFieldData().AddArray(note)
    return _producer(data)


def table(columns: Mapping[str, Array]) -> Proxy:
    data = vtkTable()
    for name, values in columns.items():
        array = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
        array.SetName(name)
        data.AddColumn(array)
    return _producer(data)


def _producer(data: Any) -> Proxy:
    producer = simple.TrivialProducer()
    producer.GetClientSideObject().SetOutput(data)
    return producer


def update(stage: Proxy, time: float | None = None) -> None:
    """Ends the script if a Sonde stage fails; the stage has said why."""
    stage.UpdatePipeline(time)
    holds = stage.GetDataInformation()
    is_empty = holds.GetNumberOfPoints() == 0 and holds.GetNumberOfRows() == 0
    if stage.GetClientSideObject().IsA("vtkSondeStage") and is_empty:
        sys.exit(1)


def values(proxy: Proxy, name: str, port: int = 0) -> Array:
    """An array of an updated stage; an image's is indexed [z, y, x, component]."""
    data = proxy.GetClientSideObject().GetOutputDataObject(port)
    if data.IsA("vtkTable"):
        return np.array(vtk_to_numpy(data.GetColumnByName(name)))
    flat = np.array(vtk_to_numpy(data.GetPointData().GetArray(name)))
    if not data.IsA("vtkImageData"):
        return flat
    return flat.reshape(*data.GetDimensions()[::-1], *flat.shape[1:])


def upright(stage: Proxy) -> Proxy:
    """With the depth downwards, for a view from +z."""
    turned = simple.Transform(Input=stage)
    turned.Transform.Rotate = [90, 0, 0]
    return turned


@dataclass
class Panel:
    """One array of a stage, seen from +z."""

    stage: Proxy
    array: str
    title: str
    unit: str = ""
    colors: str = "Viridis (matplotlib)"
    limits: tuple[float, float] | None = None
    component: int | None = None
    log: bool = False


def show(panel: Panel, time: float | None = None) -> Proxy:
    """A render view of the panel, to which more can be added."""
    view = simple.CreateRenderView(
        InteractionMode="2D",
        OrientationAxesVisibility=0,
        CameraParallelProjection=1,
        UseColorPaletteForBackground=0,
        Background=[1.0, 1.0, 1.0],
        UseLight=0,
    )
    if time is not None:
        view.ViewTime = time
    paint(panel, view)
    title = simple.Text(Text=panel.title)
    simple.Show(title, view, WindowLocation="Upper Center", FontSize=16, Color=INK)
    return view


def paint(panel: Panel, view: Proxy) -> Proxy:
    """Adds the panel's data and colour bar to a view, and gives their display."""
    display = simple.Show(panel.stage, view, Representation="Surface", Ambient=1.0, Diffuse=0.0)
    display.UseSeparateColorMap = 1
    display.ColorArrayName = ["POINTS", panel.array]
    if panel.array == "RGB":
        display.MapScalars = 0
        display.LookupTable = simple.GetColorTransferFunction(panel.array)
        return display
    colors = simple.GetColorTransferFunction(panel.array, display, separate=True)
    colors.ApplyPreset(panel.colors, True)
    colors.NanColor = [0.5, 0.5, 0.5]
    if panel.component is not None:
        colors.VectorMode, colors.VectorComponent = "Component", panel.component
    display.LookupTable = colors
    if panel.limits:
        colors.AutomaticRescaleRangeMode = "Never"
        colors.RescaleTransferFunction(*panel.limits)
    else:
        display.RescaleTransferFunctionToDataRange(False, True)
    if panel.log:
        colors.MapControlPointsToLogSpace()
        colors.UseLogScale = 1

    bar = simple.GetScalarBar(colors, view)
    bar.Title, bar.ComponentTitle, bar.Visibility = panel.unit, "", 1
    bar.AutoOrient, bar.Orientation, bar.WindowLocation = 0, "Horizontal", "Any Location"
    bar.Position, bar.ScalarBarLength, bar.ScalarBarThickness = [0.14, 0.02], 0.72, 10
    bar.TitleColor = bar.LabelColor = INK
    bar.TitleFontSize = bar.LabelFontSize = 13
    bar.AddRangeLabels, bar.AutomaticLabelFormat, bar.LabelFormat = 0, 0, "%.4g"
    if panel.log:
        low, high = np.log10([colors.RGBPoints[0], colors.RGBPoints[-4]]).round(3)
        bar.UseCustomLabels = 1
        bar.CustomLabels = (10.0 ** np.arange(np.ceil(low), np.floor(high) + 1)).tolist()
    return display


def chart(stage: Proxy, title: str, x: str, x_title: str, series: dict[str, str]) -> Proxy:
    stage.UpdatePipeline()
    holds = stage.GetDataInformation()
    has_x = any(
        arrays.GetArrayInformation(x)
        for arrays in (holds.GetRowDataInformation(), holds.GetPointDataInformation())
    )
    view = simple.CreateView("XYChartView", ChartTitle=title)
    view.BottomAxisTitle = x_title if has_x else "row"
    view.ChartTitleColor, view.ChartTitleFontSize = INK, 16
    display = simple.Show(stage, view, UseIndexForXAxis=int(not has_x), XArrayName=x)
    display.SeriesVisibility = list(series)
    display.SeriesLabel = [text for pair in series.items() for text in pair]
    colors = ("0.12 0.47 0.71", "0.85 0.37 0.01", "0.3 0.3 0.3")
    display.SeriesColor = [t for name, rgb in zip(series, colors) for t in (name, *rgb.split())]
    return view


def _frame(view: Proxy, aspect: float) -> None:
    """Fits the first data of a view between its title and its colour bar."""
    data = next(shown for shown in view.Representations if hasattr(shown, "ColorArrayName")).Input
    left, right, bottom, top, _, front = data.GetDataInformation().GetBounds()
    scale = max((top - bottom) / 2 / 0.76, (right - left) / 2 / 0.92 / aspect) or 1.0
    centre = [(left + right) / 2, (bottom + top) / 2 - 0.07 * scale, front]
    view.CameraFocalPoint, view.CameraViewUp = centre, [0, 1, 0]
    view.CameraPosition = [centre[0], centre[1], front + 4 * scale]
    view.CameraParallelScale = scale


def save_picture(
    path: Path, rows: Sequence[Sequence[Proxy]], size: tuple[int, int] = (440, 480)
) -> None:
    """Writes views, row by row, as one picture. `size` is each view's, in pixels."""
    layout = simple.CreateLayout(path.stem)
    rest = 0
    for r, row in enumerate(rows):
        cell = rest
        if r + 1 < len(rows):
            cell = layout.SplitVertical(rest, 1 / (len(rows) - r))
            rest = cell + 1
        for c, view in enumerate(row):
            if c + 1 < len(row):
                cell = layout.SplitHorizontal(cell, 1 / (len(row) - c))
            layout.AssignView(cell, view)
            cell += 1
    width, height = size[0] * max(map(len, rows)), size[1] * len(rows)
    layout.SetSize(width, height)
    for row in rows:
        for view in row:
            simple.Render(view)
            if view.SMProxy.IsA("vtkSMRenderViewProxy"):
                _frame(view, width / len(row) / size[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    simple.SaveScreenshot(str(path), layout, ImageResolution=[width, height])
    print(f"  wrote {path}")


def save_data(path: Path, stage: Proxy, time: float | None = None, **settings: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".vti":  # Debian 12's ParaView cannot read its default form without help
        settings = {"DataMode": "Binary", **settings}
    simple.CreateWriter(str(path), stage, **settings).UpdatePipeline(time)
    print(f"  wrote {path}")
