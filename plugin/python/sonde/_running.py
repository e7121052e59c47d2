"""Runs stages: on data and series, and as readers."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from ctypes import byref, c_double, sizeof
from typing import Any, Union

from ._data import Data, stamps
from ._errors import ERROR_OF_STATUS, InputError, SondeError, warn
from ._kind import Kind
from ._lending import lend, take
from ._library import Connection, Host, Numbers, lib
from ._options import Settings
from ._quantities import in_units_of
from ._series import Series, step_at, time_among
from ._stage import Stage, doubles, quick, stage_names
from ._typing import Number, Progress
from ._watch import Watch

# What feeds a port: the blocks of one grid, a series, or nothing.
Feed = Union[list[Data], Series[Data], None]

_SECONDS_BETWEEN_REPORTS = 0.05
_MOST_IDLE_STAGES = 4  # of each kind
_MOST_BYTES_TO_PLAN_FOR = 64e6  # a plan may hold a copy of its input, which no later call can use
_FIRST_STEPS_WARNING = "has no earlier frame"
_CALLBACK_TYPES: dict[str, Any] = {field[0]: field[1] for field in Host._fields_}

# Stages between two calls. They keep their hold on the GPU, and their plans.
_idle: dict[str, list[Stage]] = {}
# CFITSIO is safe in threads only if it was built for that.
_fits_lock = threading.RLock()


def _renew_lock() -> None:
    global _fits_lock
    _fits_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@functools.cache
def kind_of(name: str) -> Kind:
    return Kind(Stage(name).description(), stage_names())


def release_idle_stages() -> None:
    _idle.clear()


def _turn_at_files(kind: Kind) -> AbstractContextManager[Any]:
    return _fits_lock if "fits" in (kind.description["extensions"] or "") else nullcontext()


def can_read(kind: Kind, path: str) -> bool:
    stage = Stage(kind.name)
    with _turn_at_files(kind):
        return bool(lib.sonde_stage_can_read(stage.handle, os.fsencode(path)))


def _spare_or_new(spare: list[Stage], kind: Kind) -> tuple[Stage, bool]:
    """And whether it is new. Threads share the list without a lock."""
    try:
        return spare.pop(), False
    except IndexError:
        stage = Stage(kind.name)
        quick.sonde_stage_take_over_progress(stage.handle, _SECONDS_BETWEEN_REPORTS)
        return stage, True


def _configure(stage: Stage, settings: Settings) -> None:
    for name, values in settings.items():
        if isinstance(values, list):
            stage.set(name, values)
        else:
            stage.set_doubles(name, values.ctypes.data_as(Numbers), values.size)


class _Call:
    """The host of a stage during one call of its function."""

    def __init__(self, kind: Kind, stage: Stage, watch: Watch, settings: Settings) -> None:
        self._kind, self._stage, self._watch, self._settings = kind, stage, watch, settings
        self._series: dict[int, tuple[Series[Data], Any, int]] = {}  # with its times and stamp
        self._recent: dict[tuple[int, int], Data] = {}  # by port and step
        self._time: float | None = None
        self._source: Data | None = None  # the first input at that time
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

    def _step(self, port: int, time: float | None) -> Data:
        """Pairs of frames overlap, so the latest few are not read again."""
        series = self._series[port][0]
        key = port, 0 if time is None else step_at(series._times, time)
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
        return lend([self._step(port, time[0] if time else self._time)]).give()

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
            with _turn_at_files(self._kind):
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
        self._time, handle, kind = time, self._stage.handle, self._kind
        self._watch.check()
        self._check(lib.sonde_stage_run(handle, None if time is None else c_double(time)))
        self.warnings.update(dict.fromkeys(self._stage.warnings()))
        if kind.is_writer:
            return None
        is_stepwise = 0 in self._series and not kind.description["spans_series"]
        source = self._step(0, time) if is_stepwise else self._source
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


def _without_history(kind: Kind, feeds: list[Feed]) -> list[Feed]:
    """A stage would keep a single frame with a time, and pair it with that of the next call."""
    first = feeds[0] if "next" in kind.inputs and feeds[1] is None else None
    if first is None or (isinstance(first, Series) and len(first) > 1):
        return feeds
    raise InputError("`input` is a single frame. Give a time series, or a later frame as `next`.")


def _is_worth_a_plan(feed: Feed) -> bool:
    if isinstance(feed, Series) or not feed or feed[0]._stamp or feed[0].grid.kind == "table":
        return not isinstance(feed, Series)
    return sum(a.nbytes for block in feed for a in block._arrays.values()) < _MOST_BYTES_TO_PLAN_FOR


def _run_at(call: _Call, kind: Kind, feeds: list[Feed], time: Number | None) -> Any:
    if kind.description["spans_series"] and time is None:
        return call.run(None)
    series = [feed for feed in feeds if isinstance(feed, Series)]
    times = call.own_times() or (series[0]._times if series else ())
    if time is None or (not times and "time" in kind.options):
        return call.run_all(times) if times and not kind.is_writer else call.run(None)
    if kind.description["spans_series"]:
        raise InputError(f"{kind.function}() uses all steps. For one, give `series.at(time)`.")
    own = [
        feed[0].time for feed in feeds[:1] if isinstance(feed, list) and feed[0].time is not None
    ]
    return call.run(time_among(times or own, time))


def run(
    kind: Kind, feeds: list[Feed], settings: Settings, time: Number | None, progress: Progress
) -> Any:
    """A stage that is no reader."""
    feeds = _without_history(kind, feeds)
    has_mesh = any(isinstance(f, Series) or (f and f[0].grid.mesh is not None) for f in feeds)
    with Watch(kind.function, progress) as watch:
        spare = _idle.setdefault(kind.name, [])
        stage, _ = _spare_or_new(spare, kind)
        call = _Call(kind, stage, watch, settings)
        try:
            _configure(stage, settings)
            call.connect(feeds)
            with call.hosting(has_mesh):
                result = _run_at(call, kind, feeds, time)
        finally:
            lib.sonde_stage_reset(stage.handle, not feeds or _is_worth_a_plan(feeds[0]))
            if len(spare) < _MOST_IDLE_STAGES:
                spare.append(stage)
    call.warn()
    return result


class Reader:
    """The time steps of some files. Its stages remember what the files' headers say."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._settings = name, settings
        self._spare: list[Stage] = []
        self._times: list[float] = []

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_spare": []}

    @contextmanager
    def _call(self, progress: Progress) -> Iterator[_Call]:
        kind = kind_of(self._name)
        with Watch(kind.function, progress) as watch:
            stage, is_new = _spare_or_new(self._spare, kind)
            if is_new:
                _configure(stage, self._settings)
            call = _Call(kind, stage, watch, self._settings)
            with call.hosting():
                yield call
            self._spare.append(stage)

    def open(self, time: Number | None, progress: Progress) -> Any:
        """The data, or a series if there are several steps and `time` chooses none."""
        with self._call(progress) as call:
            self._times = call.own_times()
            if time is None and len(self._times) > 1:
                return Series(self._times, self)
            data = call.run(None if time is None else time_among(self._times, time))
        call.warn()
        return data

    def __getitem__(self, step: int) -> Data:
        with self._call(None) as call:
            data: Data = call.run(self._times[step])
        call.warn()
        return data

    def __repr__(self) -> str:
        first, *others = self._settings["FileName"]
        more = f" and {len(others)} more" * bool(others)
        return f"read on demand by {kind_of(self._name).function}() from '{first}'{more}"
