"""Times sigpy's exact spinor solver on the benchmark's pulse."""

import json
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
from sigpy.mri.rf.sim import abrm_nd

duration, b1, gradient = np.load(Path(sys.argv[1]) / "bloch_waveform.npy")
radians = 2e-3 * np.pi * 42.577478 * duration  # for each microtesla
z = np.linspace(-500, 500, 5001)[:, None]  # few enough to stay in the cache, sigpy's best case
seconds = timeit.repeat(
    lambda: abrm_nd(radians * b1, z, (radians * gradient)[:, None]), number=1, repeat=5
)
result = {"workload": "Bloch, 696 steps", "peer": "sigpy abrm_nd", "items": z.size * b1.size}
print(json.dumps({**result, "seconds": statistics.median(seconds)}))
