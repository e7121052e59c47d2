"""With SONDE_FAIL_IF_UNWRITTEN=1, a file that a script has asked for and not got makes the exit
status 1. ParaView's writers raise no exception."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
from typing import Any

from vtkmodules.util.misc import calldata_type
from vtkmodules.vtkCommonCore import VTK_STRING, vtkOutputWindow, vtkTimeStamp
from vtkmodules.vtkParallelCore import vtkMultiProcessController

from ._paraview_session import proxies, session
from ._vtk_filter import has_failed_upstream

_watched: list[Any] = []  # the sessions' progress handlers


@functools.cache
def _fail_at_exit() -> None:
    """As the process's last act: an exit from Python would skip its files' and MPI's clean-up."""
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc.exit, ctypes.c_void_p(1), None)


def note_unwritten(path: str) -> None:
    if _watched:
        file = f"'{path}'" if path else "a file"
        print(f"sonde: {file} could not be written; see the errors above.", file=sys.stderr)
        _fail_at_exit()


@calldata_type(VTK_STRING)  # type: ignore[untyped-decorator]
def _note_complaint(_window: Any, _event: str, text: str) -> None:
    """A full disk or a missing folder is known only by a writer's error message."""
    if re.search(r"(Writer\w*|vtkSMExtractsController)\.cxx, line", text):
        note_unwritten("")


def _judge_writers(since: int) -> None:
    """What ParaView's own writers have written behind a failed stage is empty."""
    for writer in (proxy.GetClientSideObject() for proxy in proxies("vtkSMWriterProxy")):
        if writer is not None and writer.GetMTime() > since and has_failed_upstream(writer):
            note_unwritten(writer.GetFileName())


def watch_writers() -> None:
    """Only on the first rank, or mpiexec might prefer another's status to the script's own."""
    if os.environ.get("SONDE_FAIL_IF_UNWRITTEN") != "1" or sys.platform != "linux":
        return
    rank = vtkMultiProcessController.GetGlobalController().GetLocalProcessId()
    progress = session().GetProgressHandler()
    if rank > 0 or progress in _watched:
        return
    if not _watched:
        vtkOutputWindow.GetInstance().AddObserver("ErrorEvent", _note_complaint)
    # These enclose each update, and a writer marks itself as modified when it is to write.
    start = vtkTimeStamp()
    progress.AddObserver("StartEvent", lambda *_: start.Modified())
    progress.AddObserver("EndEvent", lambda *_: _judge_writers(start.GetMTime()))
    _watched.append(progress)
