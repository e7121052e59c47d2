"""Reads files with the reader that their names and contents call for."""

from __future__ import annotations

import csv
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from . import _dicom, _pyvista
from ._builders import table
from ._data import Data
from ._errors import FileError, UsageError
from ._formats import TABLE_ENDINGS, known_names, stages_for
from ._grid import Grid
from ._kind import Kind
from ._options import by_name, settings_of
from ._paths import expanded, in_natural_order
from ._running import Reader, can_read
from ._typing import Number, Paths, Progress


def _files_in(folder: str) -> list[str]:
    """Those that a reader takes, which must all be the same reader's."""
    found: dict[tuple[Kind, ...], list[str]] = {}
    entries = (
        entry for entry in Path(folder).iterdir() if entry.name[0] != "." and entry.is_file()
    )
    for path in in_natural_order(map(str, entries)):
        if readers := stages_for("Reader", path):
            found.setdefault(readers[:1], []).append(path)
    if not found:
        raise FileError(f"'{folder}' holds none of {known_names('Reader')}. Name the files.")
    if len(found) > 1:
        examples = " and ".join(f"'{Path(paths[0]).name}'" for paths in found.values())
        raise FileError(f"'{folder}' holds files of several kinds, as {examples}. Give a pattern.")
    return next(iter(found.values()))


def _reader_of(path: str) -> Kind | None:
    """If the contents suit none, the first is left to say what is wrong."""
    readers = stages_for("Reader", path)
    suited = (kind for kind in readers if len(readers) == 1 or can_read(kind, path))
    return next(suited, readers[0]) if readers else None


def _only(paths: list[str], what: str) -> str:
    if len(paths) > 1:
        raise UsageError(f"{what} takes one file, but got {len(paths)}. Read them one by one.")
    return paths[0]


def table_file(path: object) -> Data:
    """A table that each stage reads for itself, with what it knows of the columns."""
    return Data(Grid("table", (0,), path=_only(expanded(path), "A table")))


def _table_of(path: str) -> Data:
    """Only plain CSV is loaded. What spreadsheets and other locales write is left to the stages."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file, warnings.catch_warnings():
            warnings.simplefilter("error")
            names = [name.strip("# ") for name in next(csv.reader([file.readline()]))]
            rows = np.loadtxt(file, delimiter=",", comments=None, ndmin=2)
    except (ValueError, UserWarning, csv.Error):
        return table_file(path)
    if len(set(names)) != rows.shape[1] or not any(name[:1].isalpha() for name in names):
        return table_file(path)
    return table({name: column for name, column in zip(names, rows.T) if name})


def read_with(kind: Kind, paths: list[str], keywords: dict[str, Any]) -> Any:
    takes_many = kind.options["file_name"]["kind"] == "files"
    named = by_name(kind, (paths if takes_many else _only(paths, f"{kind.function}()"),), keywords)
    reader = Reader(kind.name, settings_of(kind, named))
    return reader.open(named.get("time"), named.get("progress"))


def read(
    paths: Paths, *, time: Number | None = None, progress: Progress = None, **options: Any
) -> Any:
    """Reads files with the reader that suits them.

    Parameters
    ----------
    paths : path, folder, pattern such as "scan/*.fits", or a list of them
        FITS images and cubes, Hinode's level-1 files, MURaM's headers, Athena++'s .athdf files,
        Pulseq sequences, RF shapes, BART's and Parboil's arrays, and CSV tables. With PyVista, also
        all files that it reads; with pydicom, a DICOM image or cine.
    time : float, optional
        Reads only the step at this time.
    progress : bool or function, optional
        As for the stages.
    **options
        The reader's own: see help(sonde.fits_reader) and the like.

    Returns
    -------
    Data, or a Series if the files hold several time steps.
    """
    files = [
        f for path in expanded(paths) for f in (_files_in(path) if Path(path).is_dir() else [path])
    ]
    if kind := _reader_of(files[0]):
        chosen = {} if time is None else {"time": time}
        return read_with(kind, files, {**options, **chosen, "progress": progress})
    if options:
        raise UsageError(
            f"No reader of Sonde's takes '{files[0]}', so leave out {', '.join(options)}."
        )
    if files[0].lower().endswith(TABLE_ENDINGS) and time is None:
        return _table_of(_only(files, "A table"))
    if len(files) == 1 and _dicom.is_dicom(files[0]):
        return _dicom.read_cine(files[0], time)
    return _pyvista.read_files(files, time)
