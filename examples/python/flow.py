"""Computes the flow through a narrowed vessel, and scans it by MRI and by colour Doppler."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from _channel_flow import solve
from _common import (
    Array,
    Panel,
    Proxy,
    image,
    open_file,
    options,
    save_picture,
    show,
    update,
    values,
)
from paraview import simple

GAMMA = 42.577478  # MHz/T
SIZE, PIXEL, THICKNESS = 48, 1.0, 3.0  # of the MR image; in mm
VENC = 1.0  # m/s: the speed at which the two scans differ by half a turn
CELL, INFLOW = 0.5, 0.35  # of the solver, in mm; and the peak that enters, in m/s
CORNER = (-24.0, -16.0, 0.0)
RED_BLUE = "Cool to Warm"


def vessel() -> Array:
    """The velocity [z, y, x, component] behind a plaque that closes half of 13 mm."""
    y, x = np.mgrid[-16:16:CELL, -24:24:CELL]
    is_wall = (y > 6.2) | (y < -6.7 + 6.5 * np.exp(-(((x + 8) / 4) ** 2)))
    velocity = np.zeros((1, *x.shape, 3))
    rows = np.abs(y[:, 0]) < 7.6
    velocity[0, rows, :, :2] = INFLOW * solve(is_wall[rows], 4000)
    return velocity


def write_scan(path: Path, sign: int) -> None:
    """A spoiled gradient echo of 20 degrees, with a bipolar gradient along x."""

    def lobe(ms: float, x: float = 0, y: float = 0, z: float = 0) -> list[float]:
        return [ms, 0, 0, *(np.array([x, y, z]) / (GAMMA * ms)), 0, 0]

    time = (np.arange(50) + 0.5) / 50 - 0.5
    sinc = np.sinc(4 * time) * np.cos(np.pi * time) ** 2
    sinc *= 20 / 360 / (GAMMA * 2e-5 * sinc.sum())
    step, across, encoding = 1e3 / (SIZE * PIXEL), 4e3 / THICKNESS, sign * 1e3 / VENC
    rows: list[list[float]] = []
    for shot in range(-12, SIZE):
        k, phase = (max(shot, 0) - SIZE // 2) * step, 58.5 * shot * (shot + 1) % 360
        pulse = sinc * np.exp(1j * np.radians(phase))
        rows += [[0.02, b1.real, b1.imag, 0, 0, across / GAMMA, 0, 0] for b1 in pulse]
        rows += [lobe(0.5, encoding / 2, 0, -across / 2), lobe(0.5, -encoding / 2)]
        rows += [lobe(0.3, -(SIZE // 2 + 1) * step, k)]
        rows += [[*lobe(0.02, step)[:6], shot >= 0, phase]] * SIZE
        rows += [lobe(1.0, SIZE * step, -k, across), lobe(3.74)]
    header = "Duration,B1x,B1y,Gx,Gy,Gz,ADC,ADCPhase"
    np.savetxt(path, rows, delimiter=",", header=header, comments="")


def phase_contrast(velocity: Array) -> Proxy:
    """The measured and the true velocity along x, over the solver's rows."""
    blood = velocity.any(-1)
    maps = {"T1": np.where(blood, 1600.0, 900.0), "T2": np.where(blood, 200.0, 50.0)}
    phantom = image({"Velocity": velocity, **maps}, (CELL, CELL, THICKNESS), CORNER)
    pictures = []
    with tempfile.TemporaryDirectory() as folder:
        for sign in (1, -1):
            write_scan(path := Path(folder) / f"scan{sign}.csv", sign)
            scan = simple.SondeBlochSimulation(Input=phantom, Waveform=open_file(path))
            picture = simple.SondeMRIReconstruction(Input=simple.OutputPort(scan, 1))
            update(picture)
            phases = np.radians(values(picture, "Phase"))
            pictures.append((values(picture, "Magnitude") * np.exp(1j * phases))[:, 8:-8])
    measured = VENC / np.pi * np.angle(pictures[0] * pictures[1].conj())
    arrays = {"Velocity": measured, "TrueVelocity": velocity[:, ::2, ::2, 0]}
    return image(arrays, (PIXEL,) * 3, CORNER)


def color_doppler(velocity: Array) -> Proxy:
    """A linear array above the vessel, whose plane waves lean 20 degrees upstream."""
    array = simple.SondeTransducer(
        Elements=[192, 1], Frequency=3.5, Cycles=3, LineSources=1, Wavefront="Plane"
    )
    probe = simple.Transform(Input=array)
    probe.Transform.Rotate, probe.Transform.Translate = [90, 0, -20], [5, 24, 0]
    flow = image({"Velocity": velocity}, (CELL,) * 3, CORNER)
    echoes = simple.SondePulseEcho(Input=flow, Transducer=probe, Ensemble=16, Clutter=1, Noise=1)
    images = simple.SondeBeamformer(Input=echoes, Transducer=probe, VectorFlow=1, DynamicRange=50)
    doppler = simple.SondeColorDoppler(Input=images)
    update(doppler)
    return doppler


def report(name: str, measured: Array, truth: Array) -> None:
    both = np.isfinite(measured + truth) & (truth != 0)
    error = np.sqrt(np.mean((measured - truth)[both] ** 2)) / np.abs(truth[both]).max()
    print(f"  RMS error in the vessel, by {name}: {error:.1%} of the peak")


def main() -> None:
    out = options(__doc__).parse_args().out
    print("One flow by MRI and by ultrasound")
    velocity = vessel()
    mri, doppler = phase_contrast(velocity), color_doppler(velocity)
    for name, result in (("phase contrast", mri), ("colour Doppler", doppler)):
        report(name, values(result, "Velocity"), values(result, "TrueVelocity"))
    report("vector flow", values(doppler, "VectorVelocity"), values(doppler, "TrueFlow"))

    canvas = image({"Blank": np.zeros((1, 249, 377))}, (PIXEL / 8,) * 3, CORNER)
    seen = simple.ResampleWithDataset(SourceDataArrays=doppler, DestinationMesh=canvas)
    along, towards = (-0.7, 0.7), (-0.3, 0.3)
    rows = [
        [
            Panel(mri, "TrueVelocity", "The flow, to the right", "m/s", RED_BLUE, along),
            Panel(mri, "Velocity", "Phase-contrast MRI", "m/s", RED_BLUE, along),
            Panel(seen, "VectorVelocity", "Ultrasound vector flow", "m/s", RED_BLUE, along, 0),
        ],
        [
            Panel(seen, "TrueVelocity", "The flow, towards the probe", "m/s", RED_BLUE, towards),
            Panel(seen, "Velocity", "Colour Doppler", "m/s", RED_BLUE, towards),
            Panel(seen, "RGB", "The same over the B-mode image"),
        ],
    ]
    save_picture(out / "flow.png", [[show(panel) for panel in row] for row in rows], (400, 340))


if __name__ == "__main__":
    main()
