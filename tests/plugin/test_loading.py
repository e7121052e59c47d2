"""The Python plugin in ParaView's programs, and beside the native one."""

import ctypes.util
import os
import shutil

import numpy as np
import pytest
from astropy.io import fits
from harness.launch import ROOT, finish, on_ranks

from .programs import NATIVE, PYTHON_PLUGIN, assert_quiet, loading

WHOSE_STAGE = """
from paraview.simple import *
pulse = SondeRFPulse()
pulse.UpdatePipeline()
assert pulse.GetDataInformation().GetNumberOfRows() > 0
print("made by", pulse.GetVTKClassName())
"""


def run_script(folder, script, *plugins, **variables):
    (folder / "script.py").write_text(script)
    command = ["pvpython", "--dr", "script.py"]
    return finish(command, env={**loading(*plugins), **variables}, cwd=folder)


@pytest.mark.parametrize(
    ("first", "second", "made_by"),
    [(NATIVE, PYTHON_PLUGIN, "vtkSonde"), (PYTHON_PLUGIN, NATIVE, "sonde_plugin")],
    ids=["native first", "python first"],
)
def test_the_second_plugin_is_refused(tmp_path, first, second, made_by):
    printed = run_script(tmp_path, WHOSE_STAGE, first, second)
    assert f"{second.name} was not loaded" in printed and "Load only one of the two" in printed
    assert f"made by {made_by}" in printed


def test_a_copy_outside_the_package_says_so(tmp_path):
    copy = tmp_path / PYTHON_PLUGIN.name
    shutil.copy(PYTHON_PLUGIN, copy)
    assert "works only where it lies" in run_script(tmp_path, "import paraview.simple", copy)


def test_another_package_of_that_name_stays(tmp_path):
    (tmp_path / "sonde.py").write_text("own = True")
    (tmp_path / "Sonde.xml").symlink_to(PYTHON_PLUGIN)
    start = "import sonde, paraview.simple\nparaview.simple.LoadPlugin('Sonde.xml')"
    assert_quiet(run_script(tmp_path, f"{start}{WHOSE_STAGE}assert sonde.own"))


# Each case runs in a forked copy that ends as a script would.
STATUSES = {
    "SaveData('a.fits', Wavelet()); SaveData('a.vti', Wavelet()); failed.UpdatePipeline()": 0,
    "SaveData('absent/a.fits', Wavelet())": 1,
    "SaveData('absent/a.vti', Wavelet())": 1,
    "SaveData('b.fits', GroupDatasets(Input=[Wavelet(), failed]))": 1,
    "SaveData('c.vti', failed)": 1,
    "CreateExtractor('VTI', failed); SaveExtracts(ExtractsOutputDirectory='.')": 1,
}
FORKS = f"""
import ctypes, os
from paraview.simple import *
failed = SondeBlochSimulation(Input=Wavelet(), Waveform=SondeRFPulse(), T1Array="Absent")
for case in {list(STATUSES)}:
    if os.fork() == 0:
        exec(case)
        ctypes.CDLL(None).exit(0)
    print("status", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_the_status_tells_of_a_file_that_was_not_written(tmp_path):
    printed = run_script(tmp_path, FORKS, PYTHON_PLUGIN, SONDE_FAIL_IF_UNWRITTEN="1")
    statuses = [int(line[7:]) for line in printed.splitlines() if line.startswith("status")]
    assert dict(zip(STATUSES, statuses)) == STATUSES and "Traceback" not in printed, printed
    assert not (tmp_path / "b.fits").exists()


CATALYST_SCRIPT = """# script-version: 2.0
from paraview import catalyst, simple

simple.LoadPlugin({plugin!r}, remote=False, ns=vars(simple))
grid = simple.TrivialProducer(registrationName="input")
plane = simple.ExtractSubset(Input=grid, VOI=[-10, 10, -10, 10, 0, 0])
change = simple.SondeRunningDifference(Input=plane)
simple.CreateExtractor("FITS", change).Writer.FileName = "change{{timestep}}.fits"
options = catalyst.Options()
options.ExtractsOutputDirectory = {folder!r}
"""


def test_a_catalyst_script_on_ranks(tmp_path):
    simulation = ["pvbatch", "--dr", "--sym", "-m", "paraview.demos.wavelet_miniapp"]
    for plugin in (NATIVE, PYTHON_PLUGIN):
        script = tmp_path / "observe.py"
        script.write_text(CATALYST_SCRIPT.format(plugin=str(plugin), folder=plugin.suffix[1:]))
        options = ["--script", script, "--timesteps", "3", "--size", "21", "--delay", "0"]
        finish(on_ranks(2, *simulation, *options), env=loading(), cwd=tmp_path)
    for step in (1, 2):
        expected, found = (fits.getdata(tmp_path / f"{n}/change{step}.fits") for n in ("so", "xml"))
        assert np.ptp(expected) > 0 and np.array_equal(found, expected)


def test_a_part_of_the_suite_passes_with_it():
    tests = [
        *("contract/test_contract.py", "contract/test_writers.py", "contract/test_ranks.py"),
        *("filters/io/test_overwriting.py", "release/test_stored_files.py"),
    ]
    printed = finish(
        [ROOT / "tests/plugin/in_paraview.sh", "pvpython", *tests]
        + ["-k", "not every_stage and not pvbatch2 and not pvbatch4 and not memory"],
        env={"SONDE_STAGES": "CorrelationTracking"},
    )
    assert " skipped" not in printed or os.environ.get("SONDE_REQUIRE_TESTS") != "1", printed


def test_the_heap_stays_whole_under_glibcs_checks():
    checker = ctypes.util.find_library("c_malloc_debug")
    if not checker:
        pytest.skip("glibc's libc_malloc_debug is missing")
    checks = {"LD_PRELOAD": checker, "MALLOC_CHECK_": "3", "MALLOC_PERTURB_": "165"}
    tests = ["filters/solar/test_stokes_image.py", "-k", "tilted_view or inverted_and_saved"]
    command = ["pvpython", "--dr", "--", "run_pytest.py", "-q", *tests]
    finish(command, env={**loading(PYTHON_PLUGIN), **checks}, cwd=ROOT / "tests")
