"""SondePulseqReader on public files and on small ones with known answers, and their simulation."""

import numpy as np
import pytest
from harness import Data, assert_close, assert_one_error, data_file, run, source
from paraview import simple
from samples.sequences import pulseq, sinc, two_slices

GAMMA = 42.577478
BLOCK_PULSE = {"RF": ["500 1 2 3 500 0 0 0 0 0 r"], "shapes": [[1, 1], [0, 0], [0, 1000]]}


@pytest.fixture
def read(tmp_path):
    def reader(text, **properties):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.seq"
        path.write_bytes(text.encode())
        return simple.SondePulseqReader(FileName=str(path), **properties)

    return reader


def public(name):
    return simple.OpenDataFile(str(data_file(f"bloch/{name}.seq")))


def play(waveform, z=(0.0,), **properties):
    """Simulates spins at these evenly spaced z, in mm."""
    step = z[1] - z[0] if len(z) > 1 else 1
    spins = Data({"T1": np.zeros((len(z), 1, 1))}, origin=(0, 0, z[0]), spacing=(1, 1, step))
    return simple.SondeBlochSimulation(
        Input=source(spins), Waveform=waveform, Precision="Double", **properties
    )


def transverse(stage):
    return run(stage)["Magnetization"][:, 0, 0, :2] @ [1, 1j]


@pytest.mark.parametrize(
    ("name", "version", "counts", "seconds", "samples", "first_sample", "flips"),
    [
        ("epi/epi_100x100", "1.2.1", (204, 1, 100), 1.0, 10000, 0.016395, {90}),
        ("seq/epi_se_v15", "1.5.0", (136, 2, 64), 0.08315, 4096, 0.0396825, {90, 180}),
        ("seq/epi_v13", "1.3.1", (390, 3, 192), 0.15405, 12288, 0.004206, {90}),
        ("seq/epi_v14", "1.4.1", (390, 3, 192), 0.15405, 12288, 0.004206, {90}),
        ("seq/epi_v15", "1.5.1", (390, 3, 192), 0.15405, 12288, 0.004206, {90}),
        ("seq/fid_v13", "1.3.1", (8, 2, 2), 2.04694, 512, 0.02025625, {90}),
        ("seq/fid_v14", "1.4.1", (32, 16, 16), 80.32, 32768, 0.02005125, {90}),
        ("seq/fid_v15", "1.5.1", (32, 16, 16), 80.32, 65536, 0.0200825, {90}),
        ("seq/gre_v14", "1.4.1", (1280, 256, 256), 3.072, 65536, 0.00500625, {10}),
        ("seq/gre_v15", "1.5.1", (640, 128, 128), 1.536, 16384, 0.0050125, {10}),
        ("seq/mprage_v142", "1.4.2", (390, 99, 96), 0.56922, 3072, 0.014445, {90, 180}),
        ("seq/rf_time_shaped_v15", "1.5.1", (3, 3, 0), 0.00054, 0, None, {3}),
        ("seq/rotation_ext_v15", "1.5.1", (5, 0, 5), 0.002, 40, 0.0001125, set()),
        ("seq/spiral_v14", "1.4.1", (4, 2, 1), 0.06138, 28000, 0.0201907, {90, 110}),
        ("seq/spiral_v15", "1.5.1", (16, 8, 4), 0.18676, 52000, 0.0242198, {90, 110}),
        ("seq/unknown_ext_v15", "1.5.0", (6, 0, 0), 0, 0, None, set()),
    ],
)
def test_public_files(name, version, counts, seconds, samples, first_sample, flips):
    table = run(public(name))
    assert table.fields["PulseqVersion"] == version
    assert tuple(table.fields[key][0] for key in ("Blocks", "RFEvents", "ADCEvents")) == counts
    assert table["Duration"].sum() == pytest.approx(1000 * seconds, rel=1e-12)
    sampled = (table["Time"] + table["Duration"])[table["ADC"] == 1]
    assert len(sampled) == samples
    assert not samples or sampled[0] == pytest.approx(1000 * first_sample, rel=1e-9)
    assert ["UNKNOWN1, UNKNOWN2" in text for text in table.warnings] == [True] * ("unknown" in name)

    # Each pulse's area, without the steady turning that its frequency offset adds.
    b1, found = table["B1x"] + 1j * table["B1y"], set()
    playing = (b1 != 0) | (table["RFUse"] != 0)
    for rows in np.flatnonzero(np.diff(playing, prepend=False, append=False)).reshape(-1, 2):
        pulse, duration = b1[slice(*rows)], table["Duration"][slice(*rows)]
        turning = np.angle(np.vdot(pulse[:-1], pulse[1:])) * np.arange(len(pulse))
        total = abs((pulse * np.exp(-1j * turning)) @ duration)
        back_to_back = 3 if "time_shaped" in name else 1
        found.add(round(0.36 * GAMMA * total / back_to_back))
    assert found == flips


