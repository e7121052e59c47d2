import os
from pathlib import Path

import pytest
from astropy.utils import iers

iers.conf.auto_download = False


@pytest.fixture(scope="session")
def reference():
    """The folder of real files."""
    default = Path(__file__).resolve().parents[3] / "shared/data"
    folder = Path(os.environ.get("SONDE_TEST_DATA", default))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("SONDE_REQUIRE_TESTS") == "1" else pytest.skip
        stop(f"the reference files are not in {folder}")
    return folder.resolve()
