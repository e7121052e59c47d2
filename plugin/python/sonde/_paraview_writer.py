"""A writer of the Python plugin, as a filter before a writer of ParaView's that writes nothing."""

from __future__ import annotations

from typing import Any

from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from ._paraview_session import Search
from ._paraview_status import note_unwritten


def _hand_input_on(relay: WriterRelay, _event: str) -> None:
    """Only the stage is to update the input, since it knows which steps and pieces it needs."""
    if relay.GetNumberOfInputConnections(0):
        relay.stage.SetInputConnection(relay.GetInputConnection(0, 0))
        relay.RemoveAllInputConnections(0)


class WriterRelay(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """Has the stage write whenever its own output is asked for, at the time that is asked for."""

    def __init__(self, stage: Any) -> None:
        self.stage = stage
        self._search = Search(type(stage).__name__.removeprefix("vtk"))
        super().__init__(nInputPorts=1, nOutputPorts=1, outputType="vtkTable")
        self.AddObserver("ModifiedEvent", _hand_input_on)

    def __getattr__(self, name: str) -> Any:
        """The proxy's commands set the stage's options."""
        return getattr(self.stage, name)

    def FillInputPortInformation(self, _port: int, information: Any) -> int:
        information.Set(self.INPUT_IS_OPTIONAL(), 1)
        return 1

    def RequestData(self, _request: Any, _inputs: Any, outputs: Any) -> int:
        output = outputs.GetInformationObject(0)
        has_time = output.Has(Pipeline.UPDATE_TIME_STEP())
        time = output.Get(Pipeline.UPDATE_TIME_STEP()) if has_time else None
        output.Remove(Pipeline.UPDATE_TIME_STEP())  # a time is chosen for one file
        output.Set(Pipeline.DATA_NOT_GENERATED(), 1)  # so that the next request comes here too
        if not self._write(time):
            note_unwritten(self.stage.GetFileName())
        return 1

    def _write(self, time: float | None) -> bool:
        """The proxy's own object shows the progress, and takes an abort."""
        shown = self._search.find(
            lambda writer: (
                writer.GetNumberOfInputConnections(0) and writer.GetInputAlgorithm() is self
            )
        )

        def show_progress(stage: Any, _event: str) -> None:
            shown.UpdateProgress(stage.GetProgress())
            if shown.GetAbortExecute():
                stage.SetAbortExecute(1)

        shown.SetAbortExecute(0)
        observer = self.stage.AddObserver("ProgressEvent", show_progress)
        try:
            return bool(self.stage.Write(time))
        finally:
            self.stage.RemoveObserver(observer)
