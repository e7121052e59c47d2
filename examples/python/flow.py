"""Scans the flow through a narrowed vessel with phase contrast, and compares it with the truth."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from _common import Array, Panel, image, open_file, options, save_picture, show, update, values
from paraview import simple

GAMMA = 42.577478  # MHz/T
SIZE, PIXEL, THICKNESS = 48, 1.5, 3.0  # mm
VENC = 1.2  # m/s: the speed at which the two scans differ by half a turn


def vessel(x: Array, y: Array, z: Array) -> Array:
    """Parabolic flow along x in m/s, through a tube that bends and loses half of its area."""
    bump = np.exp(-((x / 14) ** 2))
    radius, widening = 12 - 3.6 * bump, 7.2 * x / 14**2 * bump
    y, rise = y - 6 * np.sin(x / 20), 0.3 * np.cos(x / 20)
    along = 0.45 * (12 / radius) ** 2 * np.maximum(1 - (y**2 + z**2) / radius**2, 0)
    return np.stack(
        [along, along * (rise + y * widening / radius), along * z * widening / radius], -1
    )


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


def main() -> None:
    out = options(__doc__).parse_args().out
    print("Phase contrast")
    across = (np.arange(SIZE) - SIZE // 2) * PIXEL
    z, y, x = np.meshgrid(np.arange(-3, 4, PIXEL), across, across, indexing="ij")
    velocity = vessel(x, y, z)
    blood = velocity[..., 0] > 0
    maps = {"T1": np.where(blood, 1600.0, 900.0), "T2": np.where(blood, 200.0, 50.0)}
    corner = (across[0], across[0], z.min())
    phantom = image({"Velocity": velocity, **maps}, (PIXEL,) * 3, corner)

    pictures = []
    with tempfile.TemporaryDirectory() as folder:
        for sign in (1, -1):
            write_scan(path := Path(folder) / f"scan{sign}.csv", sign)
            scan = simple.SondeBlochSimulation(Input=phantom, Waveform=open_file(path))
            picture = simple.SondeMRIReconstruction(Input=simple.OutputPort(scan, 1))
            update(picture)
            phases = np.radians(values(picture, "Phase"))
            pictures.append(values(picture, "Magnitude") * np.exp(1j * phases))

    truth = velocity[2:3, :, :, 0]
    measured = VENC / np.pi * np.angle(pictures[0] * pictures[1].conj())
    error = np.sqrt(np.mean((measured - truth)[truth > 0] ** 2)) / truth.max()
    print(f"  error of the velocity in the vessel: {error:.1%} of its peak, as a root mean square")
    arrays = {"Truth": truth, "Magnitude": np.abs(pictures[0]), "Measured": measured}
    result = image(arrays, (PIXEL,) * 3, corner)
    panels = [
        Panel(result, "Truth", "The flow, to the right", "m/s", limits=(0, 1)),
        Panel(result, "Magnitude", "Fresh blood is bright", "magnitude", "Grayscale", (0, 0.35)),
        Panel(result, "Measured", "Phase contrast", "m/s", limits=(0, 1)),
    ]
    save_picture(out / "flow.png", [[show(panel) for panel in panels]], (340, 390))


if __name__ == "__main__":
    main()
