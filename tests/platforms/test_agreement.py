"""Each stage gives what record.py has seen on x86-64 Linux, from the same input."""

import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import sonde

ROUNDING = 1e-5  # in relative L2
RECORDS = Path(os.environ["SONDE_RECORDS"]).absolute()
CALLS = pickle.loads((RECORDS / "calls.pickle").read_bytes())


def test_every_stage_is_recorded():
    stages = {name for name in sonde.__all__ if hasattr(getattr(sonde, name), "__signature__")}
    assert {name for name, _ in CALLS.values()} == stages and len(stages) >= 37


def arrays_of(result):
    outputs = {"": result, **result._outputs}
    arrays = {(port, name): data[name] for port, data in outputs.items() for name in data}
    if "Phase" in result and "Magnitude" in result:  # it jumps at ±π, and is noise in the dark
        parts = [result["Magnitude"] * part(result["Phase"]) for part in (np.cos, np.sin)]
        arrays["", "Phase"] = np.array(parts)
    return arrays


def relative_l2(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    known = np.isfinite(expected)
    np.testing.assert_array_equal(found[~known], expected[~known])
    difference = np.linalg.norm(found[known] - expected[known])
    return difference and difference / np.linalg.norm(expected[known])


def usual_error(found, expected):
    return np.nanpercentile(np.abs(found.astype(float) - expected), 90)


@pytest.mark.filterwarnings("ignore::sonde.SondeWarning")
@pytest.mark.parametrize("label", CALLS)
def test_the_same_result(label, monkeypatch, tmp_path):
    name, record = CALLS[label]
    inputs, options, expected, rounded, written = pickle.loads(record)
    monkeypatch.chdir(tmp_path if written else RECORDS)
    found = getattr(sonde, name)(*inputs, **options)
    if written:
        dated = re.compile(rb"CHECKSUM= .{70}| updated [-:T\d]{19}")  # in a FITS header
        assert dated.sub(b"", Path(options["file_name"]).read_bytes()) == dated.sub(b"", written)
        return
    found, expected, rounded = map(arrays_of, (found, expected, rounded))
    assert list(found) == list(expected)
    for key, values in expected.items():
        if relative_l2(rounded[key], values) < ROUNDING / 3:
            assert relative_l2(found[key], values) < ROUNDING, key
        else:
            # Ill-conditioned, as a fit that ends in a flat valley: it may stray as on x86 itself.
            assert usual_error(found[key], values) <= 3 * usual_error(rounded[key], values), key
