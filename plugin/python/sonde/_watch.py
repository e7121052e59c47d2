"""Watches over a call: shows its progress, and carries exceptions past the library."""

from __future__ import annotations

import functools
import os
import signal
import sys
import threading
import time
from types import FrameType
from typing import Any, Callable

from ._errors import UsageError
from ._typing import Progress

QUIET_SECONDS = 2.0
# Those whose handlers commonly raise.
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM") if name in dir(signal)
]


def _is_watched_by_a_person() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "google.colab", "marimo"))
    on_terminal = getattr(sys.stderr, "isatty", bool)()
    return (in_notebook or on_terminal) and os.environ.get("SONDE_PROGRESS") != "0"


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


class Bar:
    """One line on standard error, which appears once a call has proved long."""

    def __init__(self, title: str, is_forced: bool) -> None:
        self._title, self._is_forced = title, is_forced
        self._start = time.monotonic()
        self._due, self._width = 0.0 if is_forced else QUIET_SECONDS, 0
        self._first_advance: tuple[float, float] | None = None  # preparations set no pace

    def __call__(self, share: float) -> None:
        seconds = time.monotonic() - self._start
        if not self._first_advance and share > 0:
            self._first_advance = seconds, share
        if seconds < self._due or not (self._is_forced or _is_watched_by_a_person()):
            return
        self._due = seconds + 0.25
        then, before = self._first_advance or (seconds, share)
        line = f"{self._title} [{'#' * round(20 * share):20}] {int(100 * share)}%"
        if before < share < 1:
            line += f", about {_duration((1 - share) * (seconds - then) / (share - before))} left"
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)


class Watch:
    """No exception can cross the library. So one from a callback or from a signal's handler, such
    as KeyboardInterrupt, stops the stage and is raised once that has returned."""

    _of_thread = threading.local()

    def __init__(self, title: str, progress: Progress) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise UsageError(
                "`progress` takes True, False or a function of the share that is done."
            )
        # A stage that pulls a reader's step stops with it, and has the only bar.
        self._outer: Watch | None = getattr(self._of_thread, "watch", None)
        self._raised: list[BaseException] = self._outer._raised if self._outer else []
        self._in_main = threading.current_thread() is threading.main_thread()
        self._handlers: dict[int, Any] = {}
        self._report = progress if callable(progress) else None
        if progress is True or (progress is None and self._in_main and not self._outer):
            self._report = Bar(title, bool(progress))
        self.part, self.parts = 0, 1

    @property
    def is_needed(self) -> bool:
        """Each call back waits for the GIL, so a thread that nobody watches makes none."""
        return self._in_main or self._report is not None

    def __enter__(self) -> Watch:
        for number in _SIGNALS if self._in_main and not self._outer else ():
            if callable(handler := signal.getsignal(number)):
                self._handlers[number] = handler
                signal.signal(number, self._on_signal)
        self._of_thread.watch = self
        return self

    def __exit__(self, failure: type[BaseException] | None, *_details: object) -> None:
        self._of_thread.watch = self._outer
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if isinstance(self._report, Bar):
            self._report.clear()
        elif self._report and not failure and not self._raised:
            self._report(1.0)
        if not failure:
            self.check()

    def check(self) -> None:
        if self._raised:
            raise self._raised[0] if self._outer else self._raised.pop(0)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._attempt(self._handlers[number], None, number, frame)

    def _attempt(self, function: Callable[..., Any], _user: object, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            self._raised.append(error)
            return 0

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """As a callback of sonde_host, which gives 0 after an exception."""
        return functools.partial(self._attempt, function)

    def progress(self, share: float) -> bool:
        if self._report and not self._raised:
            self._report((self.part + share) / self.parts)
        return not self._raised
