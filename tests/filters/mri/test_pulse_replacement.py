"""SondePulseReplacement.

Without relaxation and off-resonance, a sinc does the same at any duration. So a sequence must give
its old signal with a sinc of another length, although all gradients around it are new.
"""

import numpy as np
import pytest
from harness import Table, assert_close, assert_one_error, data_file, run, source
from harness.pipeline import Result, messages_into
from paraview import simple

GAMMA, CELL = 42.577478, 0.01  # MHz/T, ms
AXES = ("Gx", "Gy", "Gz")
TURN = np.linalg.qr([[3.0, -1.0, 0.5], [1.0, 3.0, 1.0], [-0.5, -1.0, 3.0]])[0]


def lobe(area, cells, ramp=20):
    """A trapezoid, of an area in 1/m."""
    rise = (np.arange(ramp) + 0.5) / ramp
    shape = np.r_[rise, np.ones(cells - 2 * ramp), rise[::-1]]
    return shape * area / (GAMMA * CELL * shape.sum())


def sinc(cells, degrees):
    time = (np.arange(cells) + 0.5) / cells - 0.5
    shape = np.sinc(4 * time) * (0.54 + 0.46 * np.cos(2 * np.pi * time))
    return shape * degrees / (0.36 * GAMMA * CELL * shape.sum())


def block(cells=0, **columns):
    cells = max([cells, *map(len, columns.values())])
    names = (*AXES, "B1", "ADC", "ADCPhase", "RFUse", "Slice")
    given = {name: np.asarray(columns.get(name, [])) for name in names}
    return {name: np.pad(values, (0, cells - len(values))) for name, values in given.items()}


def pulse(use, degrees, phase=0.0, position=0.0, sign=1, cells=200):
    """For a slice of 5 mm at `position` mm."""
    turns = sign * 0.8 * position * ((np.arange(cells) + 0.5) / cells - 0.5)
    b1 = sinc(cells, degrees) * np.exp(1j * np.radians(phase) - 2j * np.pi * turns)
    gz = lobe(sign * 800 * (cells + 20) / cells, cells + 40)
    return block(Gz=gz, B1=np.pad(b1, 20), RFUse=np.pad([use] * cells, 20))


def readout(phase=0.0, label=0):
    adc = np.pad(np.arange(160) % 20 == 9, 20) * 1.0
    return block(Gx=lobe(90, 200), ADC=adc, ADCPhase=phase * adc, Slice=label * adc)


def joined(blocks, turn=None):
    columns = {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}
    b1 = columns.pop("B1")
    if turn is not None:
        columns.update(zip(AXES, turn @ [columns[name] for name in AXES]))
    return {**columns, "B1x": b1.real, "B1y": b1.imag, "Duration": np.full(len(b1), CELL)}


def gradient_echo(turn=None, pause=60, rest=300, between=()):
    """Spoiled, with two slices under opposite gradients, and 3D encoding in the rephaser."""
    blocks = [block(400)]
    for shot in range(6):
        phase, label = 117 * shot * (shot + 1) / 2, shot % 2
        sign, y, z = 1 - 2 * label, 15 * (shot - 3), 10 * shot
        blocks += [pulse(1, 40, phase, (4, -3)[label], sign)]
        blocks += [block(Gx=lobe(-45, 100), Gy=lobe(y, 100), Gz=lobe(z - 440 * sign, 100))]
        blocks += [*between, block(pause), readout(phase, 1 - label)]
        blocks += [block(Gy=lobe(-y, 100), Gz=lobe(600, 100)), block(rest)]
    return joined(blocks, turn)


def echo_train(turn=None, flips=(180, 120, 140)):
    """CPMG at 3 mm, after a dummy shot."""
    blocks = [block(400)]
    for shot in range(3):
        blocks += [pulse(1, 90, 90, 3), block(Gx=lobe(45, 100), Gz=lobe(-140, 100))]
        for echo, flip in enumerate(flips):
            y = 20 * (echo - shot)
            blocks += [pulse(2, flip, 0, 3), block(Gy=lobe(y, 120), Gz=lobe(300, 120))]
            blocks += [readout() if shot else block(Gx=lobe(90, 200))]
            blocks += [block(Gy=lobe(-y, 120), Gz=lobe(300, 120))]
        blocks += [block(3000)]
    return joined(blocks, turn)


