"""Puts an optimised six-slice pulse into a FLASH, and images its slices, as Bödenler's thesis did.

The readout runs along the slices' normal, so the image shows where the pulse excites a cylinder.
"""

from __future__ import annotations

import numpy as np
from _common import (
    Array,
    Panel,
    Proxy,
    chart,
    image,
    options,
    save_data,
    save_picture,
    show,
    table,
    update,
    upright,
    values,
)
from paraview import simple

GAMMA, RASTER = 42.577478, 0.01  # MHz/T, ms
FLIP, TE, TR = 25.0, 5.0, 1000.0  # degrees, ms
WIDTH, SAMPLES, LINES = 0.3, 384, 32  # the field of view in m, and the matrix along z and x
T1, T2, RADIUS = 300.0, 100.0, 80.0  # ms and mm, of the cylinder
SLICES = {"Slices": 6, "SliceThickness": 5, "SliceSeparation": 25, "FlipAngle": FLIP}
RAMP, PULSE, ENCODING = 20, 256, 138  # rows


def trapezoid(area: float, plateau: int) -> Array:
    """In mT/m, for an area in 1/m."""
    rise = (np.arange(RAMP) + 0.5) / RAMP
    shape: Array = np.concatenate([rise, np.ones(plateau), rise[::-1]])
    return shape * (area / (GAMMA * RASTER * (plateau + RAMP)))


