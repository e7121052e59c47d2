"""Sonde's stages as VTK filters, such as vtkSondeCorrelationTracking, for VTK and PyVista."""

from __future__ import annotations

from ._stage import stage_names

__all__ = [f"vtkSonde{name}" for name in stage_names()]


def __getattr__(name: str) -> type:
    """A class is made at its first use, so that importing the package does not need VTK."""
    if name not in __all__:
        raise AttributeError(f"Sonde has no {name}. dir(sonde) lists its classes.")
    from ._vtk_filter import filter_class

    return filter_class(name.removeprefix("vtkSonde"))


def __dir__() -> list[str]:
    return __all__
