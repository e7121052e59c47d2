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

from . import _errors, _functions, _library, _running, _stage
from ._builders import image as image
from ._builders import points as points
from ._builders import rectilinear as rectilinear
from ._builders import table as table
from ._data import Data as Data
from ._errors import BackendError as BackendError
from ._errors import FileError as FileError
from ._errors import InputError as InputError
from ._errors import MissingFileError as MissingFileError
from ._errors import OutOfMemoryError as OutOfMemoryError
from ._errors import SondeError as SondeError
from ._errors import SondeWarning as SondeWarning
from ._errors import UsageError as UsageError
from ._grid import Grid as Grid
from ._inputs import as_data as as_data
from ._inputs import series as series
from ._notes import Notes as Notes
from ._reading import read as read
from ._release import release_gpu_memory as release_gpu_memory
from ._release import release_memory as release_memory
from ._series import Series as Series
from ._writing import write as write

_EXPORTED = [name for name, thing in globals().items() if name[0] != "_" and callable(thing)]
__version__: str = _library.lib.sonde_version().decode()
_STAGES = {name.lower(): name for name in _stage.stage_names()}


def _names() -> list[str]:
    functions = (_running.kind_of(stage).function for stage in _STAGES.values())
    return sorted([*_EXPORTED, *functions])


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
    hint = "" if name.startswith("_") else _errors.suggestion(name, __dir__(), "See dir(sonde).")
    raise AttributeError(f"Sonde has no '{name}'. {hint}")


def __dir__() -> list[str]:
    """help() gets all that is listed, so the classes are listed only where they can be made."""
    classes = _STAGES.values() if _importing.find_spec("vtkmodules") else ()
    return [*_names(), *(f"vtkSonde{stage}" for stage in classes)]
