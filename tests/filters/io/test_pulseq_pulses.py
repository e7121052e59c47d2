"""Pulseq's long pulses, soft delays and RF shims, from the reader to the spins and to files."""

import numpy as np
import pytest
from harness import Data, Table, assert_close, assert_one_error, run, source
from harness.pipeline import Result, messages_into
from paraview import simple
from samples.sequences import pulseq

GAMMA = 42.577478


@pytest.fixture
def read(tmp_path):
    def reader(text, **properties):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.seq"
        path.write_text(text)
        return simple.SondePulseqReader(FileName=str(path), **properties)

    return reader


def save(path, waveform, **properties):
    with messages_into(shown := Result()):
        simple.SaveData(str(path), waveform, **properties)
    return shown


def play(waveform, arrays=None, **properties):
    """Spins from -4 to 4 mm along z and from -600 to 600 Hz, unless `arrays` are given."""
    arrays = arrays or {"OffResonance": np.linspace(-600, 600, 9).reshape(9, 1, 1)}
    spins = source(Data(arrays, origin=(0, 0, -4)))
    return simple.SondeBlochSimulation(
        Input=spins, Waveform=waveform, Precision="Double", **properties
    )


def moment(waveform, arrays=None, **properties):
    return run(play(waveform, arrays, **properties))["Magnetization"].reshape(-1, 3)


# ---- Rows with a frequency ----


def block_pulses(count, microseconds, hertz, amplitude=85, **more):
    return pulseq(
        BLOCKS=[f"{microseconds // 10} 1 0 0 {int(bool(more))} 0 0"] * count,
        RF=[f"{amplitude} 1 2 3 {microseconds / 2} 0 0 0 {hertz} 0.3 e"],
        shapes=[[1, 1], [0, 0], [0, microseconds]],
        **more,
    )


STAIRS = np.repeat([0.2, 0.7, 1, 0.7, 0.2], 200)
RAMP = np.r_[np.zeros(400), -3e-4 * np.arange(600)] % 1


def stairs():
    """With 450 Hz of offset, and a phase that falls at 300 Hz from the third step on."""
    return pulseq(
        BLOCKS=["110 1 0 0 0 0 0"],
        RF=["400 1 2 0 500 50 0 0 450 0.3 e"],
        shapes=[STAIRS.tolist(), RAMP.round(7).tolist()],
    )


def test_long_saturation_reaches_its_steady_state(read, tmp_path):
    given = read(block_pulses(40, 3_000_000, -700))
    assert list(run(given)["RFFrequency"]) == [-700] * 40
    t1, t2, drive, offset = 0.9, 0.05, 2 * np.pi * 85, 2 * np.pi * (np.arange(-4, 5) * 150 + 700)
    right = 1 / (1 + drive**2 * t1 * t2 / (1 + (offset * t2) ** 2))
    assert_close(moment(given, T1=900, T2=50)[:, 2], right, 1e-9)
    assert not save(tmp_path / "copy.seq", given).errors
    assert (tmp_path / "copy.seq").stat().st_size < 2000
    copy = run(simple.OpenDataFile(str(tmp_path / "copy.seq")))
    for column in ("Duration", "B1x", "B1y", "RFFrequency", "RFCenter"):
        assert_close(copy[column], run(given)[column], 1e-9, column)


def test_steps_and_phase_ramps_are_a_row_each(read):
    table = run(read(stairs()))
    assert_close(table["RFFrequency"], [0, 450, 450, 150, 150, 150, 0], 1e-6)
    b1 = (
        400
        / GAMMA
        * STAIRS
        * np.exp(-0.3j - 2j * np.pi * (RAMP + 450e-6 * (np.arange(1000) + 0.5)))
    )
    durations, b1 = np.r_[0.05, np.full(1000, 1e-3), 0.05], np.r_[0, b1, 0]
    fine = source(Table({"Duration": durations, "B1x": b1.real, "B1y": b1.imag}))
    assert_close(moment(read(stairs())), moment(fine), 1e-5)


@pytest.mark.parametrize("conjugates", [1, 0])
def test_frequencies_survive_files(read, tmp_path, conjugates):
    given = read(stairs())
    save(tmp_path / "copy.seq", given, ConjugatePhases=conjugates)
    copy = simple.SondePulseqReader(FileName=str(tmp_path / "copy.seq"), ConjugatePhases=conjugates)
    assert len(run(copy)["Duration"]) <= 7
    assert_close(moment(copy), moment(given), 1e-5)
    save(tmp_path / "copy.csv", given, Precision=12)
    assert_close(moment(simple.OpenDataFile(str(tmp_path / "copy.csv"))), moment(given), 1e-9)


