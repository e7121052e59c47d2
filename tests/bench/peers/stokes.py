"""Times pyMilne with 5 starts on the inputs that bench_stokes saved in the given folder.

pyMilne is no package: build it elsewhere and put its folder on PYTHONPATH.
"""

import contextlib
import importlib
import json
import sys
import time
from pathlib import Path
from types import ModuleType

import numpy as np

FIRST_GUESS = (1000.0, 1.0, 1.0, 0.01, 0.03, 20.0, 0.1, 0.25, 0.7)
# Workload, saved input, lines, noise of Stokes I.
WORKLOADS = (
    ("Inversion, Hinode-like", "stokes_hinode", [6301, 6302], 1e-3),
    ("Inversion, real sunspot", "stokes_sunspot", [6301, 6302], 5e-3),
    ("Inversion, HMI-like", "stokes_hmi", [6173], 1e-3),
)


def time_peer(peer: ModuleType, saved: Path, lines: list[int], noise: float) -> dict[str, object]:
    wavelengths = np.load(saved.with_name(f"{saved.stem}_wavelengths.npy"))
    spectra = np.ascontiguousarray(np.load(saved).transpose(1, 2, 0)[None], dtype=np.float64)
    sigma = np.full(spectra.shape[2:], 1e-3)
    sigma[0] = noise
    solver = peer.MilneEddington([[wavelengths, None]], lines, nthreads=1, precision="float64")
    guess = solver.repeat_model(np.array(FIRST_GUESS), *spectra.shape[:2])
    start = time.perf_counter()
    chi_squared = solver.invert(guess, spectra, sigma, nRandom=5, nIter=30, chi2_thres=1.0)[2]
    seconds = time.perf_counter() - start
    note = f"{np.mean(chi_squared > 2):.1%} with chi2 > 2" if "sunspot" not in saved.name else ""
    return {"peer": "pyMilne, 5 starts", "seconds": seconds, "items": guess.shape[1], "note": note}


def main() -> None:
    try:
        peer = importlib.import_module("MilneEddington")
    except ImportError:
        print("pyMilne is not on PYTHONPATH, so it is skipped.", file=sys.stderr)
        return
    for workload, name, lines, noise in WORKLOADS:
        saved = Path(sys.argv[1]) / f"{name}.npy"
        if saved.exists():
            with contextlib.redirect_stdout(sys.stderr):  # the peer prints its progress
                timing = time_peer(peer, saved, lines, noise)
            print(json.dumps({"workload": workload, **timing}))


if __name__ == "__main__":
    main()
