"""Times OpenCV's DIS flow at full resolution, on one thread, on the benchmark's frames."""

import json
import statistics
import sys
import time
from pathlib import Path

import cv2
import numpy as np


def main():
    frames = np.load(Path(sys.argv[1]) / "tracking_frames.npy")
    first, second = np.round((frames - frames.min()) / np.ptp(frames) * 255).astype(np.uint8)
    cv2.setNumThreads(1)
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        flow.calc(first, second, None)
        seconds.append(time.perf_counter() - start)
    result = {
        "workload": "Tracking, Refined",
        "peer": f"OpenCV {cv2.__version__} DIS at full resolution",
        "seconds": statistics.median(seconds[1:]),
        "items": first.size,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
