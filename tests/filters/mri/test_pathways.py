"""The trajectory of waveforms that mark no uses, against that which each was built to have."""

import numpy as np
import pytest
from harness import Data, Table, run, source
from paraview import simple
from samples.sequences import pulseq

GAMMA = 42.577478
LINES = np.arange(-4, 4) * 25.0
ALONG_Z = np.array([0, 0, 1])


class Sequence:
    """Hard pulses, lobes of given moments in 1/m, and the k that its samples are meant to have."""

    def __init__(self):
        self.rows, self.k, self.frequencies = [], [], {}

    def pulse(self, degrees):
        self.rows.append([0.2, degrees / (0.072 * GAMMA), 0, 0, 0, 0])
        return self

    def lobe(self, x=0.0, y=0.0, z=0.0, ms=1.0):
        self.rows.append([ms, 0, *(np.array([x, y, z]) / (GAMMA * ms)), 0])
        return self

    def read(self, y=0.0, z=0.0, step=25.0, start=-100.0, sampled=True):
        self.rows += [[0.25, 0, step / (GAMMA * 0.25), 0, 0, sampled]] * 8
        self.k += [[start + step * n, y, z] for n in range(1, 9)] * sampled
        return self

    def play(self, turn=None):
        rows, turn = np.array(self.rows, float), np.eye(3) if turn is None else turn
        rows[:, 2:5] = rows[:, 2:5] @ turn
        names = ["Duration", "B1x", "Gx", "Gy", "Gz", "ADC"]
        hertz = np.array([self.frequencies.get(row, 0.0) for row in range(len(rows))])
        waveform = source(Table(dict(zip(names, rows.T.copy()), RFFrequency=hertz)))
        spin = source(Data({"T1": np.zeros((1, 1, 1))}))
        table = run(simple.SondeBlochSimulation(Input=spin, Waveform=waveform), 1)
        found = np.array([table["Kx"], table["Ky"], table["Kz"]]).T
        np.testing.assert_allclose(found, np.array(self.k) @ turn, atol=1e-6)
        return table


def echo_train(s, flips, lines, crusher=(100, 0), unread=0):
    x, z = crusher
    s.pulse(90).lobe(100 + x, 0, z, ms=1.9)
    for n, flip in enumerate(flips):
        y = lines[n % len(lines)]
        s.pulse(flip).lobe(x, y, z).read(y, sampled=n >= unread).lobe(x, -y, z)
    return s.lobe(z=900, ms=300)


def tse(flips, before=lambda s: s, **train):
    s = Sequence()
    for shot in range(2):
        echo_train(before(s), flips, LINES[shot::2], **train)
    return s


def gradient_echoes(flip, after, rewinds=True, s=None, dummies=0):
    s = s or Sequence()
    for n, y in enumerate([0] * dummies + list(LINES)):
        s.pulse(flip).lobe(-100, y).read(y, sampled=n >= dummies)
        s.lobe(after[0], -y * rewinds, after[1])
    return s


def spin_echo_epi(flip, diffusion=0.0):
    s = Sequence()
    for direction in np.vstack([np.zeros(3), np.eye(3)]):
        lobe = diffusion * direction + 400 * ALONG_Z
        s.pulse(110).lobe(z=2000).pulse(90).lobe(*lobe, ms=20).pulse(flip).lobe(*lobe, ms=10)
        s.lobe(-100, -125)
        for n, y in enumerate(LINES):
            s.lobe(y=25, ms=0.1).read(y, step=25 * (-1) ** n, start=-100 * (-1) ** n)
        s.lobe(ms=100)
    return s


def encoded_before_refocusing(flip):
    s = Sequence()
    for y in LINES:
        s.pulse(90).lobe(100, -y, ms=5).pulse(flip).lobe(ms=4).read(y).lobe(ms=200)
    return s


def press(flip):
    s = Sequence()
    for _ in range(2):
        s.pulse(85).lobe(x=3000, ms=20).pulse(90).lobe(900, 0, 0, ms=5).pulse(flip)
        s.lobe(900, 700, 0, ms=15).pulse(flip).lobe(0, 700, 0, ms=10).read(step=0, start=0)
        s.lobe(ms=500)
    return s


def steam(flip, readouts):
    s = Sequence()
    for lines in LINES.reshape(-1, readouts):
        s.pulse(90).lobe(x=500, ms=3).pulse(90).lobe(z=2000, ms=50)
        for y in lines:
            s.pulse(flip).lobe(400, y, ms=2).read(y).lobe(300, -y)
        s.lobe(ms=500)
    return s


def reversed_fisp():
    s = Sequence().pulse(40).lobe(z=600, ms=4)
    for y in LINES:
        s.pulse(40).lobe(-100, y, 600).read(y).lobe(-100, -y)
    return s


def spokes(flip):
    s = Sequence()
    for angle in 2.4 * np.arange(30):
        way = np.array([np.cos(angle), np.sin(angle), 0])
        s.pulse(flip).rows += [[0.25, 0, *(12.5 * way / (GAMMA * 0.25)), 1]] * 8
        s.k += [12.5 * n * way for n in range(1, 9)]
        s.lobe(*(50 * way))
    return s


