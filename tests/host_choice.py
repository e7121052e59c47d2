"""The tests use ParaView where Python has it, unless SONDE_TEST_HOST is vtk. Imports neither."""

import os
from importlib.util import find_spec

IN_PARAVIEW = os.environ.get("SONDE_TEST_HOST") != "vtk" and find_spec("paraview") is not None
