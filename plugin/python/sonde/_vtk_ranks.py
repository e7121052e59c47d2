"""The collective callbacks of sonde_host, on VTK's global controller."""

from __future__ import annotations

from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
from vtkmodules.vtkParallelCore import vtkCommunicator, vtkMultiProcessController

from ._library import DTYPES
from ._vtk_arrays import view

EXCHANGE_TAG = 27182
OPERATIONS = (vtkCommunicator.SUM_OP, vtkCommunicator.MIN_OP, vtkCommunicator.MAX_OP)


def _view(address: int | None, dtype: str, count: int) -> Any:
    return view(address if count else None, DTYPES.index(dtype), 1, count)


class Ranks:
    """Messages stay in the library's memory: a rank that failed to copy one would hang the rest."""

    def __init__(self) -> None:
        self._controller = vtkMultiProcessController.GetGlobalController()
        self.ranks = max(self._controller.GetNumberOfProcesses(), 1) if self._controller else 1
        self.rank = self._controller.GetLocalProcessId() if self.ranks > 1 else 0

    def reduce(self, own: int, result: int, count: int, how: int) -> None:
        sent, received = _view(own, "float64", count), _view(result, "float64", count)
        self._controller.AllReduce(sent, received, OPERATIONS[how])

    def gather(self, own: int, result: int, sizes: Any) -> None:
        received = _view(result, "uint8", sum(sizes[: self.ranks]))
        self._controller.AllGatherV(_view(own, "uint8", sizes[self.rank]), received)

    def exchange(self, outgoing: Any, sent: Any, incoming: Any, received: Any) -> None:
        """In each round the ranks pair off, and the lower sends first."""
        for turn in range(self.ranks):
            partner = (turn - self.rank) % self.ranks
            for sends in (self.rank < partner, self.rank > partner) if partner != self.rank else ():
                if sends and sent[partner]:
                    message = _view(outgoing[partner], "uint8", sent[partner])
                    self._controller.Send(message, partner, EXCHANGE_TAG)
                elif not sends and received[partner]:
                    message = _view(incoming[partner], "uint8", received[partner])
                    self._controller.Receive(message, partner, EXCHANGE_TAG)

    def first_text(self, own: str) -> str:
        """Collective: the text of the lowest rank that has one."""
        if self.ranks == 1:
            return own
        sent = np.frombuffer(own.encode(errors="backslashreplace") + b"\0", np.uint8)
        received = vtkUnsignedCharArray()
        self._controller.AllGatherV(_view(sent.ctypes.data, "uint8", sent.size), received)
        return bytes(memoryview(received)).lstrip(b"\0").partition(b"\0")[0].decode()
