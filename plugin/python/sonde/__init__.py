"""Virtual instruments, as functions on NumPy arrays.

    cube = sonde.read("scan/SP3D*.fits")
    fit = sonde.stokes_inversion(cube, iterations=80)
    fit["FieldStrength"]  # indexed [z, y, x]
    sonde.write("fit.fits", fit)

`image`, `rectilinear`, `points`, `table` and `series` make inputs from your own arrays. Where VTK
is installed, each stage is also a filter, such as `vtkSondeStokesInversion`.
"""

from __future__ import annotations

import importlib.util as _importing
from typing import Any as _Any

from . import _functions, _library, _running, _stage
from ._builders import image, points, rectilinear, table
from ._data import Data
from ._errors import (
    BackendError,
    FileError,
    InputError,
    MissingFileError,
    OutOfMemoryError,
    SondeError,
    SondeWarning,
    UsageError,
)
from ._errors import suggestion as _suggestion
from ._grid import Grid
from ._inputs import as_data, series
from ._notes import Notes
from ._reading import read
from ._release import release_gpu_memory, release_memory
from ._series import Series
from ._writing import write

_EXPORTED = (
    *(read, write, image, rectilinear, points, table, series, as_data),
    *(release_gpu_memory, release_memory, Data, Grid, Notes, Series),
    *(SondeError, InputError, UsageError, FileError, MissingFileError, OutOfMemoryError),
    *(BackendError, SondeWarning),
)
__version__: str = _library.lib.sonde_version().decode()
_STAGES = {name.lower(): name for name in _stage.stage_names()}


def _names() -> list[str]:
    functions = (_running.kind_of(stage).function for stage in _STAGES.values())
    return sorted([*(thing.__name__ for thing in _EXPORTED), *functions])


def __getattr__(name: str) -> _Any:
    """A stage's function or class is made at its first use, so importing needs no VTK."""
    if name == "__all__":
        return _names()
    if name.startswith("vtkSonde") and name.removeprefix("vtkSonde") in _STAGES.values():
        from ._vtk_filter import filter_class

        return filter_class(name.removeprefix("vtkSonde"))
    stage = _STAGES.get(name.replace("_", ""))
    if stage and _running.kind_of(stage).function == name:
        return globals().setdefault(name, _functions.function_of(stage))
    hint = "" if name[0] == "_" else _suggestion(name, __dir__(), "dir(sonde) lists what it has.")
    raise AttributeError(f"Sonde has no '{name}'. {hint}")


def __dir__() -> list[str]:
    """help() gets all that is listed, so the classes are listed only where they can be made."""
    classes = _STAGES.values() if _importing.find_spec("vtkmodules") else ()
    return [*_names(), *(f"vtkSonde{stage}" for stage in classes)]
