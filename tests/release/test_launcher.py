"""The launcher behaves as the program that it starts, and a script's status tells of its files."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness.launch import BUILD, PATIENCE, ROOT, on_ranks

LAUNCHER = ROOT / "sonde"
MPI_PREFIXES = ("OMPI_", "PMIX_", "ORTE_", "PRTE_", "SLURM_", "PBS_")


def settings(folder, **more):
    """A user's plain environment. Programs in `folder` stand in for the real ones."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith((*MPI_PREFIXES, "LD_", "OMP_"))}
    path = f"{folder}:{os.environ['PATH']}"
    return {**kept, "SONDE_NO_INSTALL": "1", "HOME": str(folder), "PATH": path, **more}


def stand_in(path, commands):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{commands}\n")
    path.chmod(0o755)


def launch(folder, *arguments, launcher=LAUNCHER, text="", **more):
    return subprocess.run(
        [launcher, *arguments],
        env=settings(folder, **more),
        cwd=folder,
        input=text,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def processes_from(folder):
    def is_from(process):
        try:
            return f"HOME={folder}\0".encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process.name for process in Path("/proc").glob("[0-9]*") if is_from(process)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("command", "stop"),
    [("python", stop) for stop in ("SIGTERM", "SIGINT", "SIGHUP", "SIGKILL")]
    + [("demo", "SIGKILL")],
)
def test_a_signal_ends_everything(tmp_path, command, stop):
    stand_in(tmp_path / "pvpython", 'echo "$DISPLAY" >started; exec sleep 600')
    (tmp_path / "tmp").mkdir()
    environment = settings(tmp_path, DISPLAY="", TMPDIR=str(tmp_path / "tmp"))
    with subprocess.Popen([LAUNCHER, command], env=environment, cwd=tmp_path) as job:
        wait_until((tmp_path / "started").exists)
        assert len(processes_from(tmp_path)) > 1 or not shutil.which("Xvfb")
        job.send_signal(getattr(signal, stop))
    assert job.returncode == -getattr(signal, stop)
    wait_until(lambda: not processes_from(tmp_path))
    assert not list((tmp_path / "tmp").iterdir())


def test_input_output_and_status_pass_through(tmp_path):
    stand_in(tmp_path / "pvpython", 'cat; echo "$1" >&2; exit 42')
    done = launch(tmp_path, "python", "two words", text="typed", DISPLAY="")
    assert (done.returncode, done.stdout, done.stderr) == (42, "typed", "two words\n")
    wait_until(lambda: not processes_from(tmp_path))


CROWDED, UNBOUND = "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_hwloc_base_binding_policy=none"


@pytest.mark.parametrize(
    ("file", "variables", "expected"),
    [
        ("btl = self,tcp\n# hwloc_base_binding_policy = core\n", {}, {CROWDED, UNBOUND}),
        (" hwloc_base_binding_policy=socket\n", {}, {CROWDED}),
        ("rmaps_base_no_oversubscribe = 1\n", {}, {UNBOUND}),
        ("", {"OMPI_MCA_rmaps_base_mapping_policy": "socket:PE=2"}, set()),
        ("", {"SLURM_JOB_ID": "7"}, set()),
    ],
)
def test_the_users_mpi_settings_stand(tmp_path, file, variables, expected):
    stand_in(tmp_path / "mpiexec", "env | grep -e ^OMPI_MCA -e ^OMP_NUM")
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text(file)
    given = set(launch(tmp_path, "batch", "2", "a.py", DISPLAY=":0", **variables).stdout.split())
    assert given - {f"{name}={value}" for name, value in variables.items()} == expected


READ_BACK = """
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLImageDataWriter
source, writer, reader = vtkRTAnalyticSource(), vtkXMLImageDataWriter(), vtkXMLImageDataReader()
writer.SetInputConnection(source.GetOutputPort())
for step in (writer, reader):
    step.SetFileName("a.vti")
    step.Update()
print(reader.GetOutput().GetNumberOfPoints())
"""


