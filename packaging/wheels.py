"""Builds the wheels, and the plugin's zip of each. ./sonde package runs it."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from platforms import (
    LINUX,
    PLATFORMS,
    ROOT,
    Platform,
    cmake_settings,
    copy_licences,
    install_compiler,
    run,
)


class Builder:
    def __init__(self, work: Path, platform: Platform, defines: list[str]) -> None:
        self.work, self.platform, self.folder = work, platform, work / platform.name
        self.tools = install_compiler(platform, self.folder / "compiler")
        self.settings = cmake_settings(platform, self.tools)
        self.settings.update(define.partition("=")[::2] for define in defines)

    def build_archives(self) -> Path:
        script, prefix = ROOT / "packaging/dependencies.sh", self.folder / "archives"
        programs = {"CC": f"{self.tools}gcc", "AR": f"{self.tools}ar"}
        run(script, self.work / "sources", prefix, self.platform.triplet, **programs)
        copy_licences(self.folder / "compiler", prefix / "licences")
        return prefix

    def build_wheel(self, out: Path, project: Path = ROOT, **settings: str) -> Path:
        settings = {"SONDE_ARCHIVES": str(self.build_archives()), **settings, **self.settings}
        options = [f"-Ccmake.define.{name}={value}" for name, value in settings.items()]
        options += [f"-Cbuild-dir={self.folder / 'build'}", "-Cbuild.tool-args=--quiet"]
        with tempfile.TemporaryDirectory() as made:
            pip = (sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation")
            run(
                *pip,
                "--quiet",
                "-w",
                made,
                *options,
                project,
                _PYTHON_HOST_PLATFORM=self.platform.tag,
            )
            wheel = next(Path(made).iterdir())
            return Path(shutil.move(wheel, out / wheel.name))

    def compile(self, headers: Path) -> None:
        """Every source file, lightly optimised. Nothing is linked, so Linux's archives serve."""
        build = self.folder / "objects"
        settings = {"SONDE_ARCHIVES": str(headers), "SONDE_CUDA": "OFF", **self.settings}
        settings.update(SONDE_BUILD_TESTS="OFF", CMAKE_C_FLAGS_RELEASE="-Og")
        options = [f"-D{name}={value}" for name, value in settings.items()]
        run(
            "cmake", "-S", ROOT / "kernels", "-B", build, "-GNinja", "--log-level=WARNING", *options
        )
        commands = json.loads((build / "compile_commands.json").read_text())
        objects = [Path(command["output"]) for command in commands]
        run(
            "ninja",
            "--quiet",
            "-k0",
            "-C",
            build,
            *((build / o).relative_to(build) for o in objects),
        )


def write_zip(wheel: Path, platform: Platform) -> Path:
    """The package in one folder, for a ParaView without pip."""
    version = wheel.name.split("-")[1]
    path = wheel.with_name(f"sonde-{version}-paraview-plugin-{platform.name}.zip")
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(path, "w") as target:
        for entry in source.infolist():
            contents = source.read(entry)
            if entry.filename.endswith("/LICENSE"):
                entry.filename = "sonde/LICENSE"
            if entry.filename.startswith("sonde/"):
                target.writestr(entry, contents)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for compilers and builds, which is kept")
    parser.add_argument("out", type=Path)
    parser.add_argument("kinds", nargs="+", choices=[*PLATFORMS, "cuda"])
    parser.add_argument("--compile-only", action="store_true", help="make no wheels")
    parser.add_argument("-D", action="append", default=[], dest="defines", help="for CMake")
    arguments = parser.parse_args()
    work, out = arguments.work.resolve(), arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    linux = Builder(work, LINUX, arguments.defines)
    if arguments.compile_only:
        for kind in arguments.kinds:
            Builder(work, PLATFORMS[kind], arguments.defines).compile(linux.build_archives())
        return
    # It is always built: the others cannot run here to describe their stages.
    wheel = linux.build_wheel(out)
    print(wheel, write_zip(wheel, LINUX), sep="\n", flush=True)
    for kind in arguments.kinds:
        if kind == "cuda":
            host = f"{linux.tools}g++"
            compilers = {"CMAKE_CXX_COMPILER": host, "CMAKE_CUDA_HOST_COMPILER": host}
            # Were CMake to look for nvcc itself, it would forget the host's compiler.
            compilers["CMAKE_CUDA_COMPILER"] = shutil.which("nvcc") or sys.exit("sonde: no nvcc.")
            print(linux.build_wheel(out, ROOT / "packaging/cuda", **compilers), flush=True)
        elif kind != LINUX.name:
            describer = str(linux.folder / "build/lib/libsonde.so")
            builder = Builder(work, PLATFORMS[kind], arguments.defines)
            wheel = builder.build_wheel(out, SONDE_DESCRIBING_LIBRARY=describer)
            print(wheel, write_zip(wheel, PLATFORMS[kind]), sep="\n", flush=True)


if __name__ == "__main__":
    main()
