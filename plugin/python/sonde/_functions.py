"""Makes each stage a function, from its tables."""

from __future__ import annotations

import functools
from collections.abc import Sequence  # noqa: F401
from typing import Any, Callable, Literal  # noqa: F401

from numpy.typing import ArrayLike  # noqa: F401

# typing.get_type_hints() looks here for the names in the functions' annotations.
from ._data import Data  # noqa: F401
from ._help import docstring
from ._inputs import feed_of
from ._options import by_name, settings_of
from ._running import Reader, kind_of, run
from ._series import Series  # noqa: F401
from ._typing import Input, Number, Path, Paths, Progress, Text  # noqa: F401


@functools.cache
def function_of(stage: str) -> Callable[..., Any]:
    kind = kind_of(stage)

    def function(*arguments: Any, **keywords: Any) -> Any:
        named = by_name(kind, arguments, keywords)
        settings = settings_of(kind, named)
        time, progress = named.get("time"), named.get("progress")
        if time is not None and "time" in kind.options:  # in the option's unit
            time = settings["Time"][0]
        if kind.is_reader:
            return Reader(stage, settings).open(time, progress)
        feeds = [feed_of(kind, port, named.get(port)) for port in kind.inputs]
        return run(kind, feeds, settings, time, progress)

    signature = kind.signature()
    function.__name__ = function.__qualname__ = kind.function
    function.__module__, function.__doc__ = "sonde", docstring(kind)
    function.__annotations__ = {name: str(p.annotation) for name, p in signature.parameters.items()}
    function.__annotations__["return"] = str(signature.return_annotation)
    function.__dict__["__signature__"] = signature
    return function
