"""The adaptor under the stand-in simulations host.c and host.f90."""

import re
import subprocess

import numpy as np
import pytest
from astropy.io import fits
from harness import assert_close, run
from harness.launch import PATIENCE, environment, finish, on_ranks
from paraview import catalyst, simple
from paraview.detail import catalyst_export

SCRIPT_FAILED, FILE_FAILED, ARGUMENT_FAILED = 7, 5, 1
START = """# script-version: 2.0
from paraview import catalyst
from paraview.simple import *
options = catalyst.Options()
options.ExtractsOutputDirectory = "."
data = TrivialProducer(registrationName="input")
"""
# With no fields and no relaxation, the magnetisation is the product of its two input arrays.
COPIES = """
pulse = SondeRFPulse(Shape="Hard", FlipAngle=0)
for name in ("Packed", "Padded"):
    copy = SondeBlochSimulation(Input=data, Waveform=pulse, Precision="Double")
    copy.ProtonDensityArray, copy.InitialMagnetizationArray = name, "Apart"
    copy.UpdatePipeline()
    kind = "VTI" if copy.GetDataInformation().DataSetTypeIsA("vtkImageData") else "VTPD"
    suffix = "{timestep}.pvti" if kind == "VTI" else "{timestep}.vtpd"
    CreateExtractor(kind, copy).Writer.FileName = name + suffix
CreateExtractor("VTPD", data).Writer.FileName = "raw{timestep}.vtpd"
"""


def values(step):
    k, j, i = np.mgrid[:3, :20, :24]
    x = i - 0.5 * step
    return (
        10 + k + np.sin(0.9 * x + 0.3 * j) + np.cos(0.4 * x - 0.8 * j) + np.sin(0.011 * x * j * j)
    )


@pytest.fixture
def host(program, tmp_path):
    def steps_of(*scripts, ranks=2, steps="0", grid="uniform", channel="input"):
        """Each rank's (step, due, status, message) for each step, and all that was printed."""
        paths = [tmp_path / f"script {n}.py" for n in range(len(scripts))]
        for path, text in zip(paths, scripts):
            if text:
                path.write_text(text)
        command = on_ranks(ranks, program("host_c"), grid, channel, steps, *paths)
        printed = finish(command, cwd=tmp_path)
        found = [re.findall(rf"rank {r} step (\d+): (\w+) (\d+) (.*)", printed) for r in (0, 1)]
        assert ranks == 1 or [s[:1] + s[2:] for s in found[0]] == [s[:1] + s[2:] for s in found[1]]
        return [
            (int(n), due == "due", int(status), text) for n, due, status, text in found[0]
        ], printed

    return steps_of


def arrays_in(path):
    """The samples of a partitioned file, as [z, y, x, component]."""
    reader = simple.OpenDataFile(str(path))
    if reader.CellData.keys():
        reader = simple.CellCenters(Input=reader)
    merged = simple.MergeBlocks(Input=reader)
    arrays = run(simple.Calculator(Input=merged, ResultArrayName="X", Function="coords")).arrays
    order = np.lexsort(arrays["X"].T)
    return {name: a[order].reshape(3, 20, 24, -1).squeeze() for name, a in arrays.items()}


def assert_copies(folder, step):
    vector = values(step)[..., None] + [0, 1000, 2000]
    raw = arrays_in(folder / f"raw{step}.vtpd")
    assert_close(raw["Apart"], vector, 1e-14)
    for name in ("Packed", "Padded"):
        assert_close(raw[name], values(step), 1e-7)
        product = arrays_in(next(folder.glob(f"{name}{step}.*")))["Magnetization"]
        assert_close(product, values(step)[..., None] * vector, 1e-7)


