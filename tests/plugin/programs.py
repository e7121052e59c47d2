"""The two plugins, and ParaView's programs with one of them or none."""

import os
import sys
from pathlib import Path

from harness.launch import BUILD

NATIVE = BUILD / "lib/sonde/Sonde/Sonde.so"
PACKAGE = BUILD / "python/sonde"
PYTHON_PLUGIN = PACKAGE / "plugin/Sonde.xml"
SONDE_MODULE = [Path(sys.base_prefix) / "bin/python3", "-B", "-m", "sonde"]


def loading(*plugins):
    """The variables with which ParaView loads these plugins at its start, and no others."""
    folders = [path.parent if path.suffix == ".xml" else path.parents[1] for path in plugins]
    return {"PV_PLUGIN_PATH": os.pathsep.join(map(str, folders)), "PYTHONPATH": ""}


def assert_quiet(printed):
    complaints = ("ERR|", "WARN|", "ERROR", "Warning: ", "Traceback")
    assert not any(word in printed for word in complaints), printed
