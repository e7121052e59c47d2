"""One pass of VTK's pipeline as a stage's host: its inputs, ranks, meshes and progress."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import sizeof
from typing import Any

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOInfovis import vtkDelimitedTextReader

from ._library import Connection, Host, lib
from ._stage import doubles
from ._vtk_arrays import allocate, encoded, hold, release
from ._vtk_data import Loan
from ._vtk_meshes import Meshes
from ._vtk_ranks import Ranks

# The hosts of the passes under way, by the number that their callbacks get as `user`.
_serving: dict[int, PipelineHost] = {}


def _relay(name: str) -> Callable[..., Any]:
    """After an exception ctypes would print it, and give the library an undefined result."""

    def call(user: int, *arguments: Any) -> Any:
        host = _serving[user]
        try:
            return getattr(host, name)(*arguments)
        except BaseException as failure:
            host.note_failure(failure)
            return 0

    return call


def _table_file(source: Any) -> tuple[bytes, bytes] | None:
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
        return encoded(source.GetFileName()), b""
    separators += "\t" * source.GetAddTabFieldDelimiter()
    merges_tabs = source.GetMergeConsecutiveDelimiters() and "\t" in separators
    return encoded(source.GetFileName()), encoded(separators + " " * merges_tabs)


class PipelineHost(Meshes, Ranks):
    """The stage's host within a `with`. Unless the pass `executes`, a pull updates the input.

    `loans` has the inputs that earlier passes of this update have described, by port.
    """

    def __init__(
        self,
        algorithm: Any,
        loans: dict[int, Loan],
        executes: bool,
        is_interrupted: Callable[[], bool],
    ) -> None:
        Meshes.__init__(self)
        Ranks.__init__(self)
        self._algorithm, self._loans, self._executes = algorithm, loans, executes
        self._is_interrupted = is_interrupted
        self._stage = algorithm._stage.handle
        self._connections: dict[int, Connection] = {}
        self._exit: BaseException | None = None
        self.failure = ""  # what has gone wrong in Python, where the library cannot know of it

    def __enter__(self) -> PipelineHost:
        callbacks = Host.from_buffer_copy(_CALLBACKS)
        callbacks.user, callbacks.rank, callbacks.ranks = id(self), self.rank, self.ranks
        _serving[id(self)] = self
        lib.sonde_stage_set_host(self._stage, callbacks)
        return self

    def __exit__(self, *_exception: object) -> None:
        lib.sonde_stage_release_outputs(self._stage)
        del _serving[id(self)]
        if self._exit:
            raise self._exit

    def note_failure(self, failure: BaseException) -> None:
        if not isinstance(failure, Exception):  # such as sys.exit() in a signal's handler
            self._exit = failure
        self.failure = self.failure or (
            "Memory ran out. Use a smaller input, or more ranks."
            if isinstance(failure, MemoryError)
            else f"VTK's data could not be used ({type(failure).__name__}: {failure}). Check the "
            "stage or the file that the input comes from."
        )

    def progress(self, fraction: float) -> bool:
        self._algorithm.UpdateProgress(fraction)
        return not (self._algorithm.GetAbortExecute() or self._is_interrupted() or self.failure)

    def allocate(self, kind: int, components: int, tuples: int, owner: Any) -> int:
        try:
            array, address = allocate(kind, components, tuples)
        except MemoryError:
            return 0  # the stage knows what sets the size
        owner[0] = hold(array)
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

    def _connection(self, port: int) -> Connection:
        if port not in self._connections:
            about, steps = self._algorithm.GetInputInformation(port, 0), Pipeline.TIME_STEPS()
            times = doubles(about.Has(steps) and about.Get(steps) or ())
            stamp = self._algorithm.GetInputExecutive(port, 0).GetPipelineMTime()
            self._connections[port] = Connection(times, len(times), self._is_live(port), stamp)
        return self._connections[port]

    def connection(self, port: int, connection: Any) -> bool:
        algorithm = self._algorithm
        is_connected = port < algorithm.GetNumberOfInputPorts() and bool(
            algorithm.GetNumberOfInputConnections(port)
        )
        if is_connected:
            connection[0] = self._connection(port)
        return is_connected

    def _update(self, port: int, time: Any) -> bool:
        wanted, series = self.request_share(port), self._connection(port)
        if time:
            wanted.Set(Pipeline.UPDATE_TIME_STEP(), time[0])
        elif series.time_count and series.is_live:
            wanted.Set(Pipeline.UPDATE_TIME_STEP(), series.times[series.time_count - 1])
        # Else the step that was asked for last is the one most likely to be there already.
        elif series.time_count and not wanted.Has(Pipeline.UPDATE_TIME_STEP()):
            wanted.Set(Pipeline.UPDATE_TIME_STEP(), series.times[0])
        upstream = self._algorithm.GetInputExecutive(port, 0)
        output = self._algorithm.GetInputConnection(port, 0).GetIndex()
        return bool(upstream.PropagateUpdateExtent(output) and upstream.UpdateData(output))

    def pull(self, port: int, time: Any) -> int:
        algorithm = self._algorithm
        if (time or not self._executes) and not self._update(port, time):
            return 0
        # A filter such as Append makes data that look whole of what a failed stage has left.
        if not algorithm.GetNumberOfOutputPorts() and algorithm._has_failed_upstream():
            return 0
        source = vtkDataObject.GetData(algorithm.GetInputInformation(port, 0))
        if source is None:
            return 0
        loan, earlier = Loan(source), self._loans.pop(port, None)
        loan = earlier if earlier and earlier.stamp == loan.stamp else loan
        # A CSV reader's own table has lost empty cells and cut rows, so the stage reads the file.
        reads_file = self.rank == 0 and source.IsA("vtkTable")
        data = loan.give(_table_file(algorithm.GetInputAlgorithm(port, 0)) if reads_file else None)
        # The loan of a step would keep it in memory beside the next.
        if not self._executes and loan.is_lasting and self._connection(port).time_count < 2:
            self._loans[port] = loan
        return data


def _callbacks() -> Host:
    host = Host(bytes=sizeof(Host), release=release)
    fields: Any = Host._fields_
    for name, kind in fields:
        if callable(getattr(PipelineHost, name, None)):
            setattr(host, name, kind(_relay(name)))
    return host


_CALLBACKS = _callbacks()
