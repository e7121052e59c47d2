"""No public name goes or changes. SONDE_FREEZE=1 adds new ones to the lists, and removes none."""

import os
from pathlib import Path

import pytest

pytest.importorskip("cffi")
from . import public_names  # noqa: E402


@pytest.mark.skipif("SONDE_STAGES" in os.environ, reason="it needs all stages")
@pytest.mark.parametrize("kind", ["c", "proxy", "array", "command"])
def test_names_are_frozen(kind):
    path = Path(__file__).with_name("frozen") / f"{kind}_names.txt"
    frozen = set(path.read_text().splitlines())
    present = set(getattr(public_names, f"{kind}_names")())
    gone = sorted(frozen - present)
    assert not gone, "\n".join(["these were released, and must stay as they are:", *gone])
    if os.environ.get("SONDE_FREEZE") == "1":
        path.write_text("".join(f"{line}\n" for line in sorted(present)))
    else:
        assert not sorted(present - frozen), "review these, and add them with SONDE_FREEZE=1"
