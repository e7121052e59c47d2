"""Times a wheel's kernels against the native build's, in turns: wheel.py BUILD WHEEL [ARGS]

The benchmark programs take the wheel's library by preloading, and get ARGS, such as --threads 1.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

TURNS = 3


def fastest_times(command: list[str], preloaded: str) -> dict[str, float]:
    printed = subprocess.check_output(command, env={**os.environ, "LD_PRELOAD": preloaded})
    rows = map(json.loads, printed.splitlines())
    return {row["workload"]: row["fastest"] for row in rows if "peer" not in row}


def main(build: Path, wheel: Path, arguments: list[str]) -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        for program in sorted(build.glob("bin/bench_*")):
            libraries = ("", f"{folder}/sonde/libsonde.so") * TURNS
            runs = [fastest_times([str(program), *arguments], library) for library in libraries]
            for name in runs[0]:
                native, wheels = (min(run[name] for run in runs[i::2]) for i in (0, 1))
                ratios.append(wheels / native)
                print(f"{ratios[-1]:.3f}  {name}", flush=True)
    print(f"{statistics.geometric_mean(ratios):.3f}  the geometric mean of wheel over native time")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