def proxy(waveform):
    if not isinstance(waveform, dict):
        return waveform
    return source(Table({name: np.asarray(values) for name, values in waveform.items()}))


def replace(sequence, new, **properties):
    return simple.SondePulseReplacement(Input=proxy(sequence), Pulse=proxy(new), **properties)


def play(waveform, port=1, z=(-10, 10, 81), xy=(13.0, 7.0), **properties):
    """On a line of point spins."""
    line = simple.Line(Point1=[*xy, z[0]], Point2=[*xy, z[1]], Resolution=z[2] - 1)
    stage = simple.SondeBlochSimulation(
        Input=line, Waveform=proxy(waveform), SignalModel="Spins", Precision="Double", **properties
    )
    return run(stage, port)


def assert_same_scan(new, old, tolerance, **properties):
    new, old = play(new, **properties), play(old, **properties)
    for name in ("Kx", "Ky", "Kz", "Readout", "Slice", "Repetition"):
        np.testing.assert_allclose(new[name], old[name], atol=1e-4, err_msg=name)
    assert np.abs(old["Signal"]).max() > 1
    assert_close(new["Signal"], old["Signal"], tolerance)


def pulses_of(rows):
    """The rows of each pulse."""
    on = np.flatnonzero(np.hypot(rows["B1x"], rows["B1y"]))
    return np.split(on, np.flatnonzero(np.diff(on) > 2) + 1)


def timing(rows):
    """The times of the excitations' middles, of the refocusing pulses', and of the samples."""
    end = np.cumsum(rows["Duration"])
    start = end - rows["Duration"]
    middles = [
        np.array([start[p[0]] + end[p[-1]] for p in pulses_of(rows) if rows["RFUse"][p[0]] == use])
        for use in (1, 2)
    ]
    return middles[0] / 2, middles[1] / 2, end[rows["ADC"] > 0]


def flips_of(rows):
    b1 = (rows["B1x"] + 1j * rows["B1y"]) * rows["Duration"]
    return [0.36 * GAMMA * abs(b1[p].sum()) for p in pulses_of(rows)]


def steepest(rows):
    return max(np.abs(np.diff(rows[name])).max() for name in AXES) / CELL


@pytest.mark.parametrize(
    "name, use", [("gre_v15", 1), ("epi_se_v15", 1), ("epi_se_v15", 2), ("mprage_v142", 1)]
)
def test_an_equal_pulse_changes_nothing_in_a_public_sequence(name, use):
    sequence = simple.SondePulseqReader(FileName=str(data_file(f"bloch/seq/{name}.seq")))
    rows = run(sequence)
    last = [p for p in pulses_of(rows) if rows["RFUse"][p[0]] == use][-1]
    own = {name: rows[name][last] for name in ("Duration", "B1x", "B1y", "RFUse", *AXES)}
    replaced = replace(sequence, own)
    assert not run(replaced).warnings
    assert run(replaced)["Duration"].sum() == pytest.approx(rows["Duration"].sum(), abs=1e-6)
    assert_same_scan(replaced, sequence, 1e-5, z=(-6, 6, 13), T1=400, T2=50, OffResonance=9)


@pytest.mark.parametrize("turn", [None, TURN], ids=["axial", "oblique"])
@pytest.mark.parametrize("duration", [1, 2.4, 7])
def test_a_gradient_echo_keeps_its_phases_slices_and_moments(turn, duration):
    old = gradient_echo(turn)
    new = replace(old, simple.SondeRFPulse(FlipAngle=40, PulseDuration=duration, Phase=30))
    rows = run(new)
    assert_same_scan(new, old, 3e-3)

    (was, _, was_sampled), (now, _, sampled) = timing(old), timing(rows)
    echo, repetition = (rows.fields[f"{name}TimeIncrease"] for name in ("Echo", "Repetition"))
    assert rows.fields["PulsesReplaced"] == 6
    assert (echo > 0) == (repetition > 0) == len(rows.warnings) == (duration == 7)
    np.testing.assert_allclose(np.diff(now), np.diff(was) + repetition)
    np.testing.assert_allclose(sampled - now.repeat(8), was_sampled - was.repeat(8) + echo)
    assert steepest(rows) <= 1.001 * steepest(old)