@pytest.mark.parametrize(("ranks", "grid"), [(1, "stretched"), (4, "uniform")])
def test_live_arrays_in_any_layout_reach_sonde_and_paraview(host, tmp_path, ranks, grid):
    script = START + COPIES + "options.GlobalTrigger.Frequency = 3\n"
    steps, printed = host(script, ranks=ranks, steps="0,1,2,3,4", grid=grid)
    assert steps == [(n, n % 3 == 0, 0, "") for n in range(5)]
    assert "WARN|" not in printed and "ERR|" not in printed
    assert len(list(tmp_path.glob("raw*.vtpd"))) == 2
    assert_copies(tmp_path, 3)


def test_fortran(program, tmp_path):
    (tmp_path / "script.py").write_text(START + COPIES)
    finish(on_ranks(2, program("host_fortran"), "script.py"), cwd=tmp_path)
    assert_copies(tmp_path, 0)


def test_failing_scripts_give_a_status_and_the_run_goes_on(host):
    fails_by_step = """
import sys
from paraview import servermanager
rank = servermanager.vtkProcessModule.GetProcessModule().GetPartitionId()
stage = SondeBlochSimulation(Input=data, Waveform=SondeRFPulse())
CreateExtractor("CSV", stage).Writer.FileName = "spins.csv"
def catalyst_execute(info):
    if info.cycle == 1:
        raise ValueError("on purpose")
    if info.cycle == 2 and rank == 1:
        sys.exit(3)
    if info.cycle > 2:
        stage.T1Array = "Absent" if info.cycle == 3 else "Packed"
        stage.UpdatePipeline(info.time)
"""
    no_input = START.replace('"input"', '"other"')
    steps, printed = host(START + "oops(", START + fails_by_step, no_input, steps="0,1,2,3,4")
    assert [status for _, _, status, _ in steps] == [SCRIPT_FAILED] * 4 + [0]
    assert "script 0.py" in steps[0][3] and "script 1.py" in steps[1][3]
    assert "T1Array is 'Absent'" in steps[3][3]
    assert "on purpose" in printed and "rank 1 finalize: 0" in printed


WITH_RANK = (
    START
    + """
import sys, time
from paraview import servermanager
ranks = servermanager.vtkProcessModule.GetProcessModule().GetGlobalController()
rank = ranks.GetLocalProcessId()
def fail_on(failing, words):
    if rank in failing:
        raise ValueError(words)
def spins():
    return SondeBlochSimulation(Input=data, Waveform=SondeRFPulse())
"""
)


def test_a_failure_at_import_on_some_ranks_reaches_all(host, tmp_path):
    scripts = [
        "fail_on([1], 'before a stage')\nspins().UpdatePipeline()\nranks.Barrier()",
        "spins().UpdatePipeline()\nfail_on([0, 2], 'after a stage')\nCreateView('RenderView')",
        "if rank == 2: sys.exit('gone')\nSaveData('never.vtpd', data)",
        "def catalyst_initialize():\n fail_on([0], 'initialising')\n spins().UpdatePipeline()",
        "fail_on([1], 'before initialising')\ndef catalyst_initialize():\n ranks.Barrier()",
        "CreateExtractor('FITS', spins()).Writer.FileName = 'sound{timestep}.fits'\n"
        "def catalyst_finalize():\n fail_on([1], 'finalising')\n spins().UpdatePipeline()",
    ]
    steps, printed = host(*(WITH_RANK + script for script in scripts), ranks=4, steps="0,1")
    assert [status for _, _, status, _ in steps] == [SCRIPT_FAILED, 0]
    assert steps[0][3].endswith("script 0.py failed on rank 1: ValueError: before a stage")
    assert printed.count("Traceback") == 7 and "SystemExit: gone" in printed
    assert printed.count(f"finalize: {SCRIPT_FAILED}") == 3
    assert {path.name for path in tmp_path.glob("[ns][eo]*")} == {"sound0.fits", "sound1.fits"}


