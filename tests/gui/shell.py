"""What the replayed GUI test runs in ParaView's Python shell."""

import os
import pickle
import shutil
import subprocess
from pathlib import Path

from harness import run
from paraview import simple


def choose(name):
    """Clears the view, and selects a source as a click in the pipeline browser does."""
    if shutil.which("xdotool"):  # room for the whole panel in the screenshot
        own_window = [
            "search",
            "--all",
            "--onlyvisible",
            "--pid",
            str(os.getpid()),
            "--name",
            "ParaView",
        ]
        subprocess.run(["xdotool", *own_window, "windowsize", "1500", "1190"], check=False)
    view = next(view for view in simple.GetViews() if view.SMProxy.IsA("vtkSMRenderViewProxy"))
    for other in simple.GetViews():
        if other != view:
            simple.Delete(other)
    simple.SetActiveView(view)
    simple.HideAll(view)
    simple.GetAnimationScene().AnimationTime = 1
    source = simple.FindSource(name)
    if source:
        source.UpdatePipeline(1)
    simple.SetActiveSource(source)


def record(path, screenshot):
    stage = max(simple.GetSources().items(), key=lambda item: int(item[0][1]))[1]
    display = simple.servermanager.GetRepresentation(stage, simple.GetActiveView())
    seen = {"proxy": stage.GetXMLName(), "result": run(stage, time=1)}
    seen["shown"] = display is not None and display.Visibility
    if hasattr(display, "ColorArrayName"):
        seen["colored by"] = display.ColorArrayName[1]
        seen["representation"] = display.Representation.GetData()
    if hasattr(display, "SeriesVisibility"):
        seen["curves"] = set(display.SeriesVisibility)
    Path(path).write_bytes(pickle.dumps(seen))
    if shutil.which("import"):
        subprocess.run(["import", "-window", "root", f"{screenshot}.png"], check=False)


def run_with_escape_held(path):
    pulse = simple.SondeRFPulse()
    pulse.UpdatePipeline()
    stage = simple.SondeBlochSimulation(Input=simple.Wavelet(), Waveform=pulse)
    subprocess.run(["xdotool", "mousemove", "900", "400", "keydown", "Escape"], check=True)
    try:
        result = run(stage)
    finally:
        subprocess.run(["xdotool", "keyup", "Escape"], check=True)
    Path(path).write_bytes(pickle.dumps(result))
