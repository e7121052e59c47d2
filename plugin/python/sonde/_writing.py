"""Writes a file with the writer that its name calls for."""

from __future__ import annotations

from typing import Any

from . import _pyvista, _tables
from ._errors import InputError, UsageError
from ._formats import stages_for
from ._functions import function_of
from ._inputs import as_data
from ._paths import absolute, is_path
from ._series import Series
from ._typing import Input, Number, Path, Progress


def write(
    path: Path,
    data: Input,
    *,
    time: Number | None = None,
    progress: Progress = None,
    **options: Any,
) -> None:
    """Writes data in the format of the file's name. Only a whole file replaces an existing one.

    Parameters
    ----------
    path : path
        Ends in .fits, .cfl (BART), .seq (Pulseq), .pta (Siemens), .out (Parboil) or .csv. With
        PyVista, also in .vti, .vtr, .vtp, .vtu and VTK's other formats.
    data : a result, or any other input
        Of a series, all steps are written: for FITS as name_000000.fits and so on.
    time : float, optional
        Writes only the step at this time.
    progress : bool or function, optional
        As for the stages.
    **options
        The writer's own: see help(sonde.fits_writer) and the like.
    """
    if not is_path(path):
        raise UsageError("write() takes the path first, and then the data.")
    name = absolute(path)
    kind = next(iter(stages_for("Writer", name)), None)
    is_for_table = kind is not None and kind.inputs["input"]["takes"] == "table"
    found: Any = data if is_for_table else as_data(data)
    if isinstance(found, Series) and (time is not None or len(found) == 1):
        found, time = found[0] if time is None else found.at(time), None
    if isinstance(found, Series):
        if kind is None or "write_time_steps" not in kind.options:
            raise InputError(f"'{path}' cannot hold {len(found)} time steps. Choose a `time`.")
        options.setdefault("write_time_steps", True)
    if kind:
        function_of(kind.name)(found, name, time=time, progress=progress, **options)
    elif options or time is not None:
        raise UsageError(
            f"'{path}' is written as it is, so leave out {', '.join(options) or 'time'}."
        )
    elif name.lower().endswith(".csv"):
        _tables.write_csv(name, found)
    else:
        _pyvista.write_file(name, found)
