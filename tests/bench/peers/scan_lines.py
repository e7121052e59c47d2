"""Times SciPy's Hilbert transform and OpenCV's cubic remap, on one thread, for a convex scan."""

import json
import statistics
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import hilbert

SPACING, RADIUS, HALF_ANGLE = 0.0385, 50.0, np.radians(33)


def b_mode(rf):
    envelope = np.abs(hilbert(rf))
    decibels = np.maximum(20 * np.log10(envelope / envelope.max()), -60).astype(np.float32)
    lines, samples = rf.shape
    depth, pixel = SPACING * samples, SPACING * np.ceil(samples / 800)
    width = (RADIUS + depth) * np.sin(HALF_ANGLE)
    x, z = np.meshgrid(
        np.arange(-width, width, pixel, np.float32),
        np.arange(RADIUS * np.cos(HALF_ANGLE), RADIUS + depth, pixel, np.float32),
    )
    sample = (np.hypot(x, z) - RADIUS) / SPACING
    line = (np.arctan2(x, z) / np.float32(2 * HALF_ANGLE) + 0.5) * (lines - 1)
    return cv2.remap(decibels, sample, line, cv2.INTER_CUBIC, borderValue=np.nan)


def main():
    cv2.setNumThreads(1)
    rf = np.load(Path(sys.argv[1]) / "scan_lines.npy")
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        b_mode(rf)
        seconds.append(time.perf_counter() - start)
    result = {
        "workload": "Scan conversion of RF",
        "peer": f"SciPy's hilbert and OpenCV {cv2.__version__} remap",
        "seconds": statistics.median(seconds[1:]),
        "items": 1,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
