"""Each stage gives what record.py has seen on x86-64 Linux, from the same input."""

import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import sonde

RECORDS = Path(os.environ["SONDE_RECORDS"]).absolute()
CALLS = pickle.loads((RECORDS / "calls.pickle").read_bytes())


def test_every_stage_is_recorded():
    stages = {name for name in sonde.__all__ if hasattr(getattr(sonde, name), "__signature__")}
    assert {name for name, _ in CALLS.values()} == stages and len(stages) >= 37


def arrays_of(result):
    outputs = {"": result, **result._outputs}
    return {f"{port} {name}": data[name] for port, data in outputs.items() for name in data}


def relative_l2(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    known = np.isfinite(expected)
    np.testing.assert_array_equal(found[~known], expected[~known])
    difference = np.linalg.norm(found[known] - expected[known])
    return difference and difference / np.linalg.norm(expected[known])


@pytest.mark.filterwarnings("ignore::sonde.SondeWarning")
@pytest.mark.parametrize("label", CALLS)
def test_the_same_result(label, monkeypatch, tmp_path):
    name, record = CALLS[label]
    inputs, options, expected, written = pickle.loads(record)
    monkeypatch.chdir(tmp_path if written else RECORDS)
    found = getattr(sonde, name)(*inputs, **options)
    if written:
        dated = re.compile(rb"CHECKSUM= .{70}| updated [-:T\d]{19}")  # in a FITS header
        assert dated.sub(b"", Path(options["file_name"]).read_bytes()) == dated.sub(b"", written)
        return
    arrays = arrays_of(found)
    assert list(arrays) == list(arrays_of(expected))
    errors = {
        key: relative_l2(arrays[key], values)
        for key, values in arrays_of(expected).items()
        if values.dtype.kind != "U"
    }
    assert max(errors.values()) < 1e-5, {k: v for k, v in errors.items() if v > 1e-5}
