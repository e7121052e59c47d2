"""The adaptor under the stand-in simulations host.c and host.f90."""

import re

import numpy as np
import pytest
from astropy.io import fits
from harness import assert_close, run
from harness.launch import finish, on_ranks
from paraview import catalyst, simple
from paraview.detail import catalyst_export

SCRIPT_FAILED, FILE_FAILED = 7, 5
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
        assert ranks == 1 or found[0] == found[1]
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
