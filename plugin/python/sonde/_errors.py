"""What the functions raise, and how they warn."""

from __future__ import annotations

import difflib
import importlib
import sys
import warnings
from collections.abc import Iterable
from typing import Any


class SondeError(Exception):
    """The base of all that Sonde raises. The message gives the cause and the remedy."""


class InputError(SondeError, ValueError):
    """An option's value, or an input's contents, cannot be used."""


class UsageError(SondeError, TypeError):
    """A keyword is unknown, or an argument is missing or of the wrong type."""


class FileError(SondeError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """No file has this name, or matches this pattern."""


class OutOfMemoryError(SondeError, MemoryError):
    """The machine or the GPU cannot hold the work."""


class BackendError(SondeError, RuntimeError):
    """The back end that was asked for is not available, or the GPU reported a fault."""


class SondeWarning(UserWarning):
    """Something that the result shows, and that you may not expect."""


for _public in (SondeError, *SondeError.__subclasses__(), MissingFileError, SondeWarning):
    _public.__module__ = "sonde"  # as tracebacks name them

# By sonde_status.
ERROR_OF_STATUS: dict[int, type[SondeError]] = {
    1: InputError,
    2: OutOfMemoryError,
    3: BackendError,
    4: BackendError,
    5: FileError,
}


def warn(message: str) -> None:
    """At the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SondeWarning, stacklevel=level)


def bare(name: str) -> str:
    """Letter case, blanks and underscores do not tell names apart."""
    return name.lower().replace("_", "").replace(" ", "")


def suggestion(wrong: object, names: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest name."""
    known = {bare(name): name for name in names}
    nearest = difflib.get_close_matches(bare(str(wrong)), known, n=1)
    return f"Did you mean '{known[nearest[0]]}'?" if nearest else otherwise


def needed(module: str, purpose: str) -> Any:
    """A package that Sonde does not depend on."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.split(".")[0]
        install = "'sunpy[map]'" if package == "sunpy" else package
        raise ImportError(f"{purpose} needs {package}. Run: pip install {install}") from error


def is_instance(thing: object, module: str, name: str) -> bool:
    """Imports nothing: if the module has not been imported, nothing is of its classes."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))
