"""SondePulseqWriter, and the reader and the writer of RF shapes."""

import hashlib
import re

import numpy as np
import pytest
from harness import Data, Table, assert_close, assert_one_error, data_file, run, source
from harness.pipeline import Result, messages_into
from paraview import simple

GAMMA = 42.577478


def save(path, waveform, **properties):
    """Gives the messages."""
    waveform = source(Table(waveform)) if isinstance(waveform, dict) else waveform
    with messages_into(shown := Result()):
        simple.SaveData(str(path), waveform, **properties)
    return shown


def play(waveform, port=0):
    spins = Data({"OffResonance": np.zeros((141, 2, 2))}, origin=(3, -7, -70), spacing=(5, 9, 1))
    stage = simple.SondeBlochSimulation(Input=source(spins), Waveform=waveform, Precision="Double")
    return run(stage, port)


def check_timing(text):
    """The rules of the format, on the usual rasters: in microseconds, and ns for the dwell."""
    body, signature = text.split("\n[SIGNATURE]")
    assert hashlib.md5(body.encode()).hexdigest() in signature
    sections = dict(re.findall(r"\[(\w+)\]\n((?:\d.*\n)*)", body))
    rows = {
        name: np.array([line.rstrip(" eru").split() for line in lines.splitlines()], float)
        for name, lines in sections.items()
    }
    for name, column, raster in [
        ("RF", 6, 1),
        ("GRADIENTS", 6, 10),
        ("ADC", 2, 100),
        ("ADC", 3, 1),
    ]:
        assert name not in rows or not (rows[name][:, column] % raster).any()
    # Gradients start and end at zero, and meet at the blocks' borders.
    ends = (
        np.vstack([[0, 0], rows["GRADIENTS"][:, 2:4]]) if "GRADIENTS" in rows else np.zeros((1, 2))
    )
    for axis in (3, 4, 5):
        borders = np.r_[0, ends[rows["BLOCKS"][:, axis].astype(int)].ravel(), 0]
        np.testing.assert_allclose(borders[::2], borders[1::2], rtol=1e-9)


def round_trip(path, waveform, **properties):
    shown = save(path, waveform, **properties)
    assert not shown.errors
    check_timing(path.read_text())
    return simple.SondePulseqReader(FileName=str(path), **properties), shown.warnings


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        ({}, 1e-3),
        ({"RasterTime": 0.01, "Shape": "SLR", "SlicePosition": 12, "Phase": 40}, 1e-6),
        ({"Shape": "Hard", "PulseDuration": 0.3333}, 1e-7),
        ({"PulseDuration": 7 / 3, "RampTime": 0.123, "Slices": 3}, 2e-3),
        ({"Use": "Refocusing", "FlipAngle": 180, "RampTime": 0}, 1e-6),
    ],
)
def test_pulses_give_the_same_magnetisation(tmp_path, settings, tolerance):
    pulse = simple.SondeRFPulse(**settings)
    read, warnings = round_trip(tmp_path / "pulse.seq", pulse)
    assert np.abs(play(read)["Magnetization"] - play(pulse)["Magnetization"]).max() < tolerance
    assert set(run(read)["RFUse"]) - {0} == set(run(pulse)["RFUse"]) - {0}
    assert not warnings


def test_the_thesis_pulse_gets_a_ramp(tmp_path):
    pulse = np.loadtxt(data_file("bloch/thesis/sms6_25deg_pulse.csv"), delimiter=",", skiprows=1)
    given = source(Table({"Duration": np.full(696, 0.005), "B1x": pulse[:, 2], "Gz": pulse[:, 3]}))
    read, warnings = round_trip(tmp_path / "thesis.seq", given)
    assert np.abs(play(read)["Magnetization"] - play(given)["Magnetization"]).max() < 1e-6
    assert np.abs(np.diff(run(read)["Gz"], prepend=0, append=0)).max() <= 2 + 1e-6
    assert not warnings


@pytest.mark.parametrize("name", ["epi_se_v15", "epi_v13", "fid_v13", "spiral_v14"])
def test_public_sequences_give_the_same_signal(tmp_path, name):
    given = simple.OpenDataFile(str(data_file(f"bloch/seq/{name}.seq")))
    read, _ = round_trip(tmp_path / "copy.seq", given)
    copy, original = play(read, 1), play(given, 1)
    for column in ("Time", "Readout", "Slice", "Repetition"):
        assert_close(copy[column], original[column], 1e-9, column)
    assert_close(copy["Signal"], original["Signal"], 1e-3 if "spiral" in name else 1e-5)
    assert np.abs(copy["Kx"] - original["Kx"]).max() < 0.2


