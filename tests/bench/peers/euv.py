"""Times yt's off_axis_projection on the cube that bench_euv saved in the given folder."""

import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np


def main() -> None:
    try:
        yt = importlib.import_module("yt")
    except ImportError:
        print("yt is not installed, so it is skipped.", file=sys.stderr)
        return
    yt.set_log_level("error")
    emissivity = np.load(Path(sys.argv[1]) / "euv_density.npy").astype(np.float64) ** 2
    cube = yt.load_uniform_grid({"emissivity": emissivity}, emissivity.shape)
    pixels = 2 * len(emissivity)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        yt.off_axis_projection(
            cube,
            [0.5] * 3,
            [0.5, 0.3, 0.8124],
            1.0,
            pixels,
            ("stream", "emissivity"),
            num_threads=1,
        )
        times.append(time.perf_counter() - start)
    timing = {"seconds": sorted(times)[1], "items": pixels**2, "note": "emissivity given"}
    print(json.dumps({"workload": "EUV, one channel", "peer": "yt off_axis_projection", **timing}))


if __name__ == "__main__":
    main()
