"""Feeding a pipeline, running it and judging what came out."""

import os
import pickle
import re
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from samples import server
from samples.data import Table
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

from .hosts import is_one_process, simple

TESTS = Path(__file__).resolve().parents[1]
SCRATCH = tempfile.TemporaryDirectory(prefix="sonde-test-")


def data_file(name):
    """A path in the reference data; the test is skipped if it is absent."""
    path = Path(os.environ.get("SONDE_TEST_DATA", TESTS.parents[1] / "shared/data")) / name
    if not path.exists():
        pytest.skip("the reference data are absent (set SONDE_TEST_DATA)")
    return path


def _script(function, path):
    return (
        f"import sys\nif {str(TESTS)!r} not in sys.path: sys.path.append({str(TESTS)!r})\n"
        f"import samples.server\nsamples.server.{function}(self, {path!r})"
    )


def source(data, cut=None, times=()):
    """A proxy for a Data or a Table, or for a list of them with their `times`.

    Without a Cut, the first rank holds everything.
    """
    frames = data if times else [data]
    handle, path = tempfile.mkstemp(dir=SCRATCH.name)
    with os.fdopen(handle, "wb") as file:
        pickle.dump((frames, [float(time) for time in times], cut), file)
    if isinstance(frames[0], Table):
        kind = "vtkTable"
    elif cut and cut.container:
        kind = cut.container.replace("MultiBlock", "Multiblock")
    else:
        kind = "vtkImageData" if frames[0].nodes is None else "vtkRectilinearGrid"
    return simple.ProgrammableSource(
        OutputDataSetType=kind,
        Script=_script("produce", path),
        ScriptRequestInformation=_script("describe", path),
    )


@dataclass
class Result:
    """One output. An image's arrays are indexed [z, y, x, component]."""

    arrays: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    corner: np.ndarray = None  # where the first sample lies
    spacing: tuple = None
    direction: np.ndarray = None
    errors: list = field(default_factory=list)
    warnings: list = field(default_factory=list)

    def __getitem__(self, name):
        assert not self.errors, self.errors
        return self.arrays[name]


def _join_image(result, pieces):
    extents = np.array([piece["extent"] for piece in pieces])
    first, last = extents[:, ::2].min(0), extents[:, 1::2].max(0)
    result.spacing, result.direction = pieces[0]["spacing"], pieces[0]["direction"]
    result.corner = pieces[0]["origin"] + result.direction @ (first * result.spacing)
    filled = np.zeros((last - first + 1)[::-1], bool)
    for piece, extent in zip(pieces, extents):
        box = tuple(map(slice, (extent[::2] - first)[::-1], (extent[1::2] - first + 1)[::-1]))
        shape = filled[box].shape
        real = piece["arrays"].pop("vtkGhostType", np.zeros(shape, int)).reshape(shape) & 1 == 0
        filled[box] |= real
        for name, values in piece["arrays"].items():
            empty = np.zeros(filled.shape + values.shape[1:], values.dtype)
            result.arrays.setdefault(name, empty)[box][real] = values[real.ravel()]
    assert filled.all(), "the pieces leave holes"


def _join(pieces):
    pieces = [piece for piece in pieces if piece["arrays"]]
    result = Result(fields=pieces[0]["fields"] if pieces else {})
    if pieces and "extent" in pieces[0]:
        _join_image(result, pieces)
    elif pieces:
        for name in pieces[0]["arrays"]:
            result.arrays[name] = np.concatenate([piece["arrays"][name] for piece in pieces])
    return result


@contextmanager
def messages_into(result):
    """Adds the errors and warnings that are shown meanwhile to a Result."""
    window, before = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    vtkOutputWindow.SetInstance(window)
    try:
        yield
    finally:
        vtkOutputWindow.SetInstance(before)
    for message in re.split(r"(?m)^(?=ERROR: |Warning: |Generic Warning: )", window.GetOutput()):
        if message.strip():
            (result.errors if message.startswith("ERROR") else result.warnings).append(message)


def _pieces(proxy, port, time):
    if is_one_process():
        proxy.UpdatePipeline(time)
        return [server.read(proxy.GetClientSideObject().GetOutputDataObject(port))]
    folder = tempfile.mkdtemp(dir=SCRATCH.name)
    sink = simple.ProgrammableFilter(
        Input=simple.OutputPort(proxy, port),
        OutputDataSetType="vtkTable",
        Script=_script("dump", folder),
    )
    sink.UpdatePipeline(time)
    proxy.GetDataInformation()  # waits for a remote server
    simple.Delete(sink)
    return [server.load(path) for path in sorted(Path(folder).iterdir())]


def run(proxy, port=0, time=None):
    """Updates a proxy, and gives one of its outputs with the messages that were shown."""
    with messages_into(shown := Result()):
        result = _join(_pieces(proxy, port, time))
    result.errors, result.warnings = shown.errors, shown.warnings
    return result


def relative_l2(values, expected):
    difference = np.linalg.norm(np.subtract(values, expected, dtype=complex))
    return difference and difference / np.linalg.norm(np.asarray(expected, complex))


def assert_close(values, expected, tolerance, name=""):
    """Equal in relative L2, and NaN in the same places."""
    assert np.shape(values) == np.shape(expected), name
    known = ~np.isnan(expected)
    assert np.array_equal(~np.isnan(values), known), name
    assert relative_l2(np.asarray(values)[known], np.asarray(expected)[known]) <= tolerance, name


def assert_same(result, expected, tolerance=1e-5):
    """The same arrays at the same places."""
    assert not result.errors
    assert result.arrays.keys() == expected.arrays.keys()
    for name, values in expected.arrays.items():
        assert_close(result[name], values, tolerance, name)
    if expected.corner is not None:
        np.testing.assert_allclose(result.spacing, expected.spacing, rtol=1e-6)
        np.testing.assert_allclose(result.direction, expected.direction, atol=1e-9)
        near = 1e-4 * np.abs(expected.spacing).max()
        np.testing.assert_allclose(result.corner, expected.corner, rtol=1e-9, atol=near)


def assert_one_error(result, *words):
    assert len(result.errors) == 1, result.errors
    assert "vtkSonde" in result.errors[0]
    for word in words:
        assert word in result.errors[0], result.errors[0]
    assert not result.arrays