@pytest.mark.parametrize("phantom", ["column1d", "spheres"])
def test_epi_gives_the_signal_of_other_simulators(phantom):
    spins = simple.OpenDataFile(str(data_file(f"bloch/epi/{phantom}.vti")))
    others = np.loadtxt(data_file(f"bloch/epi/{phantom}_signal.csv"), delimiter=",", skiprows=1)
    table = run(simple.SondeBlochSimulation(Input=spins, Waveform=public("epi/epi_100x100")), 1)
    signal = table["Signal"] / np.count_nonzero(run(spins)["ProtonDensity"])
    assert_close(table["Time"], others[:, 0], 1e-12)
    assert_close(signal, others[:, 1:3], 1.5e-2, "JEMRIS")
    assert_close(signal, others[:, 3:5], 1e-3, "KomaMRI")
    assert np.array_equal(table["Readout"], np.arange(10000) // 100)
    assert np.isnan(table.fields["SlicePositions"]).all()


def test_k_after_a_refocusing_pulse():
    table = run(play(public("seq/epi_se_v15")), 1)
    assert_close(table["Ky"][::64], (np.arange(64) - 32) / 0.256, 1e-4)
    assert_close(table["Kx"][:64], (np.arange(64) - 31) / 0.256, 1e-4)  # as pypulseq has it
    assert np.abs(table["Kz"]).max() < 0.01
    assert not table["Slice"].any() and not table["Repetition"].any()
    assert_close(table.fields["FieldOfView"], [0.256, 0.256, 0.003], 1e-12)


@pytest.mark.parametrize("version", [13, 14, 15])
def test_slices_of_public_files(version):
    table = run(play(public(f"seq/epi_v{version}")), 1)
    assert np.array_equal(table["Slice"], np.arange(12288) // 4096)
    assert_close(table.fields["SlicePositions"], [-0.003, 0, 0.003], 1e-5)
    assert_close(table.fields["SliceThickness"], [0.003] * 3, 0.01)
    assert_close(table.fields["SliceNormal"], [0, 0, 1] * 3, 1e-12)


def test_labels_follow_position_and_count_repetitions(read):
    table = run(play(read(two_slices()), z=(20.0,)), 1)
    assert np.array_equal(table["Readout"], np.arange(80) // 10)
    assert list(table["Slice"][::20]) == [1, 0, 1, 0]
    assert list(table["Repetition"][::20]) == [0, 0, 1, 1]
    assert_close(table.fields["SlicePositions"], [-0.02, 0.02], 1e-9)
    assert np.hypot(*table["Signal"][0]) == pytest.approx(0.5, rel=0.02)


def test_the_files_own_labels_come_first(read):
    text = pulseq(
        BLOCKS=[f"1 0 0 0 0 1 {extension}" for extension in (1, 2, 3)],
        ADC=["1 10000 0 0 0 0 0 0"],
        EXTENSIONS=["1 1 0", "2 1 0", "2 2 1"],
        labelset_1=["2 SLC"],
        labelinc_2=["1 REP", "3 SLC"],
    )
    table = run(play(read(text)), 1)
    assert (list(table["Slice"]), list(table["Repetition"])) == ([2, 2, 5], [0, 1, 1])


def test_rotations():
    table = run(public("seq/rotation_ext_v15"))
    sampled = table["ADC"] == 1
    gradient = 1000 * GAMMA * (table["Gx"] + 1j * table["Gy"])[sampled][::8]
    assert_close(gradient, 1000 * np.exp(1j * np.radians([0, 45, 90, 45, 0])), 1e-5)


def test_a_long_delay_is_one_row():
    assert run(public("epi/epi_100x100"))["Duration"][-1] == pytest.approx(816.01)


def test_k_starts_at_the_centre_that_the_file_gives(read):
    text = pulseq(
        BLOCKS=["110 1 1 0 0 0 0", "1 0 0 0 0 1 0"],
        RF=["100 1 2 3 900 0 0 0 0 0 e"],
        TRAP=["1e5 0 1000 0 0"],
        ADC=["1 10000 0 0 0 0 0 0"],
        shapes=BLOCK_PULSE["shapes"],
    )
    assert_close(run(play(read(text)), 1)["Kx"], [10.0], 1e-9)


@pytest.mark.parametrize(("b0", "fat"), [(1.5, -3.45 * 1.5 * GAMMA), (7, -3.45 * 7 * GAMMA)])
def test_offsets_in_ppm_meet_the_spins_at_that_frequency(read, b0, fat):
    text = pulseq(
        BLOCKS=["100 1 0 0 0 0 0", "100 0 0 0 0 1 0"],
        RF=["250 1 2 3 500 0 -3.45 0 0 0 s"],
        ADC=["10 100000 0 -3.45 0 0 0 0"],
        shapes=BLOCK_PULSE["shapes"],
    )
    signal = run(play(read(text, B0=b0), OffResonance=fat), 1)["Signal"] @ [1, 1j]
    assert_close(signal, np.full(10, signal[0] / abs(signal[0])), 1e-6)


# ---- Public bug reports of other programs ----


def test_block_raster_of_the_file_is_used(read):
    """pypulseq 156."""
    text = pulseq(
        minor=4,
        definitions="BlockDurationRaster 5e-06",
        BLOCKS=["300 0 1 0 0 0 0"] * 2,
        TRAP=["1000 500 500 500 0"],
    )
    assert run(read(text))["Duration"].sum() == pytest.approx(3.0)


def test_a_revision_with_a_suffix(read):
    """pypulseq 69."""
    text = pulseq(minor=3, revision="1post1", BLOCKS=["1 0 0 0 0 0 0"], DELAYS=["250"])
    table = run(read(text))
    assert (table.fields["PulseqVersion"], list(table["Duration"])) == ("1.3.1", [0.25])


def test_a_block_pulse_of_two_points(read):
    """pypulseq 228."""
    table = run(read(pulseq(BLOCKS=["100 1 0 0 0 0 0"], **BLOCK_PULSE)))
    assert_close(np.array([table["Duration"], GAMMA * table["B1x"]]), [[1], [500]], 1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_phases_keep_their_sign(read, sign):
    """KomaMRI 315."""
    text = pulseq(
        BLOCKS=["100 1 0 0 0 0 0", "1 0 0 0 0 1 0"],
        RF=["250 1 2 3 500 0 0 0 0 0.5 e"],
        ADC=["2 5000 0 0 0 0 0.25 4"],
        shapes=[[1, 1], [0.1, 0.1], [0, 1000], [0, 0.5]],
    )
    table = run(read(text) if sign < 0 else read(text, ConjugatePhases=0))
    assert np.arctan2(table["B1y"][0], table["B1x"][0]) == pytest.approx(sign * (0.5 + 0.2 * np.pi))
    assert_close(table["ADCPhase"][table["ADC"] == 1], sign * np.degrees([0.25, 0.75]), 1e-12)


def test_a_rising_phase_is_a_positive_frequency_offset(read):
    """500 Hz for 1 ms: as an offset, as a ramp in the shape, and as two halves that join up."""
    ones, zeros, ramp = [1] * 1000, [0] * 1000, 5e-4 * (np.arange(1000) + 0.5)
    whole = {"BLOCKS": ["100 1 0 0 0 0 0"]}
    texts = [
        pulseq(**whole, RF=["100 1 2 0 500 0 0 0 500 0 e"], shapes=[ones, zeros]),
        pulseq(**whole, RF=["100 1 2 0 500 0 0 0 0 0 e"], shapes=[ones, ramp.tolist()]),
        pulseq(
            BLOCKS=["50 1 0 0 0 0 0", "50 2 0 0 0 0 0"],
            RF=[f"100 1 2 0 250 0 0 0 500 {phase} e" for phase in (0, np.pi / 2)],
            shapes=[ones[:500], zeros[:500]],
        ),
    ]
    for text in texts:
        table = run(read(text))
        assert_close(table["RFFrequency"], np.full(len(table["Time"]), 500), 1e-9)
        b1 = GAMMA * (table["B1x"] + 1j * table["B1y"])
        assert_close(b1, 100 * np.exp(-1j * np.pi * table["Time"]), 1e-6)


@pytest.mark.parametrize("minor", [4, 5])
def test_gradients_run_across_blocks(read, minor):
    """KomaMRI 320."""
    ends = ["0 1e5 ", "1e5 1e5 ", "1e5 0 "] if minor == 5 else [""] * 3
    text = pulseq(
        minor=minor,
        BLOCKS=[f"10 0 {gradient} 0 0 0 0" for gradient in (1, 2, 3)],
        GRADIENTS=[f"1e5 {end}{shapes} 0" for end, shapes in zip(ends, ("1 2", "3 0", "4 2"))],
        shapes=[[0, 1], [0, 10], [1] * 10, [1, 0]],
    )
    table = run(read(text))
    ramp = (np.arange(10) + 0.5) / 10
    assert_close(GAMMA * table["Gx"], 100 * np.r_[ramp, 1, ramp[::-1]], 1e-12)


def test_phase_does_not_depend_on_how_blocks_are_cut(read):
    """KomaMRI 784: the gradient changes at the end of an RF block."""
    pulse = {"RF": ["2500 1 2 3 50 0 0 0 0 0 e"], "shapes": [[1, 1], [0, 0], [0, 100]]}
    pulse["shapes"] += [[0, 1], [0, 1], [1, 1, 0], [0, 50, 60]]
    pulse["GRADIENTS"] = {2: "1e5 0 1e5 4 5 100", 3: "1e5 1e5 0 6 7 0"}
    for blocks in (["71 1 0 0 1 0 0"], ["11 1 0 0 2 0 0", "60 0 0 0 3 0 0"]):
        reader = read(pulseq(BLOCKS=blocks, TRAP=["1e5 10 500 100 100"], **pulse))
        expected = 1j * np.exp(-2j * np.pi * 1e5 * 555e-6 * 0.03)
        assert_close(transverse(play(reader, z=(30.0,))), [expected], 1e-9)


def slice_selection(read, hertz=0.0, ramp=0.0):
    peak, magnitude, phase = sinc(1000, 90)
    text = pulseq(
        BLOCKS=["102 1 0 0 1 0 0", "102 0 0 0 2 0 0"],
        RF=[f"{peak} 1 2 0 500 10 0 0 {hertz} {-2 * np.pi * hertz * 500e-6} e"],
        TRAP=["8e5 10 1000 10 0", "-4e5 10 1000 10 0"],
        shapes=[magnitude, phase + ramp * 1e-6 * (np.arange(1000) - 499.5)],
    )
    return read(text)


@pytest.mark.parametrize("position", [50, 0.01])
def test_a_moved_slice_equals_the_central_one(read, position):
    """KomaMRI 557 and 657: by a frequency offset, and by a ramp in the samples' phase."""
    z = np.linspace(-6, 6, 25)
    central = transverse(play(slice_selection(read), z))
    for way in ("hertz", "ramp"):
        moved = slice_selection(read, **{way: 800 * position})
        assert_close(transverse(play(moved, z + position)), central, 5e-3, way)


# ---- Untidy and bad files ----


def test_line_ends_tabs_letter_case_and_a_byte_order_mark(read):
    text = two_slices()
    untidy = "\ufeff" + text.replace(" ", " \t").replace("\n", " # note\r\n")
    for saved in (untidy, text.lower(), text.upper()):
        assert_close(run(read(saved))["B1y"], run(read(text))["B1y"], 0)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("minor 5", "minor 6", ["[VERSION]", "1.6"]),
        ("[VERSION]", "a title", ["line 1,", "[VERSION]"]),
        ("FOV 0.2 0.1 0.01", "RequiredExtensions ROTATIONS WARP", ["line 7,", "WARP"]),
        ("FOV 0.2 0.1 0.01", "GradientRasterTime 0", ["line 7,", "GradientRasterTime"]),
        ("2 12 0 0 0 2 0 0", "2 12 0 0 0 9 0 0", ["line 11, in [BLOCKS]", "entry 9 in [TRAP]"]),
        ("2 12 0 0 0 2 0 0", "2 11 0 0 0 2 0 0", ["line 11, in [BLOCKS]", "110 us"]),
        ("2 12 0 0 0 2 0 0", "2 -12 0 0 0 2 0 0", ["line 11, in [BLOCKS]", "'-12'"]),
        ("2 12 0 0 0 2 0 0", "2 12 0 0 0 2", ["line 11, in [BLOCKS]", "6 values"]),
        ("2 12 0 0 0 2 0 0", "2 12 0 0 0 2 0 1", ["line 11,", "[EXTENSIONS]"]),
        ("2 -2e6", "1 -2e6", ["[TRAP]", "twice"]),
        ("4e6", "nan", ["[TRAP]", "'nan'"]),
        ("1 2 0 50", "1 2 1 50", ["[RF]", "backwards"]),
        ("num_samples 100", "num_samples 1000000000000", ["[SHAPES]", "shape 1"]),
        ("[ADC]", "[AD]", ["[AD]"]),
        ("[ADC]", "extension RF_SHIMS 1\n1 2 1 0 1\n[ADC]", ["RF_SHIMS", "3 values"]),
        ("[ADC]", "extension RF_SHIMS 1\n1 1 1 0\n2 2 1 0 1 0\n[ADC]", ["RF_SHIMS", "same number"]),
        ("[ADC]", "extension DELAYS 1\n1 0 0 0 TE\n[ADC]", ["DELAYS", "factor"]),
    ],
)
def test_malformed_files(read, old, new, words):
    assert old in two_slices()
    assert_one_error(run(read(two_slices().replace(old, new, 1))), *words)


def test_cut_files(read):
    text = two_slices()
    for length in range(0, len(text) - 20, 97):
        assert_one_error(run(read(text[:length])), "line ", ", in ")


def test_an_absent_file(tmp_path):
    assert_one_error(run(simple.SondePulseqReader(FileName=str(tmp_path / "a.seq"))), "a.seq")
