"""Data at several times."""

from __future__ import annotations

import bisect
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, overload

import numpy as np

from ._arrays import numbers_in, unwrapped
from ._data import Data
from ._errors import InputError, UsageError, needed
from ._typing import Array, Number

Step = TypeVar("Step", bound=Data, covariant=True)


class Steps(Protocol[Step]):
    """A list, or a reader."""

    def __getitem__(self, step: int, /) -> Step: ...


def time_among(times: Sequence[float], time: Number) -> float:
    """`time` as a number. One outside the series is refused, since it may be meant as an index."""
    value = numbers_in("`time`", time, "s")
    slack = 1e-6 * (times[-1] - times[0]) if times else 0.0
    if not times or value.ndim or not times[0] - slack <= value <= times[-1] + slack:
        span = (
            f"the steps run from {times[0]:g} to {times[-1]:g}" if times else "there are no steps"
        )
        raise InputError(f"`time` is {time}, but {span}. Give one of the series' `.times`.")
    return float(value)


def step_at(times: Sequence[float], time: float) -> int:
    """The last that is not after `time`. As in the library, a time may fall just short of it."""
    step = max(bisect.bisect_right(times, time) - 1, 0)
    is_near = step + 1 < len(times) and times[step + 1] - time <= 1e-6 * (
        times[step + 1] - times[step]
    )
    return step + is_near


class Series(Sequence[Step]):
    """Time steps, as `series[-1]`, `series.at(time)` and `for step in series` give them.

    A reader's series holds no samples: it reads a step each time that it is asked for it. Make one
    of your own frames with `sonde.series`.
    """

    def __init__(self, times: Iterable[float], steps: Steps[Step], kept: range | None = None):
        self._times, self._steps = tuple(times), steps
        self._kept = range(len(self._times)) if kept is None else kept

    @property
    def times(self) -> Array:
        """Rising, and in seconds if the files have dates."""
        return np.array(self._times)

    def at(self, time: Number) -> Step:
        """The step at this time, or the last before it."""
        return self[step_at(self._times, time_among(self._times, time))]

    def stack(self, name: str) -> Array:
        """One array of all steps, in a copy that is indexed [step, z, y, x, component]."""
        return np.stack([step[name] for step in self])

    def to_xarray(self) -> Any:
        """A Dataset with the dimension `time`."""
        steps = [step.to_xarray() for step in self]
        rules = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "exact"}
        return needed("xarray", "to_xarray()").concat(steps, "time", **rules)

    def to_sunpy(
        self, name: str | None = None, component: int | str | None = None, z: int | None = None
    ) -> Any:
        """A MapSequence: see `Data.to_sunpy`."""
        maps = [step.to_sunpy(name, component, z) for step in self]
        return needed("sunpy.map", "to_sunpy()").Map(maps, sequence=True)

    @overload
    def __getitem__(self, step: int) -> Step: ...
    @overload
    def __getitem__(self, step: slice) -> Series[Step]: ...
    def __getitem__(self, step: int | slice) -> Step | Series[Step]:
        if isinstance(step, str):
            raise UsageError(
                f"This is a series of {len(self)} time steps. Choose one, as in [-1][{step!r}], or "
                f"get them all with .stack({step!r})."
            )
        if not isinstance(step, slice):
            if not -len(self) <= operator.index(step) < len(self):
                raise IndexError(f"There is no step {step}: the series has {len(self)}.")
            return self._steps[self._kept[step]]
        if not self._kept[step] or self._kept[step].step < 0:
            raise InputError("A series needs a step, and its times must rise.")
        return Series(self._times[step], self._steps, self._kept[step])

    def __iter__(self) -> Iterator[Step]:
        return (self._steps[step] for step in self._kept)

    def __len__(self) -> int:
        return len(self._times)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name[0] == "_":
                return object.__getattribute__(self, name)
            raise AttributeError(f"A series has no '{name}'. Choose a step, as in [-1].{name}.")

    def __repr__(self) -> str:
        first, last = self._times[0], self._times[-1]
        steps = self._steps
        last_step = repr(self[-1] if isinstance(steps, list) else steps).replace("\n", "\n  ")
        return f"<sonde.Series: {len(self)} time steps, from {first:g} to {last:g}\n  {last_step}>"


def _recorded_times(frames: list[Data]) -> list[float] | None:
    """On the earliest frame's clock. None unless all have one of their own."""
    times = [frame.time for frame in frames if frame.time is not None]
    origins = [frame.notes.get("TimeOrigin") for frame in frames]
    if None not in origins:  # each file that was read alone counts from its own date
        times = [time + round(origin - min(origins), 6) for time, origin in zip(times, origins)]
    return times if len(set(times)) == len(frames) else None


def series_of(frames: list[Data], times: object = None) -> Series[Data]:
    """The frames are left as they are; the steps share their samples."""
    if not frames:
        raise InputError("The series is empty. Give it frames.")
    steps, notes = [frame.copy() for frame in frames], {}
    if times is not None:
        found = numbers_in("`times`", times, "s")
        if found.shape != (len(steps),) or not np.all(np.isfinite(found[:1] + np.diff(found))):
            raise InputError(f"`times` needs a finite number for each of the {len(steps)} frames.")
        if not np.all(np.diff(found) > 0):
            raise InputError("`times` must rise from each frame to the next.")
        clock = found.tolist()
        notes = {"TimeScale": 1.0} if unwrapped("`times`", times)[1] is not None else {}
    elif (clock := _recorded_times(steps)) is None:
        clock = [float(step) for step in range(len(steps))]
        if any(step.time is not None for step in steps):
            notes = {"TimeScale": 0.0}  # the time only counts the frames
    if all("TimeOrigin" in step.notes for step in steps) and notes.get("TimeScale") != 0.0:
        notes["TimeOrigin"] = min(step.notes["TimeOrigin"] for step in steps)
    for step, time in zip(steps, clock):
        step.time = time
        step.notes.update(notes)
    return Series(sorted(clock), sorted(steps, key=operator.attrgetter("time")))
