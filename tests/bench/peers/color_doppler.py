"""Times PyMUST from the disk's RF to its velocity, and mach's beamformer where there is a GPU.

PyMUST does what its own example does, with no clutter filter and no B-mode image. Only mach's
kernel is timed: its data are demodulated and on the GPU before, as in its own benchmark.
"""

import importlib.util
import json
import sys
import time
from pathlib import Path

import numpy as np

rf = np.load(Path(sys.argv[1]) / "color_doppler_rf.npy").T.astype(float)  # time, element, pulse
x, z = np.meshgrid(np.linspace(-12.5e-3, 12.5e-3, 251), np.linspace(10e-3, 35e-3, 251))
FREQUENCY, SAMPLING, START, SPEED, PITCH = 5e6, 20e6 / 3, 9.95e-6, 1480.0, 0.298e-3


def report(workload: str, peer: str, items: int, seconds: float) -> None:
    print(json.dumps({"workload": workload, "peer": peer, "items": items, "seconds": seconds}))


def time_pymust() -> float:
    import pymust

    probe = pymust.utils.Param()
    probe.fc, probe.fs, probe.c, probe.t0 = FREQUENCY, SAMPLING, SPEED, np.array([START])
    probe.pitch, probe.width, probe.Nelements = PITCH, 0.262e-3, 128
    probe.bandwidth, probe.PRF, probe.fnumber = 15, 1e4, 1.0
    probe.TXdelay = np.zeros((1, 128))
    start = time.process_time()
    iq = pymust.rf2iq(rf, probe)
    matrix = pymust.dasmtx(1j * np.array(iq.shape[:2]), x, z, probe)
    images = matrix @ iq.reshape(-1, iq.shape[2], order="F")
    pymust.iq2doppler(images.reshape((*x.shape, -1), order="F"), probe, 5)
    return time.process_time() - start


def time_mach() -> float:
    import cupy
    from mach.kernel import nb_beamform

    mixer = np.exp(-2j * np.pi * FREQUENCY * (START + np.arange(len(rf)) / SAMPLING))
    iq = cupy.asarray((rf * mixer[:, None, None]).transpose(1, 0, 2), np.complex64, order="C")
    elements = np.outer(PITCH * (np.arange(128) - 63.5), [1, 0, 0])
    pixels = np.stack([x.T.ravel(), 0 * x.ravel(), z.T.ravel()], axis=-1)
    geometry = [cupy.asarray(a, np.float32) for a in (elements, pixels, pixels[:, 2] / SPEED)]
    images = cupy.zeros((x.size, rf.shape[2]), np.complex64)
    settings = {"f_number": 1.0, "rx_start_s": START, "sampling_freq_hz": SAMPLING}
    settings |= {"sound_speed_m_s": SPEED, "modulation_freq_hz": FREQUENCY, "tukey_alpha": 0.0}
    times = []
    for _ in range(200):
        before, after = cupy.cuda.Event(), cupy.cuda.Event()
        before.record()
        nb_beamform(iq, *geometry, images, **settings)
        after.record()
        after.synchronize()
        times.append(1e-3 * cupy.cuda.get_elapsed_time(before, after))
    return float(np.median(times))


if importlib.util.find_spec("pymust"):
    report("The disk from RF to colour", "PyMUST", x.size, min(time_pymust() for _ in range(2)))
if importlib.util.find_spec("mach") and importlib.util.find_spec("cupy"):
    report("Its beamforming alone", "mach, on the GPU", x.size * rf[0].size, time_mach())