def test_the_expat_fix_is_preloaded_only_where_files_cannot_be_read_without_it(tmp_path):
    python = [Path(sys.base_prefix) / "bin/python3", "-c", READ_BACK]
    stand_in(tmp_path / "pvpython", 'echo "$LD_PRELOAD" >&2; exec "$@"')
    alone = launch(tmp_path, *python, launcher=tmp_path / "pvpython")
    helped = launch(tmp_path, "python", *python, DISPLAY=":0")
    assert helped.stdout == f"{21**3}\n"
    assert ("expat_fix" in helped.stderr) == (alone.stdout != helped.stdout)
    # With the fix in place, this is a ParaView that needs none.
    fix = str(BUILD / "lib/libsonde_expat_fix.so") * ("expat_fix" in helped.stderr)
    assert launch(tmp_path, "python", "true", DISPLAY=":0", LD_PRELOAD=fix).stderr == f"{fix}\n"


# Starting ParaView is slow, so each case runs in a forked copy that ends as a script would.
FORKS = """
import ctypes, os, sys, traceback
from paraview.simple import *

def failed():
    return SondeBlochSimulation(Input=Wavelet(), Waveform=SondeRFPulse(), T1Array="Absent")

def inspected():
    stage = failed()
    stage.UpdatePipeline()
    return stage

def extract(kind, stage, folder="."):
    CreateExtractor(kind, stage)
    SaveExtracts(ExtractsOutputDirectory=folder)

def gradient(stage):
    return Gradient(Input=stage, ScalarArray=["POINTS", "Transverse"])

def mended():
    stage = inspected()
    writer = XMLPImageDataWriter(Input=stage, FileName="mended.pvti")
    stage.T1Array = "None"
    writer.UpdatePipeline()
    stage.T1Array = "Absent"
    stage.UpdatePipeline()

for case in sys.argv[1:]:
    if os.fork() == 0:
        status = 0
        try:
            exec(case)
            ctypes.CDLL(None).exit(status)
        except Exception:
            traceback.print_exc()
            os._exit(99)
    print("status", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
STATUSES = {
    "SaveData('fine.fits', Wavelet()); SaveData('fine.vti', Wavelet())": 0,
    "inspected()": 0,
    "stage = inspected(); CreateExtractor('VTI', stage); stage.UpdatePipeline(1)": 0,
    "mended()": 0,
    "SaveData('absent/a.fits', Wavelet()); SaveData('a.fits', Wavelet())": 1,
    "SaveData('absent/a.fits', Wavelet()); status = 5": 5,
    "SaveData('absent/a.vti', Wavelet())": 1,
    "SaveData('b.fits', failed())": 1,
    "SaveData('b.fits', gradient(failed()))": 1,
    "SondeFITSWriter(Input=gradient(failed()), FileName='b.fits').UpdatePipeline()": 1,
    "SaveData('b.fits', GroupDatasets(Input=[Wavelet(), failed()]))": 1,
    "SaveData('c.vti', inspected())": 1,
    "SaveData('c.csv', Calculator(Input=failed(), Function='1'))": 1,
    "XMLPImageDataWriter(Input=gradient(failed()), FileName='c.pvti').UpdatePipeline()": 1,
    "SaveData('c.vtp', Contour(Input=ExtractSubset(Input=failed())))": 1,
    "SaveData('c.csv', SondeRFPulse(Gamma=0))": 1,
    "extract('FITS', failed())": 1,
    "extract('VTI', gradient(failed()))": 1,
    "extract('FITS', Wavelet(), 'cases.py/folder')": 1,
}


def test_the_status_tells_of_a_file_that_was_not_written(tmp_path):
    (tmp_path / "cases.py").write_text(FORKS)
    done = launch(tmp_path, "python", "cases.py", *STATUSES)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    statuses = [int(line[7:]) for line in done.stdout.splitlines() if line.startswith("status")]
    assert dict(zip(STATUSES, statuses)) == STATUSES
    assert "'absent/a.fits' could not be written" in done.stderr
    assert not (tmp_path / "b.fits").exists()


def test_the_status_on_ranks(tmp_path):
    on_ranks(2)  # skips without MPI
    (tmp_path / "save.py").write_text(
        "from paraview.simple import *\nSaveData('absent/a.fits', Wavelet())\nprint('went on')"
    )
    done = launch(tmp_path, "batch", "2", "save.py")
    assert done.returncode == 1 and "went on" in done.stdout, done.stderr
