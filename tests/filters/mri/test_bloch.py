"""SondeBlochSimulation and SondeRFPulse in a pipeline: tables, units, files and meshes."""

import numpy as np
import pytest
from harness import Cut, Data, Table, assert_close, assert_one_error, data_file, run, source
from paraview import simple

GAMMA = 42.577478
B1_FOR_90 = 0.25 / (GAMMA * 1e-3)  # microtesla for 1 ms
ALONG_X = {"InitialMagnetization": [1, 0, 0], "Precision": "Double"}


def line(count=5, **geometry):
    return Data({"ProtonDensity": np.ones((count, 1, 1))}, **geometry)


def simulate(spins, columns, **properties):
    waveform = source(Table(columns)) if isinstance(columns, dict) else columns
    spins = source(spins) if isinstance(spins, Data) else spins
    return simple.SondeBlochSimulation(Input=spins, Waveform=waveform, **properties)


@pytest.mark.parametrize(("unit", "metres"), [("mm", 1e-3), ("cm", 1e-2), ("m", 1.0)])
def test_positions_follow_unit_origin_and_direction(unit, metres):
    z_to_y = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    spins = line(spacing=(1, 1, 1e-3 / metres), origin=(0, 2e-3 / metres, 0), direction=z_to_y)
    result = run(simulate(spins, {"Duration": [1.0], "Gy": [1.5]}, LengthUnit=unit, **ALONG_X))
    expected = -360 * GAMMA * 1.5e-3 * (2 + np.arange(5))
    assert_close(result["Phase"].ravel(), expected, 1e-9)
    assert result["Magnetization"].dtype == np.float64


@pytest.mark.parametrize(
    "columns",
    [
        {"Duration": [1.0, 4.0, 2.0], "B1x": [B1_FOR_90, 0, 0], "ADC": [0, 0, 1]},
        {"Time": [0.0, 1, 5, 7], "B1x": [B1_FOR_90, 0, 0, 99], "ADC": [0, 0, 1, 1]},
        {"Time": [0.0, 5.0], "Duration": [1.0, 2.0], "B1x": [B1_FOR_90, 0], "ADC": [0, 1]},
        {"\ufeff duration ": [1, 6], "b1X": [repr(B1_FOR_90), " 0"], '"adc"': [0, 1]},
    ],
    ids=["durations", "times", "gap", "untidy"],
)
def test_forms_of_a_waveform(columns):
    table = run(simulate(line(), columns, T2=1e9, Precision="Double"), port=1)
    assert_close(table["Time"], [7.0], 1e-12)
    assert_close(table["Signal"], [[0.0, 5.0]], 1e-7)
    assert not table.warnings


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"t": [0.0, 1.0]}, ["Time or Duration", "'t'"]),
        ({"Time": [0.0, 2.0, 1.0]}, ["Time is 1 in row 2"]),
        ({"Time": [0.0]}, ["one row"]),
        ({"Time": [0.0, 1.0], "Duration": [2.0, 1.0]}, ["Row 0"]),
        ({"Duration": ["1,500"]}, ["'1,500'", "decimal point"]),
        ({"Duration": [1.0], "Gz": [np.nan]}, ["Gz is nan"]),
        ({"Duration": np.empty(0)}, ["Waveform is empty"]),
    ],
)
def test_bad_waveforms(columns, words):
    assert_one_error(run(simulate(line(), columns)), *words)


def test_missing_waveform():
    assert_one_error(run(simple.SondeBlochSimulation(Input=source(line()))), "Waveform is not")


def test_a_misnamed_column_is_refused():
    assert_one_error(run(simulate(line(), {"Duration": [1.0], "B1x_re": [5.0]})), "'B1x_re'")


def test_an_absent_map_means_its_constant_not_another_array():
    spins = Data({"Density": np.full((2, 2, 2), 7.0), "T2": np.full((2, 2, 2), 10.0)})
    delay = {"Duration": [10.0]}
    assert_close(
        run(simulate(spins, delay, T2=1, **ALONG_X))["Transverse"].mean(), np.exp(-1), 1e-9
    )
    constant = run(simulate(spins, delay, T2Array="None", T2=5, **ALONG_X))
    assert_close(constant["Transverse"].mean(), np.exp(-2), 1e-9)


def test_pulse_survives_a_csv_file(tmp_path):
    pulse = simple.SondeRFPulse(PulseDuration=7 / 3, FlipAngle=30)
    simple.SaveData(str(tmp_path / "pulse.csv"), pulse)
    read = simple.CSVReader(FileName=[str(tmp_path / "pulse.csv")])
    spins = line(41, spacing=(1, 1, 0.25), origin=(0, 0, -5))
    direct = run(simulate(spins, pulse))["Magnetization"]
    assert_close(direct[20, 0, 0], [0, 0.5, np.sqrt(0.75)], 1e-5)
    assert_close(run(simulate(spins, read))["Magnetization"], direct, 1e-3)


