"""No name that the manual has shown goes or changes. SONDE_FREEZE=1 adds new ones to the lists."""

import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.paraview
FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def public_names():
    pytest.importorskip("cffi")
    from . import public_names

    return public_names


def compare(path, frozen, present, remedy):
    gone = sorted(frozen - present)
    assert not gone, "\n".join([remedy, *gone])
    if os.environ.get("SONDE_FREEZE") == "1":
        path.write_text("".join(f"{line}\n" for line in sorted(present)))
    else:
        assert not sorted(present - frozen), "review these, and add them with SONDE_FREEZE=1"


def test_released_names_stay(public_names):
    path = FROZEN / "released_names.txt"
    frozen, present = set(path.read_text().splitlines()), set(public_names.released_names())
    compare(path, frozen, present, "these were released, and must stay as they are:")


def test_a_struct_grows_only_with_the_soname(public_names):
    path, prefix = FROZEN / "struct_sizes.txt", f"{public_names.soname()}:"
    frozen = {line for line in path.read_text().splitlines() if line.startswith(prefix)}
    compare(path, frozen, set(public_names.struct_sizes()), "raise SOVERSION, as these changed:")
