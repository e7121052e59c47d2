"""SondeSliceTarget, SondePulseDesign and the pulses of SondeRFPulse in a pipeline."""

import numpy as np
import pytest
from harness import Data, Table, assert_close, assert_one_error, data_file, run, source
from paraview import simple

SMALL = {"Points": 201, "Length": 50, "TransitionWidth": 2}


def thesis(name):
    return np.loadtxt(data_file(f"bloch/thesis/{name}.csv"), delimiter=",", skiprows=1)


def small_design(target=(), pulse=(), **properties):
    guess = {"PulseDuration": 3, "TimeBandwidth": 6, "RasterTime": 0.05, **dict(pulse)}
    waveform = simple.SondeRFPulse(**guess)
    spins = simple.SondeSliceTarget(**{**SMALL, **dict(target)})
    return simple.SondePulseDesign(Input=spins, Waveform=waveform, **properties)


@pytest.mark.parametrize(("case", "slices", "flip"), [("single90", 1, 90), ("sms6_25deg", 6, 25)])
def test_targets_of_the_thesis(case, slices, flip):
    target, profile = (
        run(simple.SondeSliceTarget(Slices=slices, FlipAngle=flip)),
        thesis(f"{case}_profile"),
    )
    assert_close(
        target.corner[2] + target.spacing[2] * np.arange(5001), 1000 * profile[:, 0], 1e-12
    )
    np.testing.assert_allclose(target["Target"][:, 0, 0], profile[:, 2:5], atol=1e-9)


@pytest.mark.parametrize(("slices", "axis"), [(3, 1), (4, 0)])
def test_caipirinha_alternates(slices, axis):
    target = run(simple.SondeSliceTarget(Slices=slices, Caipirinha=1))["Target"][:, 0, 0]
    centres = np.round(2500 + 125 * (np.arange(slices) - (slices - 1) / 2)).astype(int)
    assert_close(target[centres], np.outer((-1) ** np.arange(slices), np.eye(3)[axis]), 1e-12)


@pytest.mark.parametrize(
    ("case", "slices", "flip", "row", "scale"),
    [("single90", 1, 90, 0.005, 10), ("sms6_90deg", 6, 90, 0.02, 5)],
)
def test_logs_of_the_thesis(case, slices, flip, row, scale):
    pulse, log = thesis(f"{case}_pulse"), thesis(f"{case}_iterations")
    design = simple.SondePulseDesign(
        Waveform=source(Table({"Duration": np.full(696, row), "Gz": pulse[:, 3]})),
        Input=simple.SondeSliceTarget(Slices=slices, FlipAngle=flip),
        PulseDuration=512 * row,
        ControlScale=scale,
        Gamma=267.51 / (2 * np.pi),
        Solver="CrankNicolson",
    )
    iterations, waveform = run(design, 2), run(design)
    assert list(iterations["CGSteps"]) == list(log[:, 6])
    np.testing.assert_allclose(iterations["Cost"], log[:, 1], rtol=1e-6)
    assert_close(waveform["B1x"], pulse[:, 2], 1e-4)
    assert not waveform["B1y"].any()
    assert_close(waveform.fields["PulseEnergy"], [row * np.sum(pulse[:, 2] ** 2)], 1e-5)
    assert_close(waveform.fields["PulsePeak"], [np.abs(pulse[:, 2]).max()], 1e-4)
    assert_close(waveform.fields["RMSE"], [{1: 1.463223e-2, 6: 4.117775e-2}[slices]], 1e-5)


@pytest.mark.parametrize(
    ("use", "flip", "column"),
    [("Excitation", 90, 1), ("Refocusing", 180, 2), ("Inversion", 180, 0)],
)
def test_a_design_improves_on_its_first_guess(use, flip, column):
    design = small_design({"Use": use}, {"Use": use, "FlipAngle": flip}, Alpha=1e-6)
    guess, pulse, profile = run(design.Waveform), run(design), run(design, 1)
    assert not pulse.warnings
    assert np.array_equal(pulse["Gz"], guess["Gz"])
    assert np.array_equal(pulse["B1x"] != 0, guess["B1x"] != 0)
    assert set(pulse["RFUse"]) == {0, column}
    target = run(design.Input)
    errors = []
    for waveform in (design.Waveform, design):
        played = run(simple.SondeBlochSimulation(Input=design.Input, Waveform=waveform))
        squares = np.sum((played["Magnetization"] - target["Target"]) ** 2, -1)
        errors.append(np.sqrt(squares[target["Weight"] > 0].mean()))
    assert errors[1] < 0.3 * errors[0]
    assert_close(profile["Magnetization"], played["Magnetization"], 1e-5)
    assert_close(pulse.fields["RMSE"], errors[1:], 1e-3)


def test_long_rows_are_divided_and_the_unit_of_length_is_kept():
    z = np.linspace(-2, 2, 81)  # cm
    flip = 0.4 * np.exp(-((z / 0.3) ** 2))
    target = np.stack([0 * z, np.sin(flip), np.cos(flip)], -1).reshape(81, 1, 1, 3)
    design = simple.SondePulseDesign(
        Waveform=source(Table({"Duration": [2.0, 0.5], "Gz": [10.0, -20.0], "ADC": [0, 1]})),
        Input=source(Data({"Wanted": target}, origin=(0, 0, -2), spacing=(1, 1, 0.05))),
        TargetArray="Wanted",
        LengthUnit="cm",
        PulseDuration=1.9,
    )
    pulse = run(design)
    assert_close(pulse["Duration"], [0.005] * 380 + [0.1, 0.5], 1e-12)
    assert list(np.flatnonzero(pulse["ADC"])) == [381]
    assert pulse.fields["RMSE"][0] < 0.003


def test_the_limit_holds():
    pulse = run(small_design(PeakB1=8, Iterations=10))
    assert 7.9 < np.hypot(pulse["B1x"], pulse["B1y"]).max() <= 8


def test_abort_gives_the_best_pulse_so_far():
    design = small_design(Alpha=1e-7)
    algorithm = design.GetClientSideObject()
    algorithm.AddObserver(
        "ProgressEvent", lambda *_: algorithm.SetAbortExecute(0.3 < algorithm.GetProgress() < 1)
    )
    pulse, iterations = run(design), run(design, 2)
    assert "aborted after 2 iterations" in pulse.warnings[0]
    assert iterations["Cost"][-1] < iterations["Cost"][0]
    assert np.isfinite(run(design, 1)["Magnetization"]).all() and pulse["B1x"].any()


def test_a_target_out_of_reach_is_pointed_out():
    pulse = run(small_design(PeakB1=0.1, Iterations=5))
    assert "out of reach" in pulse.warnings[0] and "PeakB1" in pulse.warnings[0]
    assert np.isfinite(pulse["B1x"]).all()


def test_bad_input():
    assert_one_error(run(small_design(T2=-1)), "T2 is -1")
    assert_one_error(run(small_design(PulseDuration=10)), "PulseDuration")
    assert_one_error(run(simple.SondeSliceTarget(Slices=6, Length=50)), "Length")


def test_slr_and_several_slices_meet_their_target():
    slices = {"Slices": 2, "SliceSeparation": 20, "Caipirinha": 1, "FlipAngle": 60}
    pulse = simple.SondeRFPulse(Shape="SLR", TimeBandwidth=8, **slices)
    spins = simple.SondeSliceTarget(**SMALL, **slices)
    target = run(spins)
    played = run(simple.SondeBlochSimulation(Input=spins, Waveform=pulse))
    assert np.abs(played["Magnetization"] - target["Target"])[target["Weight"] > 0].max() < 0.05