@pytest.mark.parametrize("use, flip", [("Excitation", 90), ("Refocusing", 180)])
@pytest.mark.parametrize("duration", [1.5, 6])
def test_a_train_keeps_its_flips_and_its_echoes_on_their_readouts(use, flip, duration):
    old = echo_train(TURN)
    new = replace(old, simple.SondeRFPulse(Use=use, FlipAngle=flip, PulseDuration=duration))
    assert_same_scan(new, old, 3e-3)

    rows = run(new)
    excited, refocused, sampled = timing(rows)
    spacing = 6.8 + rows.fields["EchoTimeIncrease"]
    assert (spacing > 6.8) == (duration == 6)
    np.testing.assert_allclose(np.diff(excited), np.diff(timing(old)[0]))
    steps = spacing * np.arange(1, 4)
    np.testing.assert_allclose(refocused.reshape(3, 3), excited[:, None] + steps - spacing / 2)
    np.testing.assert_allclose(sampled.reshape(2, 3, 8).mean(-1), excited[1:, None] + steps)


@pytest.mark.parametrize(
    "choice, expected",
    [("Relative", [160, 80, 120]), ("Pulse", [160] * 3), ("Sequence", [120, 60, 90])],
)
def test_variable_flip_angles(choice, expected):
    old = joined([pulse(1, flip) for flip in (120, 60, 90)] + [readout()])
    new = replace(old, simple.SondeRFPulse(FlipAngle=160), FlipAngles=choice)
    np.testing.assert_allclose(flips_of(run(new)), expected)


def lone_excitation(position, sign=1):
    return joined([pulse(1, 10, 50, position, sign), block(Gz=lobe(-440 * sign, 100))])


def transverse(result):
    return result["Magnetization"].reshape(-1, 3)[:, :2] @ [1, 1j]


@pytest.mark.parametrize("rephased", [True, False])
def test_a_design_gives_its_profile_at_the_old_slice(rephased):
    slices = {"Slices": 3, "SliceSeparation": 12, "FlipAngle": 70}
    guess = run(
        simple.SondeRFPulse(Shape="SLR", FilterType="MinimumPhase", RasterTime=0.02, **slices)
    )
    end = None if rephased else np.argmax(guess["Gz"] < 0)
    design = simple.SondePulseDesign(
        Input=simple.SondeSliceTarget(Length=60, Points=121, TransitionWidth=2, **slices),
        Waveform=proxy({name: values[:end] for name, values in guess.arrays.items()}),
        Iterations=2,
    )
    wanted = play(design, 0, (-30, 30, 121))
    reached = play(replace(lone_excitation(9), design), 0, (-21, 39, 121))
    turn = np.vdot(transverse(wanted), transverse(reached))
    assert_close(transverse(reached), transverse(wanted) * turn / abs(turn), 2e-3)
    assert np.degrees(np.angle(turn)) == pytest.approx(50, abs=10)