def test_smooth_pulses_of_a_huge_train_are_coarsened(read):
    shape = np.exp(-0.5 * np.linspace(-3, 3, 20_000) ** 2).round(7).tolist()
    pulse = {"RF": ["60 1 0 0 10000 0 0 0 -300 0 s"], "shapes": [shape]}
    one = run(read(pulseq(BLOCKS=["2100 1 0 0 0 0 0"], **pulse)))
    train = run(read(pulseq(BLOCKS=["2100 1 0 0 0 0 0"] * 300, **pulse)))
    rows = len(train["Duration"]) // 300
    assert len(one["Duration"]) > 19_000 and rows < 2500
    names = ["Duration", "B1x", "B1y", "RFFrequency"]
    first = source(Table({name: train[name][:rows].copy() for name in names}))
    exact = moment(read(pulseq(BLOCKS=["2100 1 0 0 0 0 0"], **pulse)))
    assert_close(moment(first), exact, 1e-5)


def test_the_slice_of_a_block_pulse():
    columns = {"Duration": [2.0, 1.0], "B1x": [1.0, 0], "Gz": [5.0, -5.0], "ADC": [0, 1.0]}
    columns["RFFrequency (kHz)"] = [-3.0, 0]
    fields = run(play(source(Table(columns))), 1).fields
    assert_close(fields["SlicePositions"], [-3 / (5 * GAMMA)], 1e-9)
    assert_close(fields["SliceThickness"], [1.20671 / (10 * GAMMA)], 1e-4)  # sinc at half height


def test_a_frame_within_a_row_that_turns(read):
    stage = play(read(block_pulses(1, 2000, 300)), AnimationSteps=3)
    halfway = run(stage, time=1.0)["Magnetization"].reshape(-1, 3)
    assert_close(halfway, moment(read(block_pulses(1, 1000, 300))), 1e-9)


def test_a_shape_and_a_design_get_the_turning_phase(tmp_path):
    given = source(Table({"Duration": [2.0], "B1x": [2.0], "Gz": [5.0], "RFFrequency": [600.0]}))
    assert not save(tmp_path / "block.pta", given).errors
    phases = np.loadtxt(tmp_path / "block.pta", skiprows=9, usecols=1)
    middles = (np.arange(len(phases)) + 0.5) / len(phases)
    assert len(phases) >= 100
    assert_close(np.exp(1j * phases), np.exp(-2j * np.pi * 1.2 * middles), 1e-6)

    reached = moment(given, {"T1": np.zeros((9, 1, 1))}).reshape(9, 1, 1, 3)
    target = source(Data({"Target": reached}, origin=(0, 0, -4)))
    design = simple.SondePulseDesign(Input=target, Waveform=given, Alpha=1e-12)
    assert run(design, 2)["Cost"][0] < 1e-9


# ---- Soft delays ----

DELAYED = pulseq(
    BLOCKS=[f"{rasters} 0 0 0 0 0 {n}" for n, rasters in enumerate([300, 200, 4000, 8000], 1)],
    EXTENSIONS=[f"7 {n} 0" for n in (1, 2, 3, 4)],
    delays_7=["0 -2000 2 TE", "0 -3000 2 TE", "0 50000 -1 TE", "1 -20000 5 TR"],
)


@pytest.mark.parametrize(
    ("setting", "values", "durations"),
    [
        ([], [10, 500], [3, 2, 40, 80]),
        (["TE=6"], [6, 500], [1, 0, 44, 80]),
        (["TR=1000", "TE=20.013"], [20.013, 1000], [8.01, 7.01, 29.99, 180]),
        ("te = 50 ms, TR: 1e2", [50, 100], [23, 22, 0, 0]),
    ],
)
def test_soft_delays(read, setting, values, durations):
    table = run(read(DELAYED, SoftDelays=setting))
    assert_close(table["Duration"], [ms for ms in durations if ms], 1e-12)
    assert list(table.fields["SoftDelayNames"]) == ["TE", "TR"]
    assert_close(table.fields["SoftDelayDefaults"], [10, 500], 1e-12)
    assert_close(table.fields["SoftDelayValues"], values, 1e-12)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("TI=5", ["'TI'", "TE, TR"]),
        ("TE=0.02", ["TE", "6 to 50 ms"]),
        ("TE=51", ["6 to 50 ms"]),
        ("TR=99", ["100 ms or more"]),
        ("TR=1e12", ["10,000 s"]),
        ("TE", ["TE=30.5"]),
        ("TE=20,5", ["TE=30.5"]),
        ("TE=20 s", ["TE=30.5"]),
        ("TE=nan", ["TE=30.5"]),
        ("TE=20 TE=30", ["twice"]),
    ],
)
def test_impossible_soft_delays(read, setting, words):
    assert_one_error(run(read(DELAYED, SoftDelays=[setting])), "SoftDelays", *words)


