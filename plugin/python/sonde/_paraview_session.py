"""The server's side of ParaView's session."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# Without these, Python would see only the base classes of the session and its objects.
import paraview.modules.vtkRemotingServerManager  # noqa: F401
from paraview.modules.vtkRemotingCore import vtkProcessModule
from vtkmodules.vtkCommonCore import vtkCollection

FARTHEST = 1 << 22


def session() -> Any:
    process = vtkProcessModule.GetProcessModule()
    return process.GetActiveSession() or process.GetSession()


def proxies(kind: str) -> list[Any]:
    """Those of this class that have their VTK objects."""
    objects = vtkCollection()
    session().GetAllRemoteObjects(objects)
    return [proxy for proxy in objects if proxy.IsA(kind) and proxy.GetObjectsCreated()]


class Search:
    """Finds the VTK object of a proxy, which ParaView does not show to that of its subproxy.

    The session lists no objects, but numbers them as they come. So the search goes outwards from
    where the last one ended.
    """

    _last = 1

    def __init__(self, proxy_name: str) -> None:
        self._name, self._start = proxy_name, 0

    def find(self, is_wanted: Callable[[Any], bool]) -> Any:
        helper_of, start = session().GetSIObject, self._start or Search._last
        for distance in range(FARTHEST):
            for number in (start + distance, max(start - distance, 1)):
                helper = helper_of(number)
                if helper is None or not helper.IsA("vtkSISourceProxy"):
                    continue
                if helper.GetXMLName() == self._name and is_wanted(helper.GetVTKObject()):
                    Search._last = self._start = number
                    return helper.GetVTKObject()
        raise LookupError(f"ParaView's session has no such {self._name}.")