@pytest.mark.parametrize("use, flip", [("Excitation", 90), ("Refocusing", 180)])
def test_complex_rf_keeps_the_phase_of_the_echoes(use, flip):
    """A composite pulse, whose area points elsewhere than the axis of its turn."""
    flips, phases = {90: ([90, 90], [0, 90]), 180: ([90, 180, 90], [0, 90, 0])}[flip]
    b1 = np.repeat(np.multiply(flips, np.exp(1j * np.radians(phases))), 10) / (3.6 * GAMMA * CELL)
    composite = joined([block(B1=b1)])
    old = joined([pulse(1, 90, 20, 3), block(Gz=lobe(-440, 100)), pulse(2, 180, 70, 3), readout()])
    new = replace(old, composite, Use=use, Thickness="Pulse")
    signals = [play(w, z=(3, 3, 2), xy=(0.0, 0.0))["Signal"] for w in (new, old)]
    assert_close(*signals, 3e-3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("own, old, expected", [(4, -6, -2), (-6, -6, -6)])
def test_an_offset_adds_unless_it_is_the_slices_own(own, old, expected, sign):
    new = replace(lone_excitation(old, sign), simple.SondeRFPulse(FlipAngle=10, SlicePosition=own))
    found, wanted = (transverse(play(w, 0)) for w in (new, lone_excitation(expected, sign)))
    assert_close(abs(found), abs(wanted), 3e-3)


def test_a_shape_without_a_gradient_keeps_the_thickness():
    shape = {"Duration": np.full(300, CELL), "B1x": sinc(300, 40)}
    assert_same_scan(replace(gradient_echo(), shape), gradient_echo(), 3e-3)
    thick = simple.SondeRFPulse(FlipAngle=40, SliceThickness=9)
    assert_same_scan(replace(gradient_echo(), thick, Thickness="Sequence"), gradient_echo(), 3e-3)
    hard = replace(lone_excitation(3), simple.SondeRFPulse(Shape="Hard", FlipAngle=30))
    np.testing.assert_allclose(abs(transverse(play(hard, 0))), 0.5)


def test_a_pulse_under_a_changing_gradient(tmp_path):
    """The sinc again, slowed down in its middle."""
    speed = 1 + 0.4 * np.cos(2 * np.pi * (np.arange(300) + 0.5) / 300)
    k = (np.cumsum(speed) - speed / 2) / 300
    b1 = np.interp(k, (np.arange(3000) + 0.5) / 3000, 10 * sinc(3000, 40)) * speed
    verse = {"Duration": np.full(300, CELL), "B1x": b1, "Gz": speed * 800 / (3 * GAMMA)}
    new = replace(gradient_echo(), verse)
    assert_same_scan(new, gradient_echo(), 3e-3)
    simple.SaveData(str(tmp_path / "verse.seq"), new, SlewRate=90)
    assert_same_scan(
        simple.SondePulseqReader(FileName=str(tmp_path / "verse.seq")),
        {name: values for name, values in gradient_echo().items() if name != "Slice"},
        3e-3,
    )


@pytest.mark.parametrize("marked", [True, False])
def test_inversion_and_fat_saturation_stay(marked):
    fat = block(B1=sinc(400, 110) * np.exp(0.027j * np.arange(400)))
    shot = [pulse(0, 180), block(900), fat, block(Gz=lobe(600, 100)), block(200)]
    shot += [pulse(1 * marked, 90), block(Gz=lobe(-440, 100)), pulse(2 * marked, 180), readout()]
    old = joined(2 * [*shot, block(500)])
    for use, flip, place in (("Excitation", 60, 2), ("Refocusing", 150, 3)):
        rows = run(replace(old, simple.SondeRFPulse(Use=use, FlipAngle=flip)))
        expected = np.reshape(flips_of(old), (2, 4))
        expected[:, place] = flip
        np.testing.assert_allclose(flips_of(rows), expected.ravel())


def test_a_marked_preparation_stays_and_an_unmarked_lead_in_does_not():
    hard = [
        block(200, B1=np.full(20, flip / (7.2 * GAMMA * CELL)), RFUse=[use] * 20)
        for use, flip in ((1, 90), (2, 180), (1, 90))
    ]
    rephaser = block(Gz=lobe(-440, 100))
    old = joined(
        [*hard, block(Gz=lobe(900, 100)), pulse(0, 20), rephaser, pulse(1, 40), rephaser, readout()]
    )
    rows = run(replace(old, simple.SondeRFPulse(FlipAngle=60)))
    np.testing.assert_allclose(flips_of(rows), [90, 180, 90, 30, 60])


def test_a_stimulated_echo_stays_on_its_readout():
    shot = [pulse(1, 90), block(Gx=lobe(45, 100), Gz=lobe(300, 100)), pulse(0, 90, cells=100)]
    shot += [block(2000, Gy=lobe(900, 100)), pulse(0, 90, cells=100), block(Gz=lobe(740, 120))]
    old = joined([*shot, readout()])
    rows = run(replace(old, simple.SondeRFPulse(PulseDuration=6)))

    def dephasing(rows):
        end = np.cumsum(rows["Duration"])
        first, second, third = (end[p[0] - 1] / 2 + end[p[-1]] / 2 for p in pulses_of(rows))
        return end[rows["ADC"] > 0] - third - (second - first)

    assert rows.fields["EchoTimeIncrease"] > 1
    np.testing.assert_allclose(dephasing(rows), dephasing(old), atol=1e-9)


def test_frequencies_and_shims_are_kept():
    """Two block pulses of one row each, at 300 Hz, on different shims."""
    weights = np.array([[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]], float)
    old = {
        "Duration": [1.0, 9, 1, 9],
        "B1x": [3.0, 0, 3, 0],
        "RFFrequency": [300.0, 0, 300, 0],
        "ADC": [0, 1, 0, 1],
        "ShimWeights": weights,
    }
    rows = run(replace(old, {"Duration": [0.5, 1, 0.5], "B1x": [1.0, 2, 1]}))
    for own, shim in zip(pulses_of(rows), weights[::2]):
        b1 = rows["B1x"][own] + 1j * rows["B1y"][own]
        middles = rows["Time"][own] + rows["Duration"][own] / 2
        line = np.polyfit(middles - middles.mean(), np.unwrap(np.angle(b1)) / (2 * np.pi), 1)
        np.testing.assert_allclose(line, [-0.3, -0.15], atol=1e-5)
        assert (rows["ShimWeights"][own] == shim).all()


def test_a_bipolar_gradient_keeps_its_shape():
    bipolar = np.r_[lobe(300, 80), lobe(-300, 80)]
    old = gradient_echo(between=[block(Gy=bipolar)])
    rows = run(replace(old, simple.SondeRFPulse(FlipAngle=40, PulseDuration=7)))
    gy = rows["Gy"].repeat(
        np.diff(np.r_[0, np.cumsum(rows["Duration"]) / CELL].round()).astype(int)
    )
    windows = np.lib.stride_tricks.sliding_window_view(gy, len(bipolar))
    assert np.sum(np.abs(windows - bipolar).max(axis=1) < 1e-9) == 6


def test_the_result_keeps_to_the_scanners_limits_as_pulseq(tmp_path):
    old, sinc_pulse = echo_train(TURN), simple.SondeRFPulse(PulseDuration=4.7)
    del old["Slice"]
    delays = []
    for amplitude, slew in ((10, 70), (40, 180)):
        new = replace(old, sinc_pulse, MaxGradient=amplitude, SlewRate=slew)
        delays.append(run(new).fields["EchoTimeIncrease"])
        assert max(np.abs(run(new)[name]).max() for name in AXES) <= 1.0001 * amplitude
        path = tmp_path / f"{slew}.seq"
        simple.SaveData(str(path), new, SlewRate=slew)
        assert_same_scan(simple.SondePulseqReader(FileName=str(path)), new, 1e-5)
    assert delays[0] > delays[1]


def test_no_rest_is_too_short_for_the_writer(tmp_path):
    """The pulse fills most of the rests before it, which differ by one cell from shot to shot."""
    shots = [[block(Gz=lobe(300, 60)), block(rest), pulse(1, 9)] for rest in range(55, 125)]
    old = joined([part for shot in shots for part in (*shot, block(200), readout())])
    new = replace(old, simple.SondeRFPulse(PulseDuration=3, SliceThickness=3))
    with messages_into(shown := Result()):
        simple.SaveData(str(tmp_path / "tight.seq"), new, SlewRate=steepest(old))
    assert not shown.errors


def test_delays_in_the_file_have_six_digits(tmp_path):
    """pypulseq rounds them to that, which would move a pulse after a long TR."""
    old = joined([pulse(1, 90), readout(), block(100), pulse(1, 90), readout()])
    old["Duration"][460] = 10000.0
    simple.SaveData(
        str(tmp_path / "slow.seq"), replace(old, simple.SondeRFPulse(PulseDuration=2.27))
    )
    events = (tmp_path / "slow.seq").read_text().split("[RF]\n")[1].split("\n\n")[0]
    delays = [float(line.split()[6]) for line in events.splitlines()]
    assert len(delays) == 2 and max(delays) < 1e6


def test_what_cannot_be_done_is_said():
    sequence, plain = gradient_echo(), simple.SondeRFPulse()
    time = np.arange(200) / 20
    spiral = joined([block(B1=np.ones(200), Gx=np.sin(time), Gy=np.cos(time)), readout()])
    for arguments, properties, words in [
        ((sequence, simple.SondeRFPulse(Use="Refocusing")), {}, "no refocusing pulse"),
        ((sequence, simple.SondeRFPulse(Use="Inversion", FlipAngle=180)), {}, "an inversion"),
        ((sequence, {"Duration": [1.0], "B1x": [11.7]}), {}, "Set Use"),
        ((sequence, {"Duration": [1.0], "Gz": [5.0]}), {}, "no RF"),
        ((plain, sequence), {}, "Give the sequence as Input"),
        ((spiral, plain), {}, "selects no plane"),
        ((sequence, plain), {"MaxGradient": 5}, "MaxGradient"),
        (({"Duration": [0.2, 0.2], "B1x": [5.0, 5.0], "ADC": [1, 0]}, plain), {}, "a sample"),
    ]:
        assert_one_error(run(replace(*arguments, **properties)), words)
