"""Paths, patterns and lists of them."""

from __future__ import annotations

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ._errors import FileError, MissingFileError, UsageError


def is_path(thing: object) -> bool:
    return isinstance(thing, (str, os.PathLike))


def _from_home(path: str | os.PathLike[str]) -> Path:
    """Only a ~ that is a folder is a home: ~draft.fits is a file's name."""
    given = Path(path)
    is_below_home = len(given.parts) > 1 and not Path(given.parts[0]).exists()
    return Path(os.path.expanduser(given)) if is_below_home or path == "~" else given  # noqa: PTH111


def absolute(path: str | os.PathLike[str]) -> str:
    """A series reads its steps later, perhaps from another working folder."""
    return str(_from_home(path).absolute())


def in_natural_order(paths: Iterable[str]) -> list[str]:
    """frame2 comes before frame10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(24), path))


def expanded(paths: object) -> list[str]:
    """The files and folders that exist under these names and patterns."""
    given = list(paths) if isinstance(paths, Iterable) and not is_path(paths) else [paths]
    if not given:
        raise MissingFileError("The list of files is empty. Check the pattern that gave it.")
    found: list[str] = []
    for path in given:
        if not isinstance(path, (str, os.PathLike)):
            raise UsageError(f"A path is needed, not {type(path).__name__}.")
        name = _from_home(path)
        # Path.glob() takes no absolute pattern.
        matches = [str(name)] if name.exists() else glob.glob(str(name), recursive=True)  # noqa: PTH207
        if not matches or not path:
            raise MissingFileError(f"No file is called, or matches, '{path}'. Check the path.")
        found += map(absolute, in_natural_order(matches))
    return found


@contextmanager
def draft_of(path: str) -> Iterator[str]:
    """A name to write to. As with the library's writers, only a whole file replaces the target."""
    target = Path(path).resolve()
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is read-only")
        with tempfile.TemporaryDirectory(prefix=".sonde-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield str(draft)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise FileError(f"'{path}' cannot be written: {cause}. Choose another place.") from error