def test_a_spoiled_train_shares_its_shapes_and_keeps_its_phases(tmp_path):
    phase = np.radians(117) * np.arange(6) ** 2
    b1 = np.kron(np.exp(1j * phase), [3, -8.5, 20, 0, 0, 0])
    columns = {"Duration": np.full(36, 0.02), "B1x": b1.real, "B1y": b1.imag}
    columns["ADC"] = np.tile([0, 0, 0, 1, 1, 0], 6)
    columns["ADCPhase"] = np.degrees(np.repeat(phase, 6)) + np.tile([0, 0, 0, 0, 9, 0], 6)
    given = source(Table(columns))
    read, _ = round_trip(tmp_path / "train.seq", given)
    assert_close(play(read, 1)["Signal"], play(given, 1)["Signal"], 1e-8)
    assert (tmp_path / "train.seq").read_text().count("shape_id") == 3


def test_dead_time_pads_both_ends(tmp_path):
    given = {"Duration": [0.03, 0.5], "B1x": [0, 10.0], "Gz": [5.0, 5.0]}
    assert not save(tmp_path / "padded.seq", given, DeadTime=0.2).warnings
    check_timing((tmp_path / "padded.seq").read_text())
    read = simple.OpenDataFile(str(tmp_path / "padded.seq"))
    table = run(read)
    assert_close(table["Time"][table["B1x"] != 0][0], 0.2, 1e-9)
    assert_close(table["Duration"].sum(), 0.9, 1e-9)
    assert_close(play(read)["Magnetization"], play(source(Table(given)))["Magnetization"], 1e-7)


def test_what_does_not_fit_is_reported_and_the_old_file_stays(tmp_path):
    path = tmp_path / "kept.seq"
    steep = {"Duration": [1.0, 1.0], "Gx": [20.0, -20.0]}
    assert not save(path, steep, SlewRate=5000).errors
    assert "0.5 us" in save(path, {"Duration": [0.005] * 4, "ADC": [1] * 4}).warnings[0]
    before = path.read_bytes()
    uneven = {"Duration": [0.1, 0.1, 0.12, 0.1], "ADC": [1] * 4}
    assert_one_error(save(path, uneven), "evenly")
    assert_one_error(save(path, steep), "SlewRate")
    assert_one_error(save(path, {"Duration": [1.0], "B1x": [np.nan]}), "B1x is nan")
    assert path.read_bytes() == before


# ---- Shapes ----


def b1_of(table):
    return table["B1x"] + 1j * table["B1y"]


def sums(b1):
    shape = b1 / np.abs(b1).max()
    return [abs(shape.sum()), np.sum(np.abs(shape) ** 2), np.abs(shape).sum()]


def header_sums(text):
    return [
        float(re.search(rf"{key}:\s*(\S+)", text)[1]) for key in ("AMPINT", "POWERINT", "ABSINT")
    ]


def test_siemens_file():
    path = data_file("bloch/rf/sampleExcPulse.pta")
    reader = simple.OpenDataFile(str(path))
    reader.PulseDuration, reader.FlipAngle = 2, 30
    table = run(reader)
    assert_close(table["Duration"], np.full(80, 0.025), 1e-12)
    assert_close(sums(b1_of(table)), header_sums(path.read_text()), 1e-6)
    assert 0.36 * GAMMA * abs(b1_of(table) @ table["Duration"]) == pytest.approx(30)
    assert not table.warnings


def test_varian_file_inverts_adiabatically():
    path = data_file("bloch/rf/sampleAFPpulse_HS2_R15.RF")
    phase, amplitude, _ = np.loadtxt(path).T
    reader = simple.OpenDataFile(str(path))
    for reader.PeakB1 in (25, 40):
        expected = reader.PeakB1 * amplitude / amplitude.max() * np.exp(1j * np.radians(phase))
        assert_close(b1_of(run(reader)), expected, 1e-12)
        assert play(reader)["Magnetization"][..., 2].max() < -0.99


def test_varian_lengths_and_untidy_lines(tmp_path):
    (tmp_path / "a.rf").write_bytes(b"\xef\xbb\xbf# two\r\n0\t1023 3 1\r\n\r\n90 511.5")
    table = run(
        simple.SondeRFShapeReader(FileName=str(tmp_path / "a.rf"), PulseDuration=4, PeakB1=2)
    )
    assert_close(table["Duration"], [3, 1], 1e-12)
    assert_close(b1_of(table), [2, 1j], 1e-12)


def test_a_written_shape_reads_back_with_no_settings(tmp_path):
    pulse = simple.SondeRFPulse(SlicePosition=7, TimeBandwidth=6, FlipAngle=20)
    assert not save(tmp_path / "pulse.pta", pulse).warnings
    text, given = (tmp_path / "pulse.pta").read_text(), b1_of(run(pulse))
    table = run(simple.OpenDataFile(str(tmp_path / "pulse.pta")))
    assert_close(b1_of(table), given[given != 0], 1e-8)
    assert_close(table["Duration"], np.full(400, 0.005), 1e-9)
    assert_close(header_sums(text)[1:], sums(given)[1:], 1e-8)
    assert float(re.search(r"REFGRAD:\s*(\S+)", text)[1]) == pytest.approx(
        6 / (GAMMA * 0.0512), 0.01
    )
    assert_one_error(save(tmp_path / "none.pta", {"Duration": [1.0]}), "no RF")


