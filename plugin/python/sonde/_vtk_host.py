"""One pass of VTK's pipeline as a stage's host: its inputs, ranks, meshes and progress."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from ctypes import sizeof
from typing import Any

from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkDoubleArray, vtkUnsignedCharArray
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOInfovis import vtkDelimitedTextReader
from vtkmodules.vtkParallelCore import vtkCommunicator, vtkMultiProcessController

from ._library import Connection, Host
from ._stage import doubles
from ._vtk_data import allocate, lend, memory_at, release
from ._vtk_meshes import Meshes

EXCHANGE_TAG = 27182


def _guarded(callback: Callable[..., Any]) -> Callable[..., Any]:
    """After an exception ctypes would give the library an undefined result."""

    def call(_user: int, *arguments: Any) -> Any:
        try:
            return callback(*arguments)
        except Exception:
            traceback.print_exc()
            return 0

    return call


def _table_file(source: Any) -> tuple[str, str] | None:
    """The path and the chosen separators of a CSV reader that reads a whole file."""
    if source.IsA("vtkPVPostFilter"):
        source = source.GetInputAlgorithm(0, 0)
    if source.IsA("vtkMetaReader"):
        source = source.GetReader()
    if not isinstance(source, vtkDelimitedTextReader) or not source.GetFileName():
        return None
    if source.GetReadFromInputString() or source.GetMaxRecords():
        return None
    separators = source.GetFieldDelimiterCharacters()
    if separators in (None, ","):  # the default says nothing about the file
        return source.GetFileName(), ""
    separators += "\t" * source.GetAddTabFieldDelimiter()
    merges_tabs = source.GetMergeConsecutiveDelimiters() and "\t" in separators
    return source.GetFileName(), separators + " " * merges_tabs


class PipelineHost(Meshes):
    """Unless the pass `executes`, inputs are updated when the stage asks for them."""

    def __init__(self, algorithm: Any, executes: bool, is_interrupted: Callable[[], bool]) -> None:
        super().__init__()
        self._algorithm, self._executes = algorithm, executes
        self._is_interrupted = is_interrupted
        self._controller = vtkMultiProcessController.GetGlobalController()
        self._times: list[Any] = []
        self.ranks = max(self._controller.GetNumberOfProcesses(), 1) if self._controller else 1
        self.rank = self._controller.GetLocalProcessId() if self.ranks > 1 else 0

    def callbacks(self) -> Host:
        host = Host(bytes=sizeof(Host), rank=self.rank, ranks=self.ranks, release=release)
        fields: Any = Host._fields_
        for name, kind in fields:
            if callable(method := getattr(self, name, None)):
                setattr(host, name, kind(_guarded(method)))
        return host

    def progress(self, fraction: float) -> bool:
        self._algorithm.UpdateProgress(fraction)
        return not (self._algorithm.GetAbortExecute() or self._is_interrupted())

    def allocate(self, kind: int, components: int, tuples: int, owner: Any) -> int:
        address, owner[0] = allocate(kind, components, tuples)
        return address

    # ---- Inputs ----

    def request_share(self, port: int) -> Any:
        """Asks an input for this rank's share of all its data, and gives its information."""
        wanted = self._algorithm.GetInputInformation(port, 0)
        wanted.Set(Pipeline.UPDATE_PIECE_NUMBER(), self.rank)
        wanted.Set(Pipeline.UPDATE_NUMBER_OF_PIECES(), self.ranks)
        wanted.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        wanted.Set(Pipeline.EXACT_EXTENT(), 0)
        if wanted.Has(Pipeline.WHOLE_EXTENT()):
            wanted.Set(Pipeline.UPDATE_EXTENT(), wanted.Get(Pipeline.WHOLE_EXTENT()), 6)
        return wanted

    def _is_live(self, port: int) -> bool:
        no_going_back = getattr(Pipeline, "NO_PRIOR_TEMPORAL_ACCESS", None)  # since VTK 9.3
        if no_going_back and self._algorithm.GetInputInformation(port, 0).Has(no_going_back()):
            return True
        source = self._algorithm.GetInputAlgorithm(port, 0)
        while source.GetNumberOfInputPorts() and source.GetNumberOfInputConnections(0):
            source = source.GetInputAlgorithm(0, 0)
        return bool(source.IsA("vtkTrivialProducer") or source.IsA("vtkConduitSource"))

    def _times_of(self, port: int) -> list[float]:
        about = self._algorithm.GetInputInformation(port, 0)
        return (
            list(about.Get(Pipeline.TIME_STEPS()) or []) if about.Has(Pipeline.TIME_STEPS()) else []
        )

    def connection(self, port: int, connection: Any) -> bool:
        algorithm = self._algorithm
        if port >= algorithm.GetNumberOfInputPorts() or not algorithm.GetNumberOfInputConnections(
            port
        ):
            return False
        times = doubles(self._times_of(port))
        self._times.append(times)
        stamp = algorithm.GetInputExecutive(port, 0).GetPipelineMTime()
        connection[0] = Connection(times, len(times), self._is_live(port), stamp)
        return True

    def pull(self, port: int, time: Any) -> int:
        if time or not self._executes:
            wanted, times = self.request_share(port), self._times_of(port)
            if time:
                wanted.Set(Pipeline.UPDATE_TIME_STEP(), time[0])
            elif times and self._is_live(port):
                wanted.Set(Pipeline.UPDATE_TIME_STEP(), times[-1])
            elif times and not wanted.Has(Pipeline.UPDATE_TIME_STEP()):
                wanted.Set(Pipeline.UPDATE_TIME_STEP(), times[0])
            upstream = self._algorithm.GetInputExecutive(port, 0)
            output = self._algorithm.GetInputConnection(port, 0).GetIndex()
            if not (upstream.PropagateUpdateExtent(output) and upstream.UpdateData(output)):
                return 0
        source = self._algorithm.GetInputInformation(port, 0).Get(vtkDataObject.DATA_OBJECT())
        # A CSV reader's own table has lost empty cells and cut rows, so the stage reads the file.
        file = _table_file(self._algorithm.GetInputAlgorithm(port, 0)) if self.rank == 0 else None
        return 0 if source is None else lend(source, file)

    # ---- Ranks ----

    def reduce(self, own: int, result: int, count: int, how: int) -> None:
        operation = (vtkCommunicator.SUM_OP, vtkCommunicator.MIN_OP, vtkCommunicator.MAX_OP)[how]
        reduced = vtkDoubleArray()
        self._controller.AllReduce(
            numpy_to_vtk(memory_at(own, count, "float64")), reduced, operation
        )
        memory_at(result, count, "float64")[:] = vtk_to_numpy(reduced)

    def gather(self, own: int, result: int, sizes: Any) -> None:
        gathered = vtkUnsignedCharArray()
        self._controller.AllGatherV(
            numpy_to_vtk(memory_at(own, sizes[self.rank], "uint8")), gathered
        )
        memory_at(result, sum(sizes[: self.ranks]), "uint8")[:] = vtk_to_numpy(gathered)

    def exchange(self, outgoing: Any, sent: Any, incoming: Any, received: Any) -> None:
        """In each round the ranks pair off, and the lower sends first."""
        for turn in range(self.ranks):
            partner = (turn - self.rank) % self.ranks
            for sends in (self.rank < partner, self.rank > partner) if partner != self.rank else ():
                if sends and sent[partner]:
                    message = numpy_to_vtk(memory_at(outgoing[partner], sent[partner], "uint8"))
                    self._controller.Send(message, partner, EXCHANGE_TAG)
                elif not sends and received[partner]:
                    message = vtkUnsignedCharArray()
                    self._controller.Receive(message, partner, EXCHANGE_TAG)
                    memory_at(incoming[partner], received[partner], "uint8")[:] = vtk_to_numpy(
                        message
                    )
