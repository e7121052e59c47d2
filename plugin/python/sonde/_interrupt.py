"""Ctrl-C. No exception can cross the library or VTK's pipeline, so it waits until they return."""

from __future__ import annotations

import _signal as signal  # the public module spends 0.1 ms of an update on enumerations
import _thread
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any


class _Interrupting(int):
    """Signals again when VTK drops it, after the last instruction of the pass that gave it."""

    __del__ = staticmethod(_thread.interrupt_main)


class Interrupt:
    """Holds the signal back while a frame that `is_guarded` is on the stack."""

    def __init__(self, is_guarded: Callable[[FrameType], bool]) -> None:
        self._is_guarded = is_guarded
        self._handler: Any = None
        # For ParaView, whose proxies must learn of a change, and whose Python may have no handler.
        self.mark_outdated: Callable[[Any], None] = lambda algorithm: algorithm.Modified()
        self.needs_handler = True
        self._postponed: list[Any] = []
        self._pending = False

    def is_pending(self) -> bool:
        return self._pending and threading.current_thread() is threading.main_thread()

    def postpone(self, algorithm: Any) -> None:
        """Has it run again at the first update after the exception."""
        self._postponed.append(algorithm)

    def catch(self) -> bool:
        """True if release() is to follow."""
        if self._handler is not None or threading.current_thread() is not threading.main_thread():
            return False
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) and (self.needs_handler or handler == signal.SIG_IGN):
            return False
        self._handler = handler or signal.SIG_DFL
        signal.signal(signal.SIGINT, self._on_signal)
        return True

    def release(self, has_caught: bool) -> int:
        """Gives what the pass returns to VTK."""
        if has_caught and not self._pending:
            self._restore()
        return _Interrupting(1) if self.is_pending() else 1

    def _restore(self) -> Any:
        handler, self._handler = self._handler, None
        signal.signal(signal.SIGINT, handler)
        return handler or signal.default_int_handler

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        caller = frame
        while caller and not self._is_guarded(caller):
            caller = caller.f_back
        self._pending = caller is not None
        if self._pending:
            return
        while self._postponed:
            self.mark_outdated(self._postponed.pop())
        self._restore()(number, frame)