def test_a_failure_at_a_step_on_some_ranks_reaches_all(host, tmp_path):
    script = """
stage = spins()
CreateExtractor("FITS", stage).Writer.FileName = "spins{timestep}.fits"
def RequestDataDescription(step):
    fail_on([1] * (step.GetTimeStep() == 1), "deciding")
    if step.GetTimeStep() not in (1, 2, 3 + 100 * rank):
        step.GetInputDescription(0).GenerateMeshOn()
def catalyst_execute(info):
    if info.cycle == 4:
        stage.Waveform.FlipAngle = 20
        fail_on([0, 1], "while another is slow")
        time.sleep(1.5)
    if info.cycle == 5 and rank == 1:
        return
    stage.UpdatePipeline(info.time)
    ranks.Barrier()
"""
    steps, _ = host(WITH_RANK + script, ranks=4, steps="0,1,2,3,4,5,6")
    failures = {step: text for step, _, status, text in steps if status == SCRIPT_FAILED}
    assert list(failures) == [1, 3, 4, 5]
    assert "deciding" in failures[1] and "slow" in failures[4]
    assert "different ways" in failures[3] and "different ways" in failures[5]
    assert {path.stem for path in tmp_path.glob("*.fits")} == {"spins0", "spins6"}


def test_ranks_that_cannot_be_fetched_back_end_the_run(program, tmp_path):
    (tmp_path / "a.py").write_text(WITH_RANK + "fail_on([1], 'alone')\nranks.Barrier()")
    done = subprocess.run(
        on_ranks(2, program("host_c"), "uniform", "input", "0", "a.py"),
        env={**environment(), "SONDE_INSITU_PATIENCE": "0.5"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == SCRIPT_FAILED
    assert "ValueError: alone" in done.stderr and "Sonde ends the run" in done.stderr


def test_a_constant_time_is_reported(host):
    script = """
def catalyst_execute(info):
    if info.cycle == 3:
        SondeRunningDifference(Input=data, ImageArray="Packed")
"""
    steps, printed = host(START + script, ranks=1, steps="0@5,1@5,2@5,3@6,3@6,4@6,5@7")
    assert printed.count("WARN|") == 1 and "time is still 5 at step 1" in printed
    assert [status for _, _, status, _ in steps] == [0] * 5 + [ARGUMENT_FAILED, 0]


def test_a_script_that_ignores_the_simulation_is_refused(host):
    steps, _ = host(START, channel="grid", ranks=1, steps="0,1")
    assert steps[0][2] == SCRIPT_FAILED and "registration name 'grid'" in steps[0][3]
    assert steps[1] == (1, False, 0, "")


def test_a_missing_script_is_refused(host):
    assert f"rank 1 initialize: {FILE_FAILED} The script" in host(None)[1]


def test_exported_script_tracks_in_situ_and_forgets_at_a_restart(host, tmp_path):
    stand_in = simple.Wavelet(registrationName="snapshot.vti")
    image = simple.SondeBlochSimulation(Input=stand_in, Waveform=simple.SondeRFPulse(Shape="Hard"))
    image.ProtonDensityArray = "Padded"
    layer = simple.ExtractSubset(Input=image, VOI=[0, 23, 0, 19, 0, 0])
    flow = simple.SondeCorrelationTracking(Input=layer, ImageArray="Transverse", WindowSigma=3)
    extractor = simple.CreateExtractor("FITS", flow)
    extractor.Writer.FileName = "flow{timestep}.fits"
    options = catalyst.Options()
    options.ExtractsOutputDirectory = "."
    catalyst_export.save_catalyst_state(str(tmp_path / "exported.py"), options)
    simple.Delete(extractor)

    script = (tmp_path / "exported.py").read_text()
    steps, _ = host(script, steps="0,5,6,2,3", channel="snapshot.vti")
    assert [status for _, _, status, _ in steps] == [0] * 5
    for step, has_earlier_frame in ((0, False), (6, True), (2, False), (3, True)):
        with fits.open(tmp_path / f"flow{step}.fits") as file:
            assert file["Valid"].data.any() == has_earlier_frame
            if has_earlier_frame:
                speed = np.nanmedian(file["VelocityKmS"].data.reshape(3, -1), axis=1)
                np.testing.assert_allclose(speed, [0.25, 0, 0], atol=0.02)