def test_k_is_zero_after_the_rephaser():
    columns = run(simple.SondeRFPulse()).arrays
    columns["ADC"][-1] = 1
    assert abs(run(simulate(line(), columns), port=1)["Kz"][0]) < 1e-9


@pytest.mark.parametrize(("precision", "tolerance"), [("Single", 2e-4), ("Double", 1e-7)])
@pytest.mark.parametrize(("solver", "first_column"), [("Exact", 8), ("CrankNicolson", 5)])
def test_thesis_profile(precision, tolerance, solver, first_column):
    pulse, profile = (
        np.loadtxt(data_file(f"bloch/thesis/sms6_25deg_{name}.csv"), delimiter=",", skiprows=1)
        for name in ("pulse", "profile")
    )
    columns = {"Duration": np.full(696, 0.005), "B1x": pulse[:, 2], "Gz": pulse[:, 3]}
    spins = line(5001, spacing=(1, 1, 0.2), origin=(0, 0, -500))
    stage = simulate(spins, columns, Gamma=267.51 / (2 * np.pi), Solver=solver, Precision=precision)
    expected = profile[:, first_column : first_column + 3]
    assert np.abs(run(stage)["Magnetization"][:, 0, 0] - expected).max() < tolerance


def test_real_phantom_gives_its_fourier_transform():
    phantom = simple.OpenDataFile(str(data_file("bloch/epi/spheres.vti")))
    maps = run(phantom)
    rows = {"Duration": np.full(64, 0.02), "Gx": np.full(64, 8.0), "ADC": np.ones(64)}
    stage = simulate(phantom, rows, InitialMagnetization=[1, 0, 0])
    assert run(stage)["Valid"].all()
    table = run(stage, port=1)
    inside = maps["ProtonDensity"] > 0
    x = 1e-3 * (maps.corner[0] + maps.spacing[0] * np.nonzero(inside)[2])
    rates = 1 / maps["T2"][inside] + 2e-3j * np.pi * maps["OffResonance"][inside]
    terms = np.exp(-np.outer(table["Time"], rates) - 2j * np.pi * np.outer(table["Kx"], x))
    assert_close(table["Signal"] @ [1, 1j], terms @ maps["ProtonDensity"][inside], 1e-5)


@pytest.mark.parametrize("cut", [None, Cut(((0.5,), (0.3,), ())), Cut(((0.5,), (), ()), ghosts=1)])
@pytest.mark.parametrize("form", ["stretched", "curved", "unstructured"])
def test_any_points_keep_their_type_and_count_once(form, cut):
    density = np.random.default_rng(0).uniform(1, 2, (3, 4, 5))
    x = np.arange(5.0) ** 2
    spins = source(Data({"ProtonDensity": density}, nodes=(x, np.arange(4.0), np.arange(3.0))), cut)
    if form != "stretched":
        spins = simple.RectilinearDatatoPointSet(Input=spins)
    if form == "unstructured":
        spins = simple.Threshold(
            Input=spins, Scalars=["POINTS", "ProtonDensity"], UpperThreshold=99
        )
    stage = simulate(spins, {"Duration": [1.0], "Gx": [2.0], "ADC": [1]}, **ALONG_X)
    volumes = np.einsum("k,j,i", [1, 2, 1], [1, 2, 2, 1], [1, 4, 8, 12, 7])
    volumes = volumes.T / volumes.mean()
    expected = (volumes * density * np.exp(-2j * np.pi * GAMMA * 2e-3 * x)).sum()
    assert_close(run(stage, port=1)["Signal"] @ [1, 1j], [expected], 1e-9)
    given, made = spins.GetDataInformation(), stage.GetDataInformation()
    assert made.GetDataSetType() == given.GetDataSetType()
    assert made.GetNumberOfPoints() == given.GetNumberOfPoints()
    assert "Magnetization" in stage.PointData.keys()  # noqa: SIM118
    assert "Magnetization" not in spins.PointData.keys()  # noqa: SIM118


def test_a_failed_stage_is_reported_once_for_the_whole_pipeline():
    pulse = simple.SondeRFPulse()
    stage = simulate(line(), pulse)
    pulse.PulseDuration = -1
    assert_one_error(run(stage), "PulseDuration")


