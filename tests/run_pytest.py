"""Runs pytest inside pvpython, which has no -m."""

import sys
from pathlib import Path

import pytest

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent))
sys.exit(int(pytest.main(sys.argv[1:])))
