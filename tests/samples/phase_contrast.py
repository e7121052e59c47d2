"""A spoiled gradient echo that encodes velocity, as a waveform's columns."""

import numpy as np

GAMMA = 42.577478
COLUMNS = ("Duration", "B1x", "B1y", "Gx", "Gy", "Gz", "ADC", "ADCPhase")


def lobe(moment, duration):
    """A row that winds this many turns/m along x, y and z."""
    return [duration, 0, 0, *np.divide(moment, GAMMA * duration), 0, 0]


def gradient_echo(size, pixel, encoding=(0, 0, 0), flip=15, dummies=8, repetition=10.0):
    """A slice of 5 mm at z = 0. `encoding` is the turns that 1 m/s along each axis adds."""
    time = (np.arange(100) + 0.5) / 100 - 0.5
    shape = np.sinc(4 * time) * np.cos(np.pi * time) ** 2
    shape *= flip / 360 / (GAMMA * 1e-5 * shape.sum())
    step, across, rows = 1e3 / (size * pixel), 4 / 5e-3, []
    for shot in range(dummies + size):
        line, phase = max(shot - dummies, 0) - size // 2, 58.5 * shot * (shot + 1) % 360
        first, rf = len(rows), shape * np.exp(1j * np.radians(phase))
        rows += [[0.01, b1.real, b1.imag, 0, 0, across / GAMMA, 0, 0] for b1 in rf]
        rows += [lobe((0, 0, -across / 2), 0.3)]
        rows += [lobe(sign * 2e3 * np.array(encoding), 0.5) for sign in (1, -1)]
        rows += [lobe((-(size // 2 + 1) * step, line * step, 0), 0.3)]
        rows += [[*lobe((step, 0, 0), 0.02)[:6], shot >= dummies, phase]] * size
        rows += [lobe((size * step, -line * step, across), 1.0)]
        rows += [lobe((0, 0, 0), repetition - sum(row[0] for row in rows[first:]))]
    return dict(zip(COLUMNS, np.array(rows, float).T))


def picture(signal, size):
    """[y, x], with pixel size // 2 at the origin."""
    k_space = (np.asarray(signal)[:, :2] @ [1, 1j]).reshape(size, size)
    return np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(k_space)))