def test_noise_has_its_size_and_follows_the_seed():
    rows = {"Duration": np.ones(4000), "ADC": np.ones(4000)}
    first, again, other = (
        run(simulate(line(), rows, AddedNoise=0.3, Seed=seed), 1)["Signal"] for seed in (1, 1, 2)
    )
    np.testing.assert_allclose(np.cov(first.T, other.T), 0.09 * np.eye(4), atol=0.008)
    assert np.array_equal(first, again)
    assert_one_error(run(simulate(line(), rows, AddedNoise=-1)), "AddedNoise")


def test_spoiling_gives_the_ernst_signal_only_with_several_spins():
    shots, flip, e1 = np.arange(150), np.radians(25), np.exp(-10 / 200)
    phase = np.radians(117 * shots * (shots + 1) / 2)
    b1 = 1000 * B1_FOR_90 * 25 / 90 * np.exp(1j * phase)
    rows = {
        "Duration": np.tile([0.001, 9.999], 150),
        "B1x": np.kron(b1.real, [1, 0]),
        "B1y": np.kron(b1.imag, [1, 0]),
        "Gz": np.tile([0, 1000 / GAMMA / 9.999], 150),  # one turn across the voxel
        "ADC": np.tile([1, 0], 150),
    }
    ernst = np.sin(flip) * (1 - e1) / (1 - e1 * np.cos(flip))
    errors = []
    for spins in (1, 100):
        table = run(simulate(line(1), rows, T1=200, T2=50, SpinsPerVoxel=[1, 1, spins]), 1)
        errors.append(np.abs(np.hypot(*table["Signal"][-20:].T) / ernst - 1).max())
    assert errors[0] > 0.3 and errors[1] < 0.03
    cloud = simple.PointSource(NumberOfPoints=3)
    assert_one_error(run(simulate(cloud, rows, SpinsPerVoxel=[1, 1, 2])), "SpinsPerVoxel")


def test_a_flow_gives_phase_contrast():
    speed = np.linspace(-40, 40, 5).reshape(5, 1, 1)  # cm/s
    flow = Data({"Velocity": np.stack([0 * speed, 0 * speed, speed], -1)})
    bipolar = {"Duration": [1.0, 1.0], "Gz": [10.0, -10.0]}
    result = run(simulate(flow, bipolar, VelocityScale=0.01, SignalModel="Spins", **ALONG_X))
    assert_close(result["Phase"], 360 * GAMMA * 10 * 1e-5 * speed, 1e-9)


def test_animation_shows_the_spins_at_each_time_and_keeps_the_signal_whole():
    rows = {"Time": [2.0, 3.0], "Duration": [1.0, 1.0], "B1x": [B1_FOR_90] * 2, "ADC": [1, 1]}
    stage = simulate(line(), rows, AnimationSteps=5, Precision="Double")
    stage.UpdatePipelineInformation()
    assert list(stage.TimestepValues) == [2, 2.5, 3, 3.5, 4]
    for time, density in [(2, 1), (2.5, 1), (4, 1), (3.25, 2)]:
        stage.ProtonDensityArray, stage.ProtonDensity = "None", density
        angle = np.pi / 2 * (time - 2)
        expected = density * np.array([0, np.sin(angle), np.cos(angle)])
        assert_close(run(stage, time=time)["Magnetization"][0, 0, 0], expected, 1e-9)
        assert_close(run(stage, 1, time)["Signal"], [[0, 5 * density], [0, 0]], 1e-9)


def test_animation_follows_a_changed_waveform():
    pulse = simple.SondeRFPulse(Shape="Hard", PulseDuration=1)
    sampled = simple.Calculator(Input=pulse, ResultArrayName="ADC", Function="1")
    stage = simulate(line(), sampled, AnimationSteps=3, Precision="Double")
    for flip in (90, 30):
        pulse.FlipAngle = flip
        for time in (0, 0.5):
            assert_close(run(stage, 1, time)["Signal"], [[0, 5 * np.sin(np.radians(flip))]], 1e-9)


def test_a_series_of_phantoms_keeps_its_time_steps():
    stage = simulate(source([line(), line()], times=[3, 7]), {"Duration": [1.0]})
    stage.UpdatePipelineInformation()
    assert list(stage.TimestepValues) == [3, 7]


def test_infinite_relaxation_times_mean_no_relaxation():
    result = run(simulate(line(), {"Duration": [100.0]}, T1=np.inf, T2=np.inf, **ALONG_X))
    assert_close(result["Magnetization"][0, 0, 0], [1, 0, 0], 1e-12)


def test_a_reconstructed_phantom_does_not_pass_on_its_own_scan():
    earlier = {"FieldOfView": [0.2, 0.2, 0.2], "SlicePositions": [0.1]}
    scan = simulate(line(fields=earlier), {"Duration": [1.0], "ADC": [1]})
    recorded = run(scan, 1).fields
    assert "FieldOfView" not in recorded and 0.1 not in recorded.get("SlicePositions", [])