def scanner_peak(path, flip, duration):
    """The microtesla that a scanner plays for this flip angle and these ms."""
    text = path.read_text()
    return flip * text.count("; (") / (0.36 * GAMMA * duration * header_sums(text)[0])


@pytest.mark.parametrize(
    "settings",
    [{}, {"Slices": 2}, {"Slices": 5}, {"SlicePosition": -23}, {"Shape": "SLR", "Slices": 4}],
)
def test_a_scanner_plays_the_designed_peak(tmp_path, settings):
    pulse, path = simple.SondeRFPulse(FlipAngle=60, **settings), tmp_path / "pulse.pta"
    assert not save(path, pulse).warnings
    peak = np.abs(b1_of(run(pulse))).max()
    assert scanner_peak(path, 60, pulse.PulseDuration) == pytest.approx(peak, 0.02)
    halved = run(simple.SondeRFShapeReader(FileName=str(path), FlipAngle=30))
    assert np.abs(b1_of(halved)).max() == pytest.approx(peak / 2, 0.02) and not halved.warnings
    path.write_text(re.sub(r"AMPINT:.*", "AMPINT: 0.02", path.read_text()))
    assert "too strongly" in run(simple.SondeRFShapeReader(FileName=str(path))).warnings[0]


def hyperbolic_secant(path, first=-1.0, last=1.0):
    """With a time-bandwidth of 20, and a header that says nothing of its kind."""
    time = np.linspace(first, last, 400)
    magnitude, phase = 1 / np.cosh(5.3 * time), 10 * np.pi / 5.3 * np.log(np.cosh(5.3 * time))
    np.savetxt(path, np.c_[magnitude, phase % (2 * np.pi)], header="PULSENAME: a", comments="")
    return simple.SondeRFShapeReader(FileName=str(path))


def test_adiabatic_shapes_invert_with_no_settings(tmp_path):
    varian = simple.OpenDataFile(str(data_file("bloch/rf/sampleAFPpulse_HS2_R15.RF")))
    for reader in (varian, hyperbolic_secant(tmp_path / "full.pta")):
        assert play(reader)["Magnetization"][..., 2].max() < -0.99
        peak = np.abs(b1_of(run(reader))).max()
        assert not save(tmp_path / "copy.pta", reader).errors
        assert scanner_peak(tmp_path / "copy.pta", 180, 5.12) == pytest.approx(peak, 0.05)
        reader.PeakB1 = 0.6 * peak  # so the amplitude is not needlessly high
        assert play(reader)["Magnetization"][..., 2].max() > -0.98
    assert_one_error(run(hyperbolic_secant(tmp_path / "half.pta", last=0.0)), "PeakB1")


def test_a_shape_cannot_hold_a_changing_gradient(tmp_path):
    verse = {"Duration": [1.0, 1.0], "B1x": [3.0, 6.0], "Gz": [5.0, 10.0]}
    assert_one_error(save(tmp_path / "verse.pta", verse), "gradient", ".seq")
    assert not (tmp_path / "verse.pta").exists()


def test_several_slices_get_the_gradient_of_one_and_a_name_of_one_word(tmp_path):
    path = tmp_path / "four (é)\nABSINT: 1.pta"
    assert not save(path, simple.SondeRFPulse(Slices=4, TimeBandwidth=6, FlipAngle=20)).warnings
    name, _, gradient = path.read_text().splitlines()[:3]
    assert re.fullmatch(r"PULSENAME:\tSonde\.four\w+", name)
    assert float(gradient.split()[1]) == pytest.approx(6 / (GAMMA * 0.0512), 0.01)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.pta", "PULSENAME: a\n\n0.5 0 ; (0)\n0.7", ["line 4", "a magnitude and a phase"]),
        ("a.pta", "PULSENAME: a\n0,5 0", ["line 2", "'0,5 0'"]),
        ("a.pta", "PULSENAME: a\n", ["0 samples"]),
        ("a.pta", "ABSINT: 9\n1 0\n1 0\n", ["ABSINT"]),
        ("a.RF", "# MODULATION adiabatic\n0 1023 1\n", ["PeakB1"]),
        ("a.RF", "# number of points = 3\n0 1023 1\n", ["cut"]),
        ("a.RF", "0 0 1\n", ["no RF"]),
        ("a.txt", "0 1 1\n", [".pta"]),
    ],
)
def test_bad_shapes(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    assert_one_error(run(simple.SondeRFShapeReader(FileName=str(tmp_path / name))), *words)