def bloch_siegert():
    """A pulse 4 kHz off resonance, after the phase encoding."""
    s = Sequence()
    for y in LINES:
        s.pulse(30).lobe(y=y).pulse(700)
        s.frequencies[len(s.rows) - 1] = 4000
        s.rows[-1][:2] = 8, s.rows[-1][1] / 40
        s.lobe(-100).read(y).lobe(200, -y, ms=30)
    return s


def edited_press():
    """The water passes two narrow inversions, whose crushers cancel only then."""
    s = Sequence().pulse(90).lobe(x=900, ms=5).pulse(180).lobe(900, 700, ms=8).pulse(180)
    s.lobe(0, 700, 800, ms=8).pulse(180).lobe(500, 1400, 800, ms=5).pulse(180)
    return s.lobe(-500, ms=6).read(step=0, start=0)


def inverted(s):
    return s.pulse(180).lobe(z=1500, ms=40)


def t2_prepared():
    s = Sequence().pulse(90).lobe(ms=10).pulse(180).lobe(ms=20).pulse(180).lobe(ms=10)
    return s.pulse(-90).lobe(z=1500)


SEQUENCES = {
    "TSE at 120": lambda: tse([120] * 4),
    "TSE at 15": lambda: tse([15] * 4),
    "TSE crushed along z": lambda: tse([40] * 4, crusher=(0, 400)),
    "variable flips": lambda: tse([60, 35, 20, 22, 28, 36, 47, 60]),
    "unread echoes": lambda: tse([30] * 24, unread=20),
    "HASTE": lambda: echo_train(Sequence(), [70] * 300, LINES),
    "FLAIR": lambda: tse([180] * 4, before=inverted),
    "spin-echo EPI": lambda: spin_echo_epi(100),
    "diffusion": lambda: spin_echo_epi(120, diffusion=3e4),
    "uncrushed spin echo": lambda: encoded_before_refocusing(120),
    "PRESS": lambda: press(110),
    "edited PRESS": edited_press,
    "Bloch-Siegert": bloch_siegert,
    "STEAM": lambda: steam(90, 1),
    "turbo STEAM": lambda: steam(15, 8),
    "reversed FISP": reversed_fisp,
    "spoiled at 150": lambda: gradient_echoes(150, (200, 0), dummies=5),
    "spoiled along z": lambda: gradient_echoes(90, (-100, 500), dummies=80),
    "not spoiled or rewound": lambda: gradient_echoes(90, (0, 0), rewinds=False),
    "balanced": lambda: gradient_echoes(140, (-100, 0), dummies=5),
    "spokes from the centre": lambda: spokes(90),
    "MPRAGE": lambda: gradient_echoes(2, (200, 0), s=inverted(Sequence())),
    "T2 preparation": lambda: gradient_echoes(10, (200, 0), s=t2_prepared()),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_samples_get_the_k_of_their_pathway(name):
    SEQUENCES[name]().play()


@pytest.mark.parametrize("name", ["TSE crushed along z", "not spoiled or rewound", "diffusion"])
def test_oblique_sequences(name):
    SEQUENCES[name]().play(np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0])


def test_a_train_is_one_shot_and_a_balanced_scan_is_many():
    s = Sequence()
    for _ in range(2):
        echo_train(s, [60] * 4, [0, 0, 25, 25])
    assert list(s.play()["Repetition"][::8]) == [0] * 4 + [1] * 4
    s = Sequence().pulse(35).lobe(ms=1.9)
    for _ in range(4):
        s.pulse(70).lobe(-100).read().lobe(-100)
    assert list(s.play()["Repetition"][::8]) == [0, 1, 2, 3]


def test_the_reader_marks_what_it_finds_and_dummy_shots_too(tmp_path):
    """An inversion with the refocusing pulse's shape, an excitation and two echoes."""
    shot = ["20 2 0 0 0 0 0", "5000 0 0 0 3 0 0", "20 1 0 0 0 0 0", "140 0 1 0 0 0 0"]
    shot += ["20 2 0 0 0 0 0", "300 0 2 0 0 {} 0"] * 2 + ["9000 0 0 0 3 0 0"]
    text = pulseq(
        minor=4,
        BLOCKS=[block.format(adc) for adc in (0, 1) for block in shot],
        RF=["1250 1 2 3 0 0 0", "1400 1 2 3 0 0 0"],
        TRAP=["2e5 100 1200 100 0", "2e5 400 2200 400 0", "1e6 100 1000 100 0"],
        ADC=["10 100000 1000 0 0"],
        shapes=[[1, 1], [0, 0], [0, 200]],
    )
    (tmp_path / "old.seq").write_text(text)
    table = run(simple.SondePulseqReader(FileName=str(tmp_path / "old.seq")))
    assert list(table["RFUse"][table["B1x"] != 0]) == [0, 1, 2, 2] * 2
