"""The Python plugin inside ParaView, where plugin/Sonde.xml names this module sonde_plugin."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from paraview.modules.vtkRemotingCore import vtkProcessModule
from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionPresets

from ._paraview_presets import presets
from ._paraview_session import proxies
from ._paraview_status import watch_writers
from ._paraview_subsets import SubsetGuard
from ._paraview_writer import WriterRelay
from ._vtk_filter import _interrupt

__all__ = ["SubsetGuard", "start"]


@functools.cache
def _offer_presets() -> None:
    """Those of the same name, which the user may have edited, are kept."""
    known = vtkSMTransferFunctionPresets.GetInstance()
    for name, preset in presets().items():
        if not known.HasPreset(name):
            known.AddPreset(name, preset)


def _mark_outdated(stage: Any) -> None:
    """A proxy that has been updated once does not ask its filter again."""
    stage.Modified()
    for proxy in proxies("vtkSMSourceProxy"):
        if proxy.GetClientSideObject() is stage:
            proxy.MarkModified(proxy)


@functools.cache
def _take_interrupts() -> None:
    process = vtkProcessModule.GetProcessModule()
    is_script = Path(process.GetProgramPath()).name.startswith(("pvpython", "pvbatch"))
    _interrupt.needs_handler = not is_script or process.GetNumberOfLocalPartitions() > 1
    _interrupt.mark_outdated = _mark_outdated


def start() -> None:
    """Runs before each of the plugin's objects is made."""
    scripted = (vtkProcessModule.PROCESS_CLIENT, vtkProcessModule.PROCESS_BATCH)
    if vtkProcessModule.GetProcessType() in scripted:
        _offer_presets()
        _take_interrupts()
        watch_writers()


def __getattr__(name: str) -> Callable[[], Any]:
    """What makes a stage's object for its proxy."""
    if not name.startswith("vtkSonde"):
        raise AttributeError(name)
    stage: type = getattr(importlib.import_module(__package__), name)
    return (lambda: WriterRelay(stage())) if name.endswith("Writer") else stage
