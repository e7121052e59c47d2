"""Sonde in a user's Python session: long work, Ctrl-C and forks."""

import re
from pathlib import Path

import pytest
from harness.launch import finish, finish_without_paraview

LONG_WORK = Path(__file__).with_name("long_work.py")


@pytest.mark.parametrize("host", [pytest.param("paraview", marks=pytest.mark.paraview), "vtk"])
def test_long_work_shows_its_progress_and_can_be_interrupted(host):
    if host == "paraview":
        printed = finish(["pvpython", "--dr", LONG_WORK, host])
    else:
        printed = finish_without_paraview(LONG_WORK, host)
    assert len(re.findall(r"^Sonde BlochSimulation: \d+% after \d+ s", printed, re.M)) == 2
    assert "points: 4" in printed


FORK_BEFORE_LOADING = """
import ctypes, os, signal
idle = ctypes.CDLL(None).getpid
ctypes.CDLL("libgomp.so.1").GOMP_parallel(idle, None, 2, 0)
if os.fork() == 0:
    signal.alarm(120)
    import sonde
    from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
    image, pulse = vtkRTAnalyticSource(), sonde.vtkSondeRFPulse()
    spins = sonde.vtkSondeBlochSimulation()
    spins.SetInputConnection(0, image.GetOutputPort())
    spins.SetInputConnection(1, pulse.GetOutputPort())
    spins.SetThreads(2)
    spins.Update()
    print("points:", spins.GetOutput().GetNumberOfPoints(), flush=True)
    os._exit(0)
os.wait()
"""


LAST_WORDS = """
import atexit
atexit.register(lambda: print("rows:", pulse().GetNumberOfRows() > 0))
import sonde
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
image, pulse = vtkRTAnalyticSource(), sonde.vtkSondeRFPulse()
spins = sonde.vtkSondeBlochSimulation(input_data=image.GetOutput())
image.Update()
spins.UpdateInformation()
"""


def test_a_stage_runs_while_python_exits():
    assert finish_without_paraview("-c", LAST_WORDS).strip() == "rows: True"


def test_a_child_that_loads_sonde_after_its_parent_used_openmp():
    assert f"points: {21**3}" in finish_without_paraview("-c", FORK_BEFORE_LOADING)
