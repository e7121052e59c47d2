"""As much of paraview.simple as the contract tests use, on the classes of the package sonde."""

from collections import namedtuple

import sonde
from vtkmodules import vtkCommonDataModel
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonTransforms import vtkTransform
from vtkmodules.vtkFiltersGeneral import (
    vtkGradientFilter,
    vtkImageDataToPointSet,
    vtkMultiBlockDataGroupFilter,
    vtkTransformFilter,
)

OutputPort = namedtuple("OutputPort", "Proxy Port")


def _connection(given):
    """ParaView's own proxies serve too."""
    proxy, port = given if isinstance(given, OutputPort) else (given, 0)
    return proxy.GetClientSideObject().GetOutputPort(port)


class Proxy:
    """Its attributes set the algorithm's inputs and properties."""

    def __init__(self, algorithm, ports=("Input",), **properties):
        vars(self).update(_algorithm=algorithm, _ports=ports, _given={})
        for name, value in properties.items():
            setattr(self, name, value)

    def __setattr__(self, name, value):
        self._given[name] = value
        if name in self._ports:
            self._algorithm.SetInputConnection(self._ports.index(name), _connection(value))
        else:
            getattr(self._algorithm, f"Set{name}")(value)

    def GetClientSideObject(self):
        return self._algorithm

    def UpdatePipeline(self, time=None):
        if not self._algorithm.GetNumberOfOutputPorts():
            self._algorithm.Write()
        elif time is None:
            self._algorithm.Update()
        else:
            self._algorithm.UpdateTimeStep(time)

    def send_again(self):
        for name, value in list(self._given.items()):
            setattr(self, name, value)


class _Scripted(VTKPythonAlgorithmBase):
    def __init__(self, kind, information_script, script):
        super().__init__(nInputPorts=0, outputType="vtkDataObject")
        self.kind, self.information_script, self.script = kind, information_script, script

    def RequestDataObject(self, *_):
        port, key = self.GetOutputInformation(0), vtkCommonDataModel.vtkDataObject.DATA_OBJECT()
        port.Set(key, getattr(vtkCommonDataModel, self.kind)())
        return 1

    def RequestInformation(self, *_):
        exec(self.information_script, {"self": self})
        return 1

    def RequestData(self, *_):
        exec(self.script, {"self": self})
        return 1


def ProgrammableSource(OutputDataSetType, ScriptRequestInformation, Script=""):
    kind = OutputDataSetType.replace("Multiblock", "MultiBlock")
    return Proxy(_Scripted(kind, ScriptRequestInformation, Script))


def GroupDatasets(Input):
    group = vtkMultiBlockDataGroupFilter()
    for member in Input:
        group.AddInputConnection(_connection(member))
    return Proxy(group)


def Gradient(Input, ScalarArray):
    gradient = vtkGradientFilter()
    gradient.SetInputScalars(["POINTS", "CELLS"].index(ScalarArray[0]), ScalarArray[1])
    return Proxy(gradient, Input=Input, ResultArrayName="Gradient")


def ImageDataToPointSet(Input):
    return Proxy(vtkImageDataToPointSet(), Input=Input)


def turned_about_z(source, degrees):
    turn = vtkTransform()
    turn.RotateZ(degrees)
    return Proxy(vtkTransformFilter(), Input=source, Transform=turn, TransformAllInputVectors=True)


def __getattr__(name):
    kind = getattr(sonde, f"vtk{name}")
    ports = [port["name"] for port in kind._description["inputs"]]
    return lambda **properties: Proxy(kind(), ports, **properties)


def __dir__():
    stages = [name.removeprefix("vtk") for name in dir(sonde) if name.startswith("vtkSonde")]
    return [*globals(), *stages]
