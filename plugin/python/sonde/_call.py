"""Hosts a stage during one call: gives it its inputs and time steps, and takes its outputs."""

from __future__ import annotations

import functools
import math
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from ctypes import byref, c_double, sizeof
from typing import Any, Union

from ._data import Data, stamps
from ._errors import ERROR_OF_STATUS, SondeError, warn
from ._kind import Kind
from ._lending import lend, take
from ._library import Connection, Host, Numbers, lib
from ._options import Settings
from ._quantities import in_units_of
from ._series import Series, step_at
from ._stage import Stage, doubles, quick
from ._watch import Watch

# What feeds a port: the blocks of one grid, a series, or nothing.
Feed = Union[list[Data], Series[Data], None]

_FIRST_STEPS_WARNING = "has no earlier frame"
_CALLBACK_TYPES: dict[str, Any] = {field[0]: field[1] for field in Host._fields_}

# CFITSIO is safe in threads only if it was built for that.
_fits_lock = threading.RLock()


def _renew_lock() -> None:
    global _fits_lock
    _fits_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def turn_at_files(kind: Kind) -> AbstractContextManager[Any]:
    return _fits_lock if "fits" in (kind.description["extensions"] or "") else nullcontext()


class Call:
    """The host of a stage during one call of its function."""

    def __init__(self, kind: Kind, stage: Stage, watch: Watch, settings: Settings) -> None:
        self._kind, self._stage, self._watch, self._settings = kind, stage, watch, settings
        self._series: dict[int, tuple[Series[Data], Any, int]] = {}  # with its times and stamp
        self._recent: dict[tuple[int, int], Data] = {}  # by port and step
        self._time = (
            self._first_time
        ) = -math.inf  # of the present step, and that of the first input
        self._source: Data | None = None  # the first input, unless it is a series
        self._meshes: Any = None
        self.warnings: dict[str, None] = {}

    def connect(self, feeds: Sequence[Feed]) -> None:
        for port, feed in enumerate(feeds):
            if isinstance(feed, Series):
                self._series[port] = feed, doubles(feed._times), next(stamps)
            elif feed:
                blocks = [self._prepared(port, block) for block in feed]
                self._source = blocks[0] if port == 0 else self._source
                lent = lend(blocks)
                quick.sonde_stage_set_input(self._stage.handle, port, lent.address)

    def _prepared(self, port: int, data: Data) -> Data:
        return in_units_of(self._kind, data, self._settings) if port == 0 else data

    def _step(self, port: int, time: float) -> Data:
        """Pairs of frames overlap, so the latest few are not read again."""
        series = self._series[port][0]
        key = port, step_at(series._times, time)
        step = (
            self._recent.pop(key) if key in self._recent else self._prepared(port, series[key[1]])
        )
        self._recent = {**dict(list(self._recent.items())[-2:]), key: step}
        return step

    def _connection(self, port: int, connection: Any) -> bool:
        if port in self._series:
            _, times, stamp = self._series[port]
            connection[0] = Connection(times, len(times), False, stamp)
        return port in self._series

    def _pull(self, port: int, time: Any) -> int:
        present = self._time if port else self._first_time
        return lend([self._step(port, time[0] if time else present)]).give()

    def _ask_mesh(self, question: str, *arguments: Any) -> Any:
        from ._vtk_meshes import Meshes

        self._meshes = self._meshes or Meshes()
        return getattr(self._meshes, question)(*arguments)

    def _host(self, has_mesh: bool) -> Host:
        callbacks: dict[str, Any] = (
            {"progress": self._watch.progress} if self._watch.is_needed else {}
        )
        if self._series:
            callbacks |= {"connection": self._connection, "pull": self._pull}
        for name in ("cells", "cell_centres", "interpolate", "outlines") * has_mesh:
            callbacks[name] = functools.partial(self._ask_mesh, name)
        guarded = {n: _CALLBACK_TYPES[n](self._watch.guarded(f)) for n, f in callbacks.items()}
        return Host(bytes=sizeof(Host), **guarded)

    @contextmanager
    def hosting(self, has_mesh: bool = False) -> Iterator[None]:
        host = self._host(has_mesh)
        quick.sonde_stage_set_host(self._stage.handle, host)
        try:
            with turn_at_files(self._kind):
                yield
        finally:
            quick.sonde_stage_set_host(self._stage.handle, None)
            quick.sonde_stage_release_outputs(self._stage.handle)
            self._recent.clear()

    def _check(self, status: int) -> None:
        self._watch.check()
        if status:
            raise ERROR_OF_STATUS.get(status, SondeError)(self._kind.reworded(self._stage.error()))

    def own_times(self) -> list[float]:
        """Those of a reader's files, or of an animation."""
        if not self._kind.description["has_times"]:
            return []
        self._check(lib.sonde_stage_describe(self._stage.handle))
        times = Numbers()
        count = quick.sonde_stage_times(self._stage.handle, byref(times))
        return list(times[:count]) if count > 0 else []

    def run(self, time: float | None) -> Any:
        """The first output, with the others as its attributes; None for a writer."""
        handle, kind = self._stage.handle, self._kind
        self._time = self._first_time = -math.inf if time is None else time
        wanted, first_needed = None if time is None else c_double(time), c_double()
        if self._series and quick.sonde_stage_first_time(handle, wanted, first_needed):
            self._first_time = first_needed.value
        self._watch.check()
        self._check(lib.sonde_stage_run(handle, wanted))
        self.warnings.update(dict.fromkeys(self._stage.warnings()))
        if kind.is_writer:
            return None
        is_stepwise = 0 in self._series and not kind.description["spans_series"]
        source = self._step(0, self._time) if is_stepwise else self._source
        first, *others = (
            take(quick.sonde_stage_output(handle, port), row, source)
            for port, row in enumerate(kind.outputs)
        )
        first._own_name = kind.output_names[0]
        first._outputs = dict(zip(kind.output_names[1:], others))
        return first

    def run_all(self, times: Sequence[float]) -> Series[Data]:
        steps, self._watch.parts = [], len(times)
        for self._watch.part, time in enumerate(times):
            steps.append(self.run(time))
            steps[-1].time = time
        # Whoever asks for all steps expects nothing of those before the first pair of frames.
        self.warnings = {text: None for text in self.warnings if _FIRST_STEPS_WARNING not in text}
        return Series(times, steps)

    def warn(self) -> None:
        for text in self.warnings:
            warn(self._kind.reworded(text))
