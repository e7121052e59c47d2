"""Gives back what the stages keep between calls."""

from __future__ import annotations

from ._library import lib
from ._running import release_idle_stages


def release_gpu_memory() -> None:
    """Gives back the GPU memory that the stages keep, ParaView's too. They stay usable."""
    lib.sonde_release_gpu_memory()


def release_memory() -> None:
    """Gives back all that the functions keep for later calls, such as their plans. Results stay."""
    release_idle_stages()
    release_gpu_memory()
