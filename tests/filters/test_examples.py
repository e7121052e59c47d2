"""Each example runs with no data files, reports an error figure and draws something."""

from pathlib import Path

import pytest
from harness import data_file
from harness.launch import finish
from matplotlib.image import imread

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"


def run_example(name, out, *arguments):
    printed = finish(["pvpython", "--dr", "--", EXAMPLES / f"{name}.py", "--out", out, *arguments])
    assert "ERR|" not in printed and "WARN|" not in printed, printed
    assert imread(out / f"{name}.png")[..., :3].std() > 0.1
    return printed


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("[a-z]*.py")))
def test_example(name, tmp_path):
    assert "error" in run_example(name, tmp_path / "new folder")


def test_bloch_example_takes_files(tmp_path):
    (tmp_path / "hard.csv").write_text("Duration,B1x\n1,5.87\n1,0\n")
    run_example("bloch", tmp_path, tmp_path / "hard.csv", data_file("bloch/epi/spheres.vti"))