def repetition(line: int) -> dict[str, Array]:
    """A sinc for a slice of 5 mm, encoding, the readout and a spoiler. The last row is a pause."""
    echo = RAMP + PULSE // 2 + round(TE / RASTER)
    reading = echo - SAMPLES // 2 - 1  # the row of the first sample
    rewinding = reading + SAMPLES + RAMP
    rows = rewinding + ENCODING + 2 * RAMP + 1

    def at(row: int, shape: Array) -> Array:
        return np.pad(shape, (row, rows - row - len(shape)))

    time = (np.arange(PULSE) + 0.5) / PULSE - 0.5
    sinc = np.sinc(4 * time) * (0.54 + 0.46 * np.cos(2 * np.pi * time))
    phase = 117.0 * line * (line + 1) / 2 % 360  # RF spoiling
    b1 = at(RAMP, sinc * FLIP / (0.36 * GAMMA * RASTER * sinc.sum()))
    selection = trapezoid(4 / 0.005 * (PULSE + RAMP) / PULSE, PULSE)
    gz = at(0, selection) + at(reading - RAMP, trapezoid((SAMPLES + RAMP) / WIDTH, SAMPLES))
    to_echo = GAMMA * RASTER * gz[RAMP + PULSE // 2 : echo].sum()
    gz += at(len(selection), trapezoid(-to_echo, ENCODING - 2 * RAMP))
    gz += at(rewinding, trapezoid(4 / 0.005, ENCODING))
    kx = (line - LINES // 2) / WIDTH
    gx = at(len(selection), trapezoid(kx, ENCODING - 2 * RAMP))
    gx += at(rewinding, trapezoid(-kx, ENCODING))
    adc = at(reading, np.ones(SAMPLES))
    return {
        "Duration": np.r_[np.full(rows - 1, RASTER), TR - RASTER * (rows - 1)],
        "B1x": b1 * np.cos(np.radians(phase)),
        "B1y": b1 * np.sin(np.radians(phase)),
        "Gx": gx,
        "Gz": gz,
        "ADC": adc,
        "ADCPhase": phase * adc,
    }


def flash() -> Proxy:
    shots = [repetition(line) for line in range(LINES)]
    return table({name: np.concatenate([shot[name] for shot in shots]) for name in shots[0]})


def cylinder() -> Proxy:
    """Along z. Its voxels are as thick as a slice: the simulation finds the profile within them."""
    steps = (1000 * WIDTH / LINES, 40.0, 5.0)
    x, y, z = (np.arange(-n, n + 1) * step for n, step in zip((10, 2, 16), steps))
    inside = 0.5 - 0.5 * np.tanh((np.hypot(x, y[:, None]) - RADIUS) / 8)
    density = np.broadcast_to(inside, (len(z), *inside.shape))
    return image({"ProtonDensity": density}, steps, (x[0], y[0], z[0]))


def first_repetition(sequence: Proxy, title: str) -> Proxy:
    series = {"B1x": "B1x (µT)", "Gz": "Gz (mT/m)", "Gx": "Gx (mT/m)"}
    time = values(sequence, "Duration").cumsum()
    early = {name: values(sequence, name)[time < 20] for name in series}
    view = chart(table({"Time": time[time < 20], **early}), title, "Time", "time (ms)", series)
    view.LegendLocation = "BottomRight"
    view.LeftAxisUseCustomRange, view.LeftAxisRangeMinimum, view.LeftAxisRangeMaximum = 1, -25, 25
    return view


def report(name: str, sequence: Proxy, pulse: Proxy, phantom: Proxy) -> list[Proxy]:
    """Scans the phantom, compares the image with the pulse's own profile, and gives the views."""
    signal = simple.SondeBlochSimulation(Input=phantom, Waveform=sequence, T1=T1, T2=T2)
    picture = simple.SondeMRIReconstruction(
        Input=simple.OutputPort(signal, 1),
        Dimensions=[LINES, 1, SAMPLES],
        FieldOfView=[1000 * WIDTH] * 3,
    )
    update(picture)
    z = 1000 * WIDTH * (np.arange(SAMPLES) / SAMPLES - 0.5)
    line = image({"Unit": np.ones((SAMPLES, 1, 1))}, (1, 1, z[1] - z[0]), (0, 0, z[0]))
    alone = simple.SondeBlochSimulation(Input=line, Waveform=pulse)
    update(alone)
    # The image is the mean along y. So long a TR leaves no saturation to speak of.
    density = values(phantom, "ProtonDensity")
    filling = density[len(density) // 2, :, density.shape[2] // 2].mean()
    expected = values(alone, "Transverse").ravel()
    found = values(picture, "Magnitude")[:, 0, LINES // 2] / (filling * np.exp(-TE / T2))
    inner = abs(z) < 80
    error = np.linalg.norm((found - expected)[inner]) / np.linalg.norm(expected[inner])
    print(f"  {name}: error {error:.1%} in L2 against the profile of the pulse alone")

    profiles = table({"z": z[inner], "Image": found[inner], "Pulse": expected[inner]})
    series = {"Image": "in the image", "Pulse": "pulse alone"}
    profile = chart(profiles, "Through the middle", "z", "z (mm)", series)
    profile.LeftAxisUseCustomRange, profile.LeftAxisRangeMaximum = 1, 0.6
    panel = Panel(
        upright(picture), "Magnitude", "The x-z image", "magnitude", "Grayscale", (0, 0.35)
    )
    return [first_repetition(sequence, name), show(panel), profile]


def main() -> None:
    out = options(__doc__).parse_args().out
    print("A FLASH with a designed pulse")
    target = simple.SondeSliceTarget(Length=400, Points=1601, **SLICES)
    guess = simple.SondeRFPulse(PulseDuration=PULSE * RASTER, TimeBandwidth=6, **SLICES)
    designed = simple.SondePulseDesign(Input=target, Waveform=guess, Iterations=3)
    plain = flash()
    replaced = simple.SondePulseReplacement(Input=plain, Pulse=designed)
    update(replaced)

    phantom, sinc = cylinder(), simple.SondeRFPulse(FlipAngle=FLIP)
    views = [
        report("FLASH with its sinc", plain, sinc, phantom),
        report("With the optimised pulse", replaced, designed, phantom),
    ]
    save_picture(out / "flash.png", views, size=(430, 380))
    save_data(out / "flash.seq", replaced, DeadTime=0.1)


if __name__ == "__main__":
    main()
