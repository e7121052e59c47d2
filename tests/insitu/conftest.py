import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def program():
    """Finds a built program by name."""

    def find(name):
        path = Path(os.environ.get("SONDE_BUILD_DIR", Path(__file__).parents[2] / "build"))
        if not (path / "bin" / name).exists():
            pytest.skip(f"{name} was not built")
        return path / "bin" / name

    return find
