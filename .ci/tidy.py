"""Runs clang-tidy on each of the project's C and C++ files once: tidy.py BUILD_DIR"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def write_database(build: Path, folder: Path) -> list[str]:
    """A driver is compiled for each instruction set and precision; one of them is enough."""
    chosen: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        is_ours = build not in path.parents
        if not is_ours or path.suffix not in (".c", ".cxx"):
            continue
        if entry["file"] not in chosen or "f32_avx2" in entry["command"]:
            chosen[entry["file"]] = entry
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(chosen.values())))
    return sorted(chosen, key=lambda file: not file.endswith(".cxx"))  # the slow ones first


def passes(database: Path, file: str) -> bool:
    # The path-by-path analysis spends minutes in VTK's templates and in the tests' unrolled loops,
    # so it is for the library's C alone.
    is_cxx, is_test = file.endswith(".cxx"), Path.cwd() / "tests" in Path(file).parents
    checks = ["--checks=-clang-analyzer-*"] * (is_cxx or is_test) + [
        "--extra-arg=-std=c++17"
    ] * is_cxx
    command = [
        "clang-tidy",
        "--quiet",
        "--config-file=.clang-tidy",
        "-p",
        str(database),
        *checks,
        file,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    files = write_database(build, build / "tidy")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda file: passes(build / "tidy", file), files))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
