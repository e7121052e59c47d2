"""Makes a stage a VTK filter, with methods that follow from its table of options."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from ctypes import byref, c_double
from types import FrameType
from typing import Any

import numpy as np
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkObject, vtkOutputWindow
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataObjectTypes
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from ._interrupt import Interrupt
from ._library import PORT_ANY, PORT_CHOSEN, PORT_LIKE_INPUT, PORT_TABLE, Numbers, lib
from ._stage import Stage, doubles
from ._vtk_data import grid_of, take
from ._vtk_host import PipelineHost

# For the ports' kinds up to SONDE_PORT_POINTS.
OUTPUT_TYPES = ("vtkImageData", "vtkTable", "vtkPolyData")


def _has_failed_upstream(algorithm: Any) -> bool:
    sources = [
        algorithm.GetInputAlgorithm(port, number)
        for port in range(algorithm.GetNumberOfInputPorts())
        for number in range(algorithm.GetNumberOfInputConnections(port))
    ]
    return any(
        source.GetErrorMessage()
        if isinstance(source, StageFilter)
        else _has_failed_upstream(source)
        for source in sources
    )


class StageFilter(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """A stage that fails reports one error on the first rank, and leaves its outputs empty."""

    _description: Any = None

    def __init__(self) -> None:
        self._stage, self._error = Stage(self._description["name"]), ""
        ports = len(self._description["inputs"]), len(self._description["outputs"])
        super().__init__(nInputPorts=ports[0], nOutputPorts=ports[1])

    def GetErrorMessage(self) -> str:
        """Why the last update failed, on every rank. Empty after a success."""
        return self._error

    def SetInputData(self, *port_and_data: Any) -> None:
        """Takes the data, or a port and the data."""
        self.SetInputDataObject(*port_and_data)

    def GetOutput(self, port: int = 0) -> Any:
        return self.GetOutputDataObject(port)

    def CanReadFile(self, path: str) -> int:
        return int(lib.sonde_stage_can_read(self._stage.handle, os.fsencode(path)))

    def Write(self) -> int:
        """Runs a writer, and gives 1 on success."""
        self.Modified()
        self.Update()
        return int(not self._error)

    def _gives(self, port: int, now: bool = False) -> int:
        return int(lib.sonde_stage_output_kind(self._stage.handle, port, now))

    def _first_input(self, port: int) -> Any:
        """If this output may be a copy of it."""
        if self._gives(port) != PORT_LIKE_INPUT or not self.GetNumberOfInputConnections(0):
            return None
        return self.GetInputInformation(0, 0).Get(vtkDataObject.DATA_OBJECT())

    def FillInputPortInformation(self, port: int, information: Any) -> int:
        takes = lib.sonde_stage_input_kind(self._stage.handle, port)
        information.Set(self.INPUT_IS_OPTIONAL(), 1)  # the stage words a missing input better
        # Without the composite type, the pipeline would run the filter once for each block.
        for name in ("vtkTable", "vtkDataSet", "vtkCompositeDataSet"):
            if takes == PORT_ANY or (takes == PORT_TABLE) == (name == "vtkTable"):
                information.Append(self.INPUT_REQUIRED_DATA_TYPE(), name)
        return 1

    def FillOutputPortInformation(self, port: int, information: Any) -> int:
        names = dict(enumerate(OUTPUT_TYPES))
        information.Set(
            vtkDataObject.DATA_TYPE_NAME(), names.get(self._gives(port), "vtkDataObject")
        )
        return 1

    def ProcessRequest(self, request: Any, _inputs: Any, output_vector: Any) -> int:
        has_caught = _interrupt.catch()
        try:
            self._serve(request, output_vector)
        finally:
            result = _interrupt.release(has_caught)
        return result

    def _serve(self, request: Any, output_vector: Any) -> None:
        outputs = [
            output_vector.GetInformationObject(i) for i in range(self.GetNumberOfOutputPorts())
        ]
        host = PipelineHost(self, request.Has(Pipeline.REQUEST_DATA()), _interrupt.is_pending)
        callbacks = host.callbacks()
        lib.sonde_stage_set_host(self._stage.handle, callbacks)
        asker = outputs[max(request.Get(Pipeline.FROM_OUTPUT_PORT()), 0)] if outputs else None
        time = self._request_piece(host, asker)
        try:
            if request.Has(Pipeline.REQUEST_DATA_OBJECT()):
                self._create_outputs(outputs)
            elif request.Has(Pipeline.REQUEST_INFORMATION()):
                self._describe_outputs(outputs)
            elif request.Has(Pipeline.REQUEST_UPDATE_EXTENT()):
                self._request_inputs(host, time)
            elif request.Has(Pipeline.REQUEST_DATA()):
                self._execute(host, time, outputs)
        finally:
            lib.sonde_stage_release_outputs(self._stage.handle)

    def _request_piece(self, host: PipelineHost, asker: Any) -> Any:
        """Gives the time that is asked for. One who streams gets everything as the first piece."""
        if asker is None:
            return None
        piece = asker.Get(Pipeline.UPDATE_PIECE_NUMBER())
        by_ranks = (piece, asker.Get(Pipeline.UPDATE_NUMBER_OF_PIECES())) == (host.rank, host.ranks)
        layers = asker.Get(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS()) if by_ranks else 0
        lib.sonde_stage_request(self._stage.handle, host.ranks > 1 or piece == 0, layers)
        has_time = asker.Has(Pipeline.UPDATE_TIME_STEP())
        return doubles([asker.Get(Pipeline.UPDATE_TIME_STEP())]) if has_time else None

    def _create_outputs(self, outputs: list[Any]) -> None:
        for port, output in enumerate(outputs):
            source = self._first_input(port)
            # What a composite holds is known only once it has been updated.
            is_composite = source is not None and source.IsA("vtkCompositeDataSet")
            if is_composite:
                self.GetInputAlgorithm(0, 0).UpdateInformation()
            gives = self._gives(port, is_composite or self._gives(port) == PORT_CHOSEN)
            like_input = source is not None and not source.IsA("vtkImageData")
            otherwise = source.GetClassName() if like_input else "vtkImageData"
            name = dict(enumerate(OUTPUT_TYPES)).get(gives, otherwise)
            present = output.Get(vtkDataObject.DATA_OBJECT())
            if present is None or present.GetClassName() != name:
                output.Set(vtkDataObject.DATA_OBJECT(), vtkDataObjectTypes.NewDataObject(name))

    def _describe_outputs(self, outputs: list[Any]) -> None:
        """A failure is not reported here, since running the stage meets it again."""
        lib.sonde_stage_describe(self._stage.handle)
        times = Numbers()
        steps = lib.sonde_stage_times(self._stage.handle, byref(times))
        for port, output in enumerate(outputs):
            if output.Get(vtkDataObject.DATA_OBJECT()).IsA("vtkImageData"):
                keys = (
                    Pipeline.WHOLE_EXTENT,
                    vtkDataObject.ORIGIN,
                    vtkDataObject.SPACING,
                    vtkDataObject.DIRECTION,
                )
                for key, values in zip(
                    keys, grid_of(lib.sonde_stage_output(self._stage.handle, port))
                ):
                    output.Set(key(), values, len(values))
            elif self._gives(port) != PORT_LIKE_INPUT:
                output.Remove(Pipeline.WHOLE_EXTENT())
            if steps >= 0:
                output.Remove(Pipeline.TIME_STEPS())
                output.Remove(Pipeline.TIME_RANGE())
            if steps > 0:
                output.Set(Pipeline.TIME_STEPS(), times[:steps], steps)
                output.Set(Pipeline.TIME_RANGE(), [times[0], times[steps - 1]], 2)
            # The input's active arrays, which the pipeline has copied, are not the output's.
            output.Remove(vtkDataObject.POINT_DATA_VECTOR())
            output.Remove(vtkDataObject.CELL_DATA_VECTOR())
            output.Set(self.CAN_HANDLE_PIECE_REQUEST(), 1)

    def _request_inputs(self, host: PipelineHost, time: Any) -> None:
        self.SetAbortExecute(0)  # an abort holds for one run
        for port in range(self.GetNumberOfInputPorts()):
            if self.GetNumberOfInputConnections(port):
                host.request_share(port)
        first = c_double()
        if lib.sonde_stage_first_time(self._stage.handle, time, byref(first)):
            self.GetInputInformation(0, 0).Set(Pipeline.UPDATE_TIME_STEP(), first.value)

    def _execute(self, host: PipelineHost, time: Any, outputs: list[Any]) -> None:
        results = [output.Get(vtkDataObject.DATA_OBJECT()) for output in outputs]
        for result in results:
            result.Initialize()
        lib.sonde_stage_run(self._stage.handle, time)
        self._error = self._stage.error()
        for port, (output, result) in enumerate(zip(outputs, results)):
            if not self._error:
                take(
                    lib.sonde_stage_output(self._stage.handle, port),
                    self._first_input(port),
                    result,
                )
            # Or the pipeline would run the filter again on the ranks whose piece is not the whole.
            if output.Has(Pipeline.WHOLE_EXTENT()):
                whole = output.Get(Pipeline.WHOLE_EXTENT())
                result.GetInformation().Set(vtkDataObject.ALL_PIECES_EXTENT(), whole, 6)
        if self._error and _interrupt.is_pending():
            _interrupt.postpone(self)
        elif host.rank == 0 and self._error and not _has_failed_upstream(self):
            self._report("Error", self._error)
        for warning in self._stage.warnings() if host.rank == 0 else []:
            self._report("Warning", warning)

    def _report(self, kind: str, message: str) -> None:
        """As VTK's own filters do: to an observer, or else to the output window."""
        text = f"{kind}: {type(self).__name__}: {message}\n"
        if self.HasObserver(f"{kind}Event"):
            self.InvokeEvent(f"{kind}Event", text)
        elif vtkObject.GetGlobalWarningDisplay():
            getattr(vtkOutputWindow.GetInstance(), f"Display{kind}Text")(text)


