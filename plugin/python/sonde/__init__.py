"""Sonde's stages as VTK filters, such as vtkSondeCorrelationTracking, for VTK and PyVista."""

from __future__ import annotations

from ._library import lib
from ._stage import stage_names

__all__ = ["release_gpu_memory", *(f"vtkSonde{name}" for name in stage_names())]


def release_gpu_memory() -> None:
    """Gives back the GPU memory that the stages keep, ParaView's too. They stay usable."""
    lib.sonde_release_gpu_memory()


def __getattr__(name: str) -> type:
    """A class is made at its first use, so that importing the package does not need VTK."""
    if name not in __all__:
        raise AttributeError(f"Sonde has no {name}. dir(sonde) lists its classes.")
    from ._vtk_filter import filter_class

    return filter_class(name.removeprefix("vtkSonde"))


def __dir__() -> list[str]:
    return __all__
