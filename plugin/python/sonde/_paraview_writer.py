"""A writer of the Python plugin, as a filter before a writer of ParaView's that writes nothing."""

from __future__ import annotations

import functools
import weakref
from typing import Any

from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from ._paraview_session import Search
from ._paraview_status import note_unwritten
from ._vtk_ranks import Ranks


def _hand_input_on(stage: Any, relay: WriterRelay, _event: str) -> None:
    """Only the stage is to update the input, since it knows which steps and pieces it needs."""
    if relay.GetNumberOfInputConnections(0):
        stage.SetInputConnection(relay.GetInputConnection(0, 0))
        relay.RemoveAllInputConnections(0)
        relay.UpdateDataObject()  # now, since making it clears the time that is asked for


class WriterRelay(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """Has the stage write whenever its own output is asked for, at the time that is asked for."""

    def __init__(self, stage: Any) -> None:
        # The observer owns the stage. An attribute would outlive the relay, with all the input.
        self._stage: Any = weakref.ref(stage)
        self._search = Search(type(stage).__name__.removeprefix("vtk"))
        self._last_step: tuple[str, float | None] = "", None
        self._has_warned = False
        super().__init__(nInputPorts=1, nOutputPorts=1, outputType="vtkTable")
        self.AddObserver("ModifiedEvent", functools.partial(_hand_input_on, stage))

    def __getattr__(self, name: str) -> Any:
        """The proxy's commands set the stage's options."""
        return getattr(self._stage(), name)

    def FillInputPortInformation(self, _port: int, information: Any) -> int:
        information.Set(self.INPUT_IS_OPTIONAL(), 1)
        return 1

    def RequestData(self, _request: Any, _inputs: Any, outputs: Any) -> int:
        output = outputs.GetInformationObject(0)
        has_time = output.Has(Pipeline.UPDATE_TIME_STEP())
        time = output.Get(Pipeline.UPDATE_TIME_STEP()) if has_time else None
        output.Remove(Pipeline.UPDATE_TIME_STEP())  # a time is chosen for one file
        output.Set(Pipeline.DATA_NOT_GENERATED(), 1)  # so that the next request comes here too
        if self._write(time):
            self._warn_of_replaced_step(self.GetFileName(), time)
        else:
            note_unwritten(self.GetFileName())
        return 1

    def _feeds(self, writer: Any) -> bool:
        return writer.GetNumberOfInputConnections(0) > 0 and writer.GetInputAlgorithm() is self

    def _write(self, time: float | None) -> bool:
        """The proxy's own object shows the progress, and takes an abort."""
        stage, shown = self._stage(), self._search.find(self._feeds)

        def show_progress(*_event: object) -> None:
            shown.UpdateProgress(stage.GetProgress())
            if shown.GetAbortExecute():
                stage.SetAbortExecute(1)

        shown.SetAbortExecute(0)
        observer = stage.AddObserver("ProgressEvent", show_progress)
        try:
            return bool(stage.Write(time))
        finally:
            stage.RemoveObserver(observer)

    def _warn_of_replaced_step(self, path: str, time: float | None) -> None:
        (last_path, last_time), self._last_step = self._last_step, (path, time)
        if path != last_path or time == last_time or None in (time, last_time):
            return
        if not self._has_warned and Ranks().rank == 0:
            self._stage()._report(
                "Warning",
                f"Each time step replaces the one before in '{path}'. To keep them, give each its "
                "own FileName, in an extractor with {timestep}.",
            )
        self._has_warned = True
