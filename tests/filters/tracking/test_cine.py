"""B-mode frames as a scanner saves them: colours, a black surround, and text over the tissue."""

from functools import cache

import numpy as np
import pytest
from harness import Data, assert_one_error, assert_same, run, source
from paraview import simple
from samples.speckle import baseband, scatterers
from vtkmodules.vtkIOImage import vtkJPEGWriter, vtkPNGWriter

HEIGHT, WIDTH = 200, 240
Y, X = np.indices((HEIGHT, WIDTH))
SECTOR = (np.abs(np.arctan2(X - 120, Y + 20)) < 0.6) & (np.hypot(X - 120, Y + 20) < 205)


def displacement(x, y, step):
    return step * np.array([0.8 + 0.005 * (x - 120), 0.6 - 0.01 * y])


@cache
def screen(step, tint=(1, 1, 1)):
    (y, x), strengths = scatterers((-8, -12), (HEIGHT + 8, WIDTH + 12), 2.5)
    u, v = displacement(x, y, step)
    iq = baseband(HEIGHT, WIDTH, np.array([y + v, x + u]), strengths, 0.4, (1.4, 2.0))
    colours = (np.clip(120 + 80 * np.log10(np.abs(iq.T)), 0, 255) * SECTOR)[..., None] * tint
    letters = (X % 6 == 0) | ((Y % 4 == 0) & (X % 12 < 7))
    colours[letters & (abs(Y - 12) < 6) & (X < 70)] = 170
    colours[letters & (abs(Y - 90) < 6) & (abs(X - 110) < 25)] = 255
    colours[(abs(Y - 150 - 10 * np.sin(X / 7)) < 1.5) & (abs(X - 120) < 50)] = (0, 255, 0)
    colours[Y > 188] = (40 + 3 * (Y + X % 9)[Y > 188] % 40)[:, None]
    return Data({"RGB": np.round(colours).astype(np.uint8)[None]})


def assert_only_tissue_moves(result):
    y, x = np.indices(result["Valid"].shape[1:])
    x, y = (result.corner[k] + result.spacing[k] * i for k, i in enumerate((x, y)))
    valid, in_sector = result["Valid"][0] > 0, SECTOR[y.astype(int), x.astype(int)]
    assert valid[in_sector].mean() > 0.6 and valid[~in_sector].mean() < 0.003
    moved = np.moveaxis(result["Displacement"][0, ..., :2], -1, 0)
    error = np.hypot(*(moved - displacement(x, y, 1)))[valid]
    assert np.sqrt(np.mean(error**2)) < 0.12 and np.mean(error > 0.5) < 0.003


def saved(folder, writer, ending, frames):
    paths = [str(folder / f"frame{i}.{ending}") for i in range(len(frames))]
    for path, frame in zip(paths, frames):
        image = frame.to_vtk()
        image.GetPointData().SetActiveScalars("RGB")
        writer.SetInputData(image)
        writer.SetFileName(path)
        writer.Write()
    return paths


@pytest.mark.parametrize("stage", ["SondeBlockMatching", "SondeCorrelationTracking"])
def test_overlays_and_the_surround_give_no_motion(stage, tmp_path):
    tracker = getattr(simple, stage)
    png = saved(tmp_path, vtkPNGWriter(), "png", [screen(0), screen(1)])
    plain = run(tracker(Input=simple.PNGSeriesReader(FileNames=png, ReadAsImageStack=0)), time=1)
    assert_only_tissue_moves(plain)
    assert not plain.warnings and "AxialAxis" not in plain.fields

    sepia = [screen(step, (1, 0.9, 0.7)) for step in (0, 1)]
    first, second = (
        simple.JPEGSeriesReader(FileNames=[path])
        for path in saved(tmp_path, vtkJPEGWriter(), "jpg", sepia)
    )
    assert_only_tissue_moves(run(tracker(Input=first, Next=second)))

    def pair(change, **properties):
        first, second = (source(screen(step).mapped(change)) for step in (0, 1))
        return run(tracker(Input=first, Next=second, **properties))

    opaque = pair(lambda rgb: np.concatenate([rgb, 255 + 0 * rgb[..., :1]], -1))
    assert np.array_equal(opaque["Displacement"], plain["Displacement"], equal_nan=True)
    assert_only_tissue_moves(pair(lambda rgb: rgb.max(-1).astype(np.float32)))
    assert_only_tissue_moves(pair(lambda rgb: rgb.mean(-1) / 255))
    assert pair(lambda rgb: rgb, Overlays="Keep")["Valid"].mean() > 1.2 * plain["Valid"].mean()
    assert_one_error(pair(lambda rgb: rgb - 100.0), "negative")


def test_a_stack_with_a_repeated_frame_gives_its_strain():
    steps = [0, 1, 1, 2, 3]
    stack = Data({"RGB": np.concatenate([screen(step).arrays["RGB"] for step in steps])})
    assert_one_error(run(simple.SondeBlockMatching(Input=source(stack))), "Sonde Frame Series")
    series = simple.SondeFrameSeries(Input=source(stack), FrameRate=50)
    assert list(series.TimestepValues) == pytest.approx(np.arange(5) / 50)
    region = simple.Plane(
        Origin=[90, 115, 0], Point1=[150, 115, 0], Point2=[90, 122, 0], XResolution=6
    )
    motion = simple.SondeBlockMatching(Input=series)
    followed = simple.SondeLagrangianStrain(Input=motion, Region=region, Measure="Infinitesimal")
    curves = run(followed, 1, time=0)
    assert (curves["ValidFraction"] == 1).all()
    assert curves["Strain"][:, :2] == pytest.approx(np.outer(steps, [0.005, -0.01]), abs=0.003)


@pytest.mark.parametrize(("cell", "size", "level"), [(60, 0.9, 90), (150, 3.5, 900)])
def test_particles_and_painted_speckle_are_no_cine(cell, size, level):
    places, _ = scatterers((-9, -9), (105, 105), cell)
    frames = [
        np.abs(baseband(96, 96, places + shift, np.full(places.shape[1], level), 0, (size, size)))
        for shift in (0, 3.3)
    ]
    first, second = (source(Data({"I": f.clip(0, 255).astype(np.uint8)[None]})) for f in frames)
    assert_same(
        run(simple.SondeCorrelationTracking(Input=first, Next=second)),
        run(simple.SondeCorrelationTracking(Input=first, Next=second, Overlays="Keep")),
        tolerance=0,
    )
