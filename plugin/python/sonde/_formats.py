"""Which of the readers and writers a file's name calls for."""

from __future__ import annotations

import functools
from fnmatch import fnmatchcase
from pathlib import PurePath

from ._kind import Kind
from ._running import kind_of
from ._stage import stage_names

TABLE_ENDINGS = (".csv", ".tsv", ".txt")


@functools.cache
def _patterns(role: str) -> dict[Kind, list[str]]:
    kinds = [kind_of(name) for name in stage_names() if name.endswith(role)]
    return {
        kind: [f"*.{ending}" for ending in (kind.description["extensions"] or "").split()]
        + (kind.description["file_patterns"] or "").split()
        for kind in kinds
    }


def stages_for(role: str, path: str) -> tuple[Kind, ...]:
    """`role` is "Reader" or "Writer"."""
    name = PurePath(path).name.lower()
    return tuple(
        kind
        for kind, patterns in _patterns(role).items()
        if any(fnmatchcase(name, pattern.lower()) for pattern in patterns)
    )


def known_names(role: str) -> str:
    names = (pattern.lower() for patterns in _patterns(role).values() for pattern in patterns)
    return ", ".join(dict.fromkeys(names)).replace("header", "Header") + ", *.csv"