def _serves_a_stage(frame: FrameType) -> bool:
    """VTK enters Python through its base class, which hands the request on."""
    return frame.f_code.co_name == "ProcessRequest" and any(
        isinstance(value, StageFilter) for value in frame.f_locals.values()
    )


_interrupt = Interrupt(_serves_a_stage)


def _flat(arguments: tuple[Any, ...]) -> list[Any]:
    """Several values may come one by one or as a sequence."""
    return list(arguments[0] if len(arguments) == 1 and np.ndim(arguments[0]) else arguments)


def _methods(option: dict[str, Any]) -> Iterator[tuple[str, Callable[..., Any]]]:
    name, is_list = option["name"], option["kind"] in ("numbers", "texts", "files")

    def get(self: StageFilter) -> Any:
        values = self._stage.get(name)
        values = [int(value) for value in values] if option["whole"] else values
        return tuple(values) if is_list or len(values) > 1 else values[0]

    def set_(self: StageFilter, *values: Any) -> None:
        before = self._stage.get(name)
        self._stage.set(name, _flat(values))
        if self._stage.get(name) != before:
            self.Modified()

    def add(self: StageFilter, *values: Any) -> None:
        self._stage.add(name, _flat(values))
        self.Modified()

    def clear(self: StageFilter) -> None:
        set_(self)

    verbs: dict[str, Callable[..., Any]] = {"Get": get, "Set": set_}
    for verb, method in {**verbs, **({"Add": add, "Clear": clear} if is_list else {})}.items():
        method.__name__ = method.__qualname__ = verb + name
        method.__doc__ = option["help"] + (
            f" Allowed: {option['range']}." if option["range"] else ""
        )
        yield verb + name, method


@functools.cache
def filter_class(name: str) -> type:
    description = Stage(name).description()
    members = dict(method for option in description["options"] for method in _methods(option))
    about = {"__doc__": f"{description['purpose']} {description['help']}", "__module__": "sonde"}
    return type(
        f"vtkSonde{name}", (StageFilter,), {**members, **about, "_description": description}
    )
