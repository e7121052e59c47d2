"""The Python plugin has the native one's proxies, presets, states and numbers.

This process has the native plugin. SONDE_OTHER_PVPYTHON may name another ParaView for the other.
"""

import os
import pickle
import shutil
from pathlib import Path

import pytest
from contract.stages import STAGES
from harness.launch import finish
from harness.pipeline import Result, messages_into
from paraview import simple

from . import witness
from .programs import PACKAGE, SONDE_MODULE, assert_quiet, loading

PVPYTHON = os.environ.get("SONDE_OTHER_PVPYTHON", "pvpython")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """Another Python's packages, of which ParaView can use only Sonde."""
    folder = tmp_path_factory.mktemp("site packagés")
    shutil.copytree(PACKAGE, folder / "sonde", ignore=shutil.ignore_patterns("__pycache__"))
    printed = finish([*SONDE_MODULE, "plugin"], env={"PYTHONPATH": str(folder)})
    assert printed == f"{folder / 'sonde/plugin/Sonde.xml'}\n"
    for name in ("numpy", "vtk", "vtkmodules"):
        (folder / f"{name}.py").write_text("raise SystemExit('this is for another Python')")
    return folder


@pytest.fixture(scope="module")
def exchanged(packages, tmp_path_factory):
    """The folder with both states, the native results, and what the other plugin has seen."""
    folder = tmp_path_factory.mktemp("states")
    for name, stage in STAGES.items():
        simple.RenameSource(f"Sonde {name}", proxy := stage.create())
        if "Backend" in proxy.ListProperties():
            proxy.Backend = "CPU"
    extractor = simple.CreateExtractor("FITS", simple.FindSource("Sonde EUVImage"), "images")
    extractor.Writer.LengthScale = 7
    simple.SaveState(str(folder / "native.pvsm"))
    simple.Delete(extractor)
    plugin = packages / "sonde/plugin/Sonde.xml"
    command = [PVPYTHON, "--dr", Path(witness.__file__), plugin, folder]
    assert_quiet(finish(command, env=loading()))
    return folder, witness.results(), pickle.loads((folder / "seen").read_bytes())


def differing(results, expected):
    """To the last bit."""
    return [key for key in {*results, *expected} if results.get(key) != expected.get(key)]


def test_numbers_from_a_native_state(exchanged):
    _, expected, seen = exchanged
    assert "sonde" in seen["classes"]
    assert len(expected) > len(STAGES) and all(expected[f"Sonde {n}", 0]["arrays"] for n in STAGES)
    assert differing(seen["results"], expected) == []


def test_it_takes_only_its_own_package(exchanged, packages):
    assert exchanged[2]["package"] == str((packages / "sonde").resolve())
    assert not exchanged[2]["new paths"]
    assert [path.name for path in (PACKAGE / "plugin").iterdir()] == ["Sonde.xml"]


def test_presets(exchanged):
    assert len(witness.presets()) == 11
    assert exchanged[2]["presets"] == witness.presets()


def test_proxies(exchanged):
    expected, seen = witness.proxies(), exchanged[2]
    assert len(expected) > 40 and seen["proxies"].keys() == expected.keys()
    for (group, name), about in expected.items():
        is_paraviews = group == "representations" or name == "ExtractGrid"
        if not is_paraviews or seen["version"] == str(simple.GetParaViewVersion()):
            assert seen["proxies"][group, name] == about, name


def test_its_state_loads_here(exchanged):
    folder, expected, _ = exchanged
    with messages_into(shown := Result()):
        simple.LoadState(str(folder / "python.pvsm"))
    extractor = simple.FindExtractor("images")
    assert extractor.Writer.LengthScale == 7
    simple.Delete(extractor)
    assert differing(witness.results(), expected) == []
    assert not shown.errors and not shown.warnings
