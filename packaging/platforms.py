"""The systems that Sonde has wheels for, and their compilers, which all run on x86-64 Linux."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Platform:
    name: str
    tag: str  # the wheel's
    system: str  # as CMake names it
    triplet: str
    compilers: tuple[str, ...]  # conda-forge's packages; without any, Zig from PyPI compiles
    link_flags: str = ""


# GCC, since the kernels are tuned with it, and since its OpenMP can live beside any other.
LINUX = Platform(
    "linux-x86_64",
    "manylinux_2_17_x86_64",
    "Linux",
    "x86_64-conda-linux-gnu",
    ("gcc_impl_linux-64=12", "gxx_impl_linux-64=12", "sysroot_linux-64=2.17", "patchelf"),
    "-static-libgcc -static-libstdc++ -Wl,--exclude-libs,ALL",
)
ARM = Platform(
    "linux-aarch64",
    "manylinux_2_17_aarch64",
    "Linux",
    "aarch64-conda-linux-gnu",
    ("gcc_impl_linux-aarch64=14", "sysroot_linux-aarch64=2.17", "patchelf"),
    "-static-libgcc",
)
WINDOWS = Platform(
    "windows", "win_amd64", "Windows", "x86_64-w64-mingw32", ("gcc_impl_win-64=14",), "-static"
)
MACOS = Platform("macos", "macosx_11_0_arm64", "Darwin", "aarch64-apple-darwin", ())
PLATFORMS = {platform.name: platform for platform in (LINUX, ARM, WINDOWS, MACOS)}

# Zig knows macOS's C library alone. This tells its linker where the system keeps iconv.
ICONV_STUB = """--- !tapi-tbd
tbd-version: 4
targets: [arm64-macos]
install-name: /usr/lib/libiconv.2.dylib
exports:
  - targets: [arm64-macos]
    symbols: [_iconv, _iconv_open, _iconv_close]
...
"""


def run(*command: object, **environment: str) -> None:
    if subprocess.call(list(map(str, command)), env={**os.environ, **environment}):
        sys.exit(f"sonde: {Path(str(command[0])).name} failed.")


def conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def create_environment(folder: Path, *packages: str, subdir: str = "linux-64") -> None:
    """Of conda-forge's packages. It is kept while they stay the same."""
    record = folder / "packages.txt"
    if record.exists() and record.read_text().split() == list(packages):
        return
    shutil.rmtree(folder, ignore_errors=True)
    channels = ("--override-channels", "--channel", "conda-forge")
    command = (conda(), "create", "--yes", "--quiet", "--prefix", folder, *channels, *packages)
    run(*command, CONDA_SUBDIR=subdir, CONDA_OVERRIDE_GLIBC="2.28")
    record.write_text(" ".join(packages))


def _wrap_zig(folder: Path, triplet: str) -> None:
    run(sys.executable, "-m", "pip", "install", "--quiet", "ziglang==0.16.0")
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    (folder / "libiconv.tbd").write_text(ICONV_STUB)
    compiler = f"cc -target aarch64-macos.11.0 -fno-sanitize=undefined -L{shlex.quote(str(folder))}"
    for name, tool in {"gcc": compiler, "ar": "ar", "ranlib": "ranlib"}.items():
        script = folder / "bin" / f"{triplet}-{name}"
        zig = '$(dirname "$0")/zig'
        script.write_text(f'#!/bin/sh\nexec "{zig}" {tool} "$@"\n')
        script.chmod(0o755)
    (folder / "bin/zig").unlink(missing_ok=True)
    (folder / "bin/zig").symlink_to(next(Path(sys.prefix).glob("lib/*/site-packages/ziglang/zig")))


def install_compiler(platform: Platform, folder: Path) -> str:
    """Gives what its programs' paths start with."""
    if platform.compilers:
        create_environment(folder, *platform.compilers)
        # Conda's additions to GCC's defaults would write this folder into each library's path.
        for specs in folder.glob("lib/gcc/*/*/specs"):
            specs.unlink()
    else:
        _wrap_zig(folder, platform.triplet)
    return f"{folder}/bin/{platform.triplet}-"


def _library_of(tools: str, name: str) -> str:
    return subprocess.check_output([f"{tools}gcc", f"-print-file-name={name}"], text=True).strip()


def _renamed_openmp(tools: str) -> str:
    """Under its usual name, it would take the place of the host's libgomp, or the reverse."""
    programs = Path(tools).parent
    library = programs.with_name("libgomp-sonde.so")
    if not library.exists():
        run(f"{tools}strip", "-o", library, _library_of(tools, "libgomp.so"))
        run(programs / "patchelf", "--set-soname", library.name, library)
    return str(library)


def cmake_settings(platform: Platform, tools: str) -> dict[str, str]:
    settings = {
        "CMAKE_C_COMPILER": f"{tools}gcc",
        "CMAKE_SHARED_LINKER_FLAGS": platform.link_flags,
        "CMAKE_MODULE_LINKER_FLAGS": platform.link_flags,
        "CMAKE_INSTALL_RPATH_USE_LINK_PATH": "OFF",
    }
    if platform is not LINUX:
        settings["CMAKE_SYSTEM_NAME"] = platform.system
        settings["CMAKE_SYSTEM_PROCESSOR"] = platform.triplet.partition("-")[0]
    if platform is MACOS:
        # Any change after linking would break the library's signature.
        untouched = {"CMAKE_INSTALL_NAME_TOOL": "true", "CMAKE_STRIP": "true"}
        return {**settings, **untouched, "CMAKE_SHARED_LINKER_FLAGS": "-s"}
    if platform is WINDOWS:
        names = ("gomp", "pthread")
        return settings | {f"OpenMP_{n}_LIBRARY": _library_of(tools, f"lib{n}.a") for n in names}
    own_openmp = _renamed_openmp(tools)
    return {**settings, "OpenMP_gomp_LIBRARY": own_openmp, "SONDE_SHIPPED_LIBRARIES": own_openmp}


def copy_licences(compiler: Path, folder: Path) -> None:
    """Of MinGW's run-time libraries, which go into the DLL."""
    for record in compiler.glob("conda-meta/mingw-w64-ucrt-*-git-*.json"):
        package = json.loads(record.read_text())
        if not (folder / package["name"]).exists():
            licences = Path(package["extracted_package_dir"], "info/licenses")
            shutil.copytree(licences, folder / package["name"])