# ---- RF shims ----


def shimmed(extensions, phase=0.0):
    return pulseq(
        BLOCKS=[f"20 1 0 0 0 0 {extension}" for extension in extensions],
        RF=[f"300 1 2 3 100 0 0 0 0 {phase} e"],
        EXTENSIONS=["4 1 0", "4 2 0", "4 3 0"],
        rf_shims_4=["2 0.5 0 1 1.2", "2 0.8 -2 0 0", "2 1 0.7 1 0.7"],
        shapes=[[1, 1], [0, 0], [0, 200]],
    )


MAPS = np.random.default_rng(3).normal(size=(5, 1, 1, 4))


def turned_by(fields):
    """Mx, My and Mz after pulses of 21.6 degrees times each of the complex fields."""
    m = np.tile([0.0, 0, 1], (len(fields[0]), 1))
    for field in fields:
        axis = np.c_[field.real, field.imag, 0 * field.real] / abs(field)[:, None]
        angle = np.radians(21.6) * abs(field)[:, None]
        along = axis * (axis * m).sum(1, keepdims=True)
        m = along + (m - along) * np.cos(angle) + np.cross(m, axis) * np.sin(angle)
    return m


@pytest.mark.parametrize("model", ["Spins", "PhaseGraph"])
def test_shims_weigh_the_maps_and_survive_files(read, tmp_path, model):
    given = read(shimmed([1, 0, 2, 1]))
    one, two = MAPS.reshape(5, 4).view(complex).T
    first = 0.5 * one + np.exp(-1.2j) * two
    right = turned_by([first, one + two, 0.8 * np.exp(2j) * one, first])
    save(tmp_path / "copy.csv", given, Precision=12)
    assert not save(tmp_path / "copy.seq", given).errors
    copies = [simple.OpenDataFile(str(tmp_path / name)) for name in ("copy.csv", "copy.seq")]
    for waveform in (given, *copies):
        assert_close(moment(waveform, {"B1Maps": MAPS}, SignalModel=model), right, 1e-8)


@pytest.mark.parametrize("conjugates", [1, 0])
def test_a_phase_on_all_channels_is_the_pulses_own(read, conjugates):
    texts = shimmed([3]), shimmed([0], phase=0.7)
    both = [moment(read(text, ConjugatePhases=conjugates), {"B1Maps": MAPS}) for text in texts]
    assert_close(*both, 1e-12)


def test_one_complex_map_needs_no_shims(read):
    field = MAPS[..., :2].copy()
    found = moment(read(shimmed([0])), {"b1_maps": field}, B1Scale=0.5)
    assert_close(found, turned_by([0.5 * field.view(complex).ravel()]), 1e-9)


@pytest.mark.parametrize(
    ("components", "words"), [(0, ["B1Maps", "2 transmit"]), (3, ["two for each"]), (6, ["of 3"])]
)
def test_shims_without_their_maps(read, components, words):
    arrays = {"B1Maps": np.ones((2, 1, 1, components))} if components else None
    assert_one_error(run(play(read(shimmed([1])), arrays)), "B1MapsArray", *words)


def test_stages_for_one_channel_refuse_shims(read, tmp_path):
    assert_one_error(save(tmp_path / "shape.pta", read(shimmed([1]))), "ShimWeights")
    design = simple.SondePulseDesign(Input=simple.SondeSliceTarget(), Waveform=read(shimmed([1])))
    assert_one_error(run(design), "ShimWeights")


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"ShimWeights:0": np.ones(70)}, ["1 component"]),
        ({"ShimWeights:0": np.ones(70), "ShimWeights:2": np.ones(70)}, ["ShimWeights:2"]),
        ({"ShimWeights": np.full((70, 2), np.inf)}, ["finite"]),
        ({"ShimWeights": np.arange(140.0).reshape(70, 2)}, ["over 64"]),
    ],
)
def test_bad_shims_in_a_table(columns, words):
    table = Table({"Duration": np.ones(70), "B1x": np.ones(70), **columns})
    assert_one_error(run(play(source(table))), *words)
