"""Waveforms, k-space and responses as people and programs save them."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from harness import Data, Table, assert_close, assert_one_error, assert_same, run, source
from paraview import simple
from samples.kspace import pairs

GAMMA = 42.577478
NAMES = ["Duration", "B1x", "Gz", "ADC"]
ROWS = np.array([[0.25, 3.5, 2, 0], [0.5, -1.25, 2, 0], [1.5, 0, -4.5, 1]])


def text_of(header=NAMES, rows=ROWS, separator=","):
    lines = [header, *([f"{value:.12g}" for value in row] for row in rows)]
    return "".join(separator.join(line) + "\n" for line in lines)


def savetxt(rows=ROWS, **settings):
    np.savetxt(file := io.StringIO(), rows, **settings)
    return file.getvalue()


def by_csv_module(**settings):
    notes = ['a, "b"', "two\nlines", "90 \N{DEGREE SIGN}; #3"]
    rows = [[note, *row] for note, row in zip(notes, ROWS.tolist())]
    csv.writer(file := io.StringIO(), **settings).writerows([["Note", *NAMES], *rows])
    return file.getvalue()


def each_line(text, change):
    return "".join(change(i, line) + "\n" for i, line in enumerate(text.splitlines()))


PLAIN = text_of()
SEMICOLONS = text_of(separator=";").replace(".", ",")
HEADER, BODY = PLAIN.split("\n", 1)


@pytest.fixture
def opened(tmp_path):
    def reader(text, **settings):
        path = tmp_path / f"table {len(list(tmp_path.iterdir()))} (é).csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return simple.CSVReader(FileName=[str(path)], **settings)

    return reader


@pytest.fixture
def play():
    spins = source(Data({"ProtonDensity": np.ones((5, 1, 1))}))
    return lambda waveform, port=0, time=None, **settings: run(
        simple.SondeBlochSimulation(
            Input=spins, Waveform=waveform, T2=9, Precision="Double", **settings
        ),
        port,
        time,
    )


def tidy(names=NAMES, rows=ROWS):
    return source(Table(dict(zip(names, rows.T.copy()))))


def passed_on(reader):
    script = "self.GetOutput().ShallowCopy(self.GetInput())"
    return simple.ProgrammableFilter(Input=reader, Script=script)


FORMS = {
    "savetxt": savetxt(header=" ".join(NAMES)),
    "savetxt with commas in the header alone": savetxt(header=HEADER),
    "savetxt with commas in the rows alone": savetxt(header=" ".join(NAMES), delimiter=", "),
    "comments": savetxt(header=f"Gz and B1x\n{HEADER}\nby me", footer="end", delimiter=","),
    "comment after a row": PLAIN.replace(",0\n", ",0 # a pulse, at last\n"),
    "csv module": by_csv_module(),
    "all quoted, with tabs": by_csv_module(quoting=csv.QUOTE_ALL, delimiter="\t"),
    "title and details": "Pulse 3\nTime,12:30\nFOV,200,200\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,,\n \n"),
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "Windows": "\ufeffsep=;\r\n" + SEMICOLONS.replace("\n", "\r\n"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "decimal commas": SEMICOLONS,
    "decimal commas and blanks": SEMICOLONS.replace(";", "  "),
    "decimal commas in quotes": each_line(SEMICOLONS, lambda _, x: f'"{x}"').replace(";", '","'),
    "both marks": SEMICOLONS.replace("0,5", "0.5"),
    "pandas": each_line(PLAIN, lambda i, x: f"{i - 1 if i else ''},{x}") + "3,,,,\n",
    "R": each_line(text_of(separator=" "), lambda i, x: f'"{2 * i}" {x}' if i else x),
    "Row ID": each_line(PLAIN, lambda i, x: f"{i or 'Row ID'},{x}"),
    "Fortran": savetxt(header=" ".join(NAMES), fmt="%16.6E").replace("E", "D"),
    "truth": PLAIN.replace(",0\n", ",False\n").replace(",1\n", ",TRUE\n"),
    "typographic minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "own units": "duration (ms),B1x/\N{MICRO SIGN}T,G_z [mT m^-1],ADC (-)\n" + BODY,
    "SI": text_of(["Duration_s", "B1x (T)", "GZ IN T PER M", "ADC"], ROWS * [1e-3, 1e-6, 1e-3, 1]),
    "Pulseq's units": text_of(
        ["Duration [us]", "B1x [Hz]", "Gz [Hz / m]", "ADC"],
        ROWS * [1e3, GAMMA, 1e3 * GAMMA, 1],
        " ",
    ),
    "row of units": text_of(["Duration_ms,B1x,Gz,ADC\nms,G,G/cm,1"], ROWS * [1, 0.01, 0.1, 1]),
    "comment of units": text_of([f"# {HEADER}\n# ms,mT,mT/m,"], ROWS * [1, 1e-3, 1, 1]),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_file(opened, play, form):
    result = play(opened(FORMS[form]))
    assert_same(result, play(tidy()), 1e-9)
    assert not result.warnings


DOUBTS = {
    "empty cell": (PLAIN.replace("-1.25", ""), "'B1x'", "empty", "line 3"),
    "short row": (PLAIN + "\n1,2\n", "'Gz'", "line 6"),
    "formula's error": (PLAIN.replace("0.5", "#DIV/0!"), "'Duration'", "#DIV/0!"),
    "word in the first row": (PLAIN.replace("0.25", "about 1"), "'Duration'", "about 1"),
    "commas for both": (PLAIN.replace(".", ","), "line 2", "semicolons"),
    "both marks": (SEMICOLONS.replace("0,5", "1.500"), "'Duration'", "1.500", "thousands"),
    "thousands": ('Duration,B1x\n"1,500",1\n', "'Duration'", "thousands"),
    "accountant's minus": (PLAIN.replace("-1.25", "(1.25)"), "'B1x'", "(1.25)"),
    "complex RF": (PLAIN.replace("3.5", "3+1j"), "'B1x'", "real"),
    "unknown unit": (PLAIN.replace("Gz", "Gz (mT)"), "'Gz (mT)'", "mT/m"),
    "garbled unit": (PLAIN.replace("Duration", "Duration (?s)"), "'Duration (?s)'"),
    "unknown name": (PLAIN.replace("B1x", "B1"), "'B1'", "B1x"),
    "longer name": (PLAIN.replace("Gz", "Gz_slice"), "'Gz_slice'", "'Gz'"),
    "no name": (PLAIN.replace("Gz", ""), "Column 3", "no name"),
    "twice": (PLAIN.replace("Gz", "b1x (T)"), "'B1x'", "'b1x (T)'"),
    "no header": (BODY, "no header", "Duration"),
    "no known name": ("Pulse\nt,rf\n0,1\n", "'t', 'rf'", "Time or Duration"),
    "no rows": (HEADER, "empty"),
    "total": (each_line(PLAIN, lambda i, x: f"{['Name', 'a', 'b', 'Total'][i]},{x}"), "'Total'"),
    "code page": (("# in \N{MICRO SIGN}T\n" + PLAIN).encode("cp1252"), "UTF-8", "line 1", "0xB5"),
    "UTF-16": (PLAIN.encode("utf-16"), "UTF-8"),
    "UTF-16 with no mark": (PLAIN.encode("utf-16-le"), "UTF-8"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_doubts_are_named(opened, play, doubt):
    assert_one_error(play(opened(DOUBTS[doubt][0])), *DOUBTS[doubt][1:])


def test_an_unknown_column_passes_beside_a_complete_waveform(opened, play):
    rows = np.column_stack([ROWS, np.zeros((3, 3)), [20, 21, 23]])
    complete = text_of([*NAMES, "B1y", "Gx", "Gy", "Heat"], rows)
    assert_same(play(opened(complete)), play(tidy()), 0)


def test_a_chosen_separator_is_believed(opened, play):
    colons = opened(text_of(separator=":"), FieldDelimiterCharacters=":")
    assert_same(play(colons), play(tidy()), 0)
    assert_one_error(play(opened(PLAIN, FieldDelimiterCharacters=";")), "'Duration'", "0.25,3.5")


def test_each_step_of_a_series_has_its_own_file(tmp_path, play):
    for step in range(2):
        (tmp_path / f"{step}.csv").write_text(text_of(rows=ROWS[step:], separator=";"))
    series = simple.CSVReader(FileName=[str(tmp_path / f"{step}.csv") for step in range(2)])
    for step in (1, 0, 1):
        assert_same(play(series, time=step), play(tidy(rows=ROWS[step:])), 0)


def test_a_file_is_read_again_when_its_reader_is(opened):
    reader = opened(PLAIN)
    spins = source(Data({"ProtonDensity": np.ones((1, 1, 1))}))
    stage = simple.SondeBlochSimulation(Input=spins, Waveform=reader)
    assert run(stage, 1)["Time"] == [2.25]
    Path(reader.FileName[0]).write_text("Duration,ADC\n7,1\n")
    stage.T2 = 50
    assert run(stage, 1)["Time"] == [2.25]
    simple.ReloadFiles(reader)
    assert run(stage, 1)["Time"] == [7]


def test_tables_from_other_filters(opened, play):
    for form in ("pandas", "empty rows", "own units", "SI", "row of units", "Row ID"):
        text = FORMS[form].replace("\n \n", "\n")
        assert_same(play(passed_on(opened(text))), play(tidy()), 1e-9)
    assert_same(play(tidy(rows=np.insert(ROWS, 1, np.nan, 0))), play(tidy()), 0)
    assert_one_error(play(passed_on(opened(SEMICOLONS))), "FieldDelimiterCharacters")


# ---- The units of a waveform ----

SINC = 5.87 * np.sinc(np.linspace(-2, 2, 100))
SEQUENCE = np.vstack(
    [
        np.column_stack([np.full(100, 0.02), SINC, np.full(100, 10), np.zeros(100)]),
        [[1, 0, -10, 0], [30, 0, 0, 0]],
        np.tile([0.01, 0, 8, 1], (64, 1)),
    ]
)


@pytest.mark.parametrize(
    "scales",
    [(1e-3, 1e-6, 1e-3), (1e-3, 1, 1), (1e3, 1, 1), (1, 1e-6, 1), (1, 1, 1e-3)]
    + [(1, GAMMA, 1), (1, 1, 1e3 * GAMMA), (1e-3, GAMMA, 1e3 * GAMMA)],
    ids=str,
)
def test_other_units_are_refused_unless_stated(play, scales):
    rows = SEQUENCE * [*scales, 1]
    assert_one_error(play(tidy(rows=rows)), "WaveformUnits")
    spins = {"SignalModel": "Spins"}  # the graph has no layers for the slices of 400 T/m
    assert not play(tidy(rows=rows), WaveformUnits="Native", **spins).errors
    assert not play(tidy(["Duration (ms)", "B1x (uT)", "Gz (mT/m)", "ADC"], rows), **spins).errors


def test_hertz_are_seen_beside_a_pulse_off_resonance(play):
    rows = np.array([[0.6, 250, 0, 0], [0.6, -250, 0, 0], [5, 0, 0, 0], [1, 250, 0, 0]])
    assert_one_error(play(tidy(rows=rows)), "WaveformUnits", "250 microtesla")


def test_every_stage_takes_si(play, tmp_path):
    native, si = tidy(rows=SEQUENCE), tidy(rows=SEQUENCE * [1e-3, 1e-6, 1e-3, 1])
    assert_same(play(si, WaveformUnits="SI"), play(native), 1e-9)
    target = simple.SondeSliceTarget(Points=21, Length=20)
    assert_one_error(run(simple.SondePulseDesign(Input=target, Waveform=si)), "WaveformUnits")
    for name in ("pulse.seq", "pulse.pta"):
        saved = []
        for waveform, units in ((native, "Auto"), (si, "SI")):
            settings = {"SlewRate": 1e4} if name == "pulse.seq" else {}
            simple.SaveData(str(tmp_path / name), waveform, WaveformUnits=units, **settings)
            saved.append(run(simple.OpenDataFile(str(tmp_path / name))))
        assert_same(*saved)


UNUSUAL = {
    "a hundredth of a degree": [[1, 6.5e-4, 0, 0]],
    "a short pulse of a tenth": [[0.01, 0.65, 0, 0], [5, 0, 1, 1]],
    "no RF": [[0.004, 0, 20, 1]] * 64,
    "a minute's delay": [[1, 5.87, 0, 0], [6e4, 0, 0, 1]],
    "microscopy": [[0.002, 2935, 0, 0], *[[0.001, 0, 15000, 1]] * 32],
    "zero echo time": [[0.001, 130, 30, 0], *[[0.002, 0, 30, 1]] * 64],
    "saturation transfer": [[3000, 6, 0, 0]],
    "spin labelling": [[2000, 3.5, 2.5, 0]],
    "spin lock": [[50, 235, 0, 0]],
    "a shim": [[1, 5.87, 0.01, 0], [40, 0, 0.01, 1]],
    "a magnet's stray field": [[0.005, 1174, 2e4, 0], [900, 0, 2e4, 1]],
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_waveforms_pass(play, name):
    result = play(tidy(rows=np.array(UNUSUAL[name], float)))
    assert result["Valid"].all() and not result.warnings


def test_slow_nuclei_and_own_sources_are_believed(play):
    nitrogen = tidy(rows=SEQUENCE * [1, 30, 10, 1])
    assert play(nitrogen, Gamma=-4.316)["Valid"].all()
    faint = simple.SondeRFPulse(Shape="Hard", FlipAngle=1e-4, PulseDuration=1e-3)
    assert_close(play(faint)["Transverse"].mean(), np.radians(1e-4), 1e-3)


def test_receiver_phase_in_radians(play):
    def signal(name, phase):
        return play(tidy([*NAMES, name], np.column_stack([ROWS, [0, 0, phase]])), 1)

    assert_one_error(signal("ADCPhase", np.pi), "ADCPhase (rad)")
    assert_same(signal("ADCPhase (rad)", np.pi), signal("ADCPhase", 180), 1e-12)


# ---- k-space ----

K = np.mgrid[-6:6, -6:6].T.reshape(-1, 2) * 1.0
SIGNAL = np.exp(-2j * np.pi * K @ [[0.25, -1 / 6], [1 / 12, 1 / 3]]) * [1, 0.5j]
PARTS = np.column_stack([K, pairs(SIGNAL)])
K_NAMES = ["Kx", "Ky", *(f"Signal:{i}" for i in range(4))]


def image_of(table, **settings):
    return run(simple.SondeMRIReconstruction(Input=table, **settings))


def with_complex_cells(spell):
    rows = (f"{x},{y},{spell(a)},{spell(b)}\n" for (x, y), (a, b) in zip(K, SIGNAL.tolist()))
    return "kx,ky,Signal_1,Signal_2\n" + "".join(rows)


K_FORMS = {
    "savetxt": savetxt(PARTS, header=" ".join(K_NAMES), footer=",,,"),
    "complex savetxt": savetxt(np.column_stack([K, SIGNAL]), header="Kx Ky Signal0 Signal1"),
    "sides alone": text_of(["kx", "ky", "re0", "im0", "Real 1", "Imag 1"], PARTS),
    "Python": with_complex_cells(repr),
    "MATLAB": with_complex_cells(lambda z: f"{z.real:.9g} {z.imag:+.9g}i".replace(" +", " + ")),
    "spreadsheet view": text_of(
        ["Row ID", "Kx", "Ky", "Signal_Imaginary0", "Signal_Imaginary1"]
        + ["Signal_Magnitude", "Signal_Real0 (V)", "Signal_Real1 (V)"],
        np.column_stack([np.arange(144), K, SIGNAL.imag, abs(SIGNAL[:, 0]), SIGNAL.real]),
    ),
}


@pytest.mark.parametrize("form", K_FORMS)
def test_forms_of_k_space(opened, form):
    assert_same(image_of(opened(K_FORMS[form])), image_of(tidy(K_NAMES, PARTS)))


def test_empty_rows_of_k_space_behind_a_filter(opened):
    reader = opened(text_of(K_NAMES, PARTS) + ",,,,,\n" * 50)
    assert_same(image_of(passed_on(reader)), image_of(tidy(K_NAMES, PARTS)))


@pytest.mark.parametrize(("unit", "scale"), [("1/m", 5), ("rad/m", 10 * np.pi), ("mm^-1", 5e-3)])
def test_k_with_a_unit(opened, unit, scale):
    rows = PARTS * [scale, scale, 1, 1, 1, 1]
    result = image_of(opened(text_of([f"Kx ({unit})", f"Ky ({unit})", *K_NAMES[2:]], rows)))
    assert_close(result["Image"], image_of(tidy(K_NAMES, PARTS))["Image"], 1e-4)
    assert_close(result.spacing[:2], [200 / 12] * 2, 1e-9)
    assert_one_error(image_of(tidy(K_NAMES, rows)), "another unit", "TrajectoryUnit")


def test_k_beside_times_in_an_absurd_unit():
    def timed(scale):
        return tidy([*K_NAMES, "Time"], np.column_stack([K * scale, PARTS[:, 2:], np.arange(144)]))

    given = {"FieldOfView": [200, 200, 0]}
    assert image_of(timed(5), **given)["Magnitude"].shape == (1, 12, 12)
    assert_one_error(image_of(timed(10 * np.pi), **given), "6.283", "Kx (rad/m)")
    assert_one_error(image_of(timed(5e-3)), "Kx (1/mm)")
    assert image_of(timed(5e-3), TrajectoryUnit="PerMetre")["Magnitude"].shape == (1, 12, 12)


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("Ky", "Ky2", "'Ky2'"),
        ("Kx", "u", "'u'"),
        ("Kx", "Kx (1/mm)", "Ky"),
        ("Signal:1", "Signal:4", "'Signal:2'"),
        ("Signal:3", "Signal:3 (phase)", "'Signal:3 (phase)'"),
    ],
)
def test_doubtful_columns_of_k_space(opened, old, new, word):
    assert_one_error(image_of(opened(text_of(K_NAMES, PARTS).replace(old, new))), word)


def test_a_misnamed_signal(opened):
    assert_one_error(image_of(opened("Kx,Ky,Kz,Data\n0,0,0,1+2j\n")), "'Data'", "Signal")


# ---- Responses ----

RESPONSES = np.array([[5.0, 1e-26, 3e-25], [6.0, 2e-24, 1e-25], [7.0, 1e-25, 4e-27]])
IN_KELVIN = np.column_stack([10 ** RESPONSES[:, 0], RESPONSES[:, 1:]])


def observe(responses):
    plasma = {"Temperature": np.full((3, 3, 3), 2e6), "Density": np.full((3, 3, 3), 2e-15)}
    cube = source(Data(plasma, fields={"LengthScale": 1e8}))
    return run(simple.SondeEUVImage(Input=cube, Responses=responses))


@pytest.mark.parametrize(
    "text",
    [
        savetxt(RESPONSES, header="Responses against logT\nlog10(T/K) 171 304"),
        "Responses,,\n" + text_of(["Log T", "171 (DN cm^5 s^-1 pix^-1)", "304"], RESPONSES),
        text_of(["T [K]", "171", "304"], IN_KELVIN, ";").replace(".", ","),
        each_line(
            text_of(["logT", "171", "304"], RESPONSES),
            lambda i, x: f"{i or 'X'},{x},{'checked' if i else 'Status'}",
        ),
    ],
    ids=["savetxt", "title and unit", "kelvin", "index and words"],
)
def test_forms_of_responses(opened, text):
    expected = observe(tidy(["logT", "171", "304"], RESPONSES))
    assert expected["171"].min() > 0
    assert_same(observe(opened(text)), expected)


@pytest.mark.parametrize(
    ("header", "word"),
    [("logT,171,304", "logT"), ("T,171,304", "'T (K)'"), ("T/K,171 (ph/s),304", "'171 (ph/s)'")],
)
def test_doubtful_responses(opened, header, word):
    assert_one_error(observe(opened(text_of([header], IN_KELVIN))), word)


def test_a_response_may_undershoot_in_its_tail(opened):
    def with_tail(value):
        rows = np.vstack([RESPONSES, [8.0, value, 1e-28]])
        return observe(opened(text_of(["logT", "171", "304"], rows)))

    assert_same(with_tail(-7.5e-38), with_tail(0.0))
    assert_one_error(with_tail(-1e-25), "negative")


@pytest.mark.skipif(
    simple.servermanager.vtkSMProxyManager.GetVersionMajor() == 6,
    reason="this ParaView ends the process at a column without a name, also without Sonde",
)
def test_a_table_with_an_unnamed_index_is_saved_for_bart(opened, tmp_path):
    simple.SaveData(str(tmp_path / "k.cfl"), opened(",Kx,Ky,Signal\n0,0,0,1+2j\n1,1,0,3-1j\n"))
    assert np.fromfile(tmp_path / "k.cfl", "c8").tolist() == [1 + 2j, 3 - 1j]
