"""Runs stages: on data and series, and as readers."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._call import Call, Feed, turn_at_files
from ._data import Data
from ._errors import InputError
from ._kind import Kind
from ._library import Numbers, lib
from ._options import Settings
from ._series import Series, time_among
from ._stage import Stage, quick, stage_names
from ._typing import Number, Progress
from ._watch import Watch

_SECONDS_BETWEEN_REPORTS = 0.05
_MOST_IDLE_STAGES = 4  # of each kind
_MOST_BYTES_TO_PLAN_FOR = 64e6  # a plan may hold a copy of its input, which no later call can use

# Stages between two calls. They keep their hold on the GPU, and their plans.
_idle: dict[str, list[Stage]] = {}


@functools.cache
def kind_of(name: str) -> Kind:
    return Kind(Stage(name).description(), stage_names())


def release_idle_stages() -> None:
    _idle.clear()


def can_read(kind: Kind, path: str) -> bool:
    stage = Stage(kind.name)
    with turn_at_files(kind):
        return bool(lib.sonde_stage_can_read(stage.handle, os.fsencode(path)))


def _spare(stages: list[Stage]) -> Stage | None:
    """Threads share the list without a lock."""
    try:
        return stages.pop()
    except IndexError:
        return None


def _new_stage(kind: Kind) -> Stage:
    stage = Stage(kind.name)
    quick.sonde_stage_take_over_progress(stage.handle, _SECONDS_BETWEEN_REPORTS)
    return stage


def _configure(stage: Stage, settings: Settings) -> Stage:
    for name, values in settings.items():
        if isinstance(values, list):
            stage.set(name, values)
        else:
            stage.set_doubles(name, values.ctypes.data_as(Numbers), values.size)
    return stage


def _refuse_single_frame(kind: Kind, feeds: list[Feed]) -> None:
    """A stage would keep a single frame with a time, and pair it with that of the next call."""
    first = feeds[0] if "next" in kind.inputs and feeds[1] is None else None
    if first is not None and not (isinstance(first, Series) and len(first) > 1):
        raise InputError(
            "`input` is a single frame. Give a later one as `next`, or a time series: of a stack "
            "of frames, sonde.series(stack) makes one."
        )


def _is_worth_a_plan(feed: Feed) -> bool:
    if isinstance(feed, Series) or not feed or feed[0]._stamp or feed[0].grid.kind == "table":
        return not isinstance(feed, Series)
    return sum(a.nbytes for block in feed for a in block._arrays.values()) < _MOST_BYTES_TO_PLAN_FOR


def _run_at(call: Call, kind: Kind, feeds: list[Feed], time: Number | None) -> Any:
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
    _refuse_single_frame(kind, feeds)
    has_mesh = any(isinstance(f, Series) or (f and f[0].grid.mesh is not None) for f in feeds)
    with Watch(kind.function, progress) as watch:
        spare = _idle.setdefault(kind.name, [])
        stage = _spare(spare) or _new_stage(kind)
        call = Call(kind, stage, watch, settings)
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
    def _call(self, progress: Progress) -> Iterator[Call]:
        kind = kind_of(self._name)
        with Watch(kind.function, progress) as watch:
            stage = _spare(self._spare) or _configure(_new_stage(kind), self._settings)
            call = Call(kind, stage, watch, self._settings)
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
