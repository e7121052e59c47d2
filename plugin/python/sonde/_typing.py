"""The types that the functions' signatures name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Callable, Protocol, SupportsFloat, Union

from numpy.typing import ArrayLike, NDArray


class _Indexable(Protocol):
    """An array, a mapping, a list of frames, or a table or a map of another package."""

    def __getitem__(self, key: Any, /) -> Any: ...


Array = NDArray[Any]
Arrays = Mapping[str, ArrayLike]
Number = SupportsFloat  # a float, or an astropy Quantity
Path = Union[str, os.PathLike[str]]
Paths = Union[Path, Iterable[Path]]
Text = Union[str, int, date, Iterable[Union[str, int]], None]
Input = Union[_Indexable, Path]
Progress = Union[bool, Callable[[float], object], None]
