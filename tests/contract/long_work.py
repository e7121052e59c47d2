"""Starts work of hours, interrupts it as Ctrl-C does, and goes on. The argument names the host."""

import os
import signal
import subprocess
import sys

signal.alarm(300)
if sys.argv[1] == "paraview":
    from paraview import simple

    image = simple.Wavelet(WholeExtent=[0, 127] * 3)
    pulse = simple.SondeRFPulse(PulseDuration=100, RasterTime=0.001)
    spins = simple.SondeBlochSimulation(
        Input=image, Waveform=pulse, Backend="CPU", Threads=1, SpinsPerVoxel=[4, 4, 4]
    )
    last = simple.Shrink(Input=spins)
    update, algorithm = last.UpdatePipeline, spins.GetClientSideObject()
else:
    import sonde
    from vtkmodules.vtkImagingCore import vtkRTAnalyticSource

    image, pulse = vtkRTAnalyticSource(), sonde.vtkSondeRFPulse()
    image.SetWholeExtent(0, 127, 0, 127, 0, 127)
    pulse.SetPulseDuration(100)
    pulse.SetRasterTime(0.001)
    algorithm, last = sonde.vtkSondeBlochSimulation(), sonde.vtkSondeRunningDifference()
    algorithm.SetBackend("CPU")
    algorithm.SetThreads(1)
    algorithm.SetSpinsPerVoxel(4, 4, 4)
    for port, source in enumerate((image, pulse)):
        algorithm.SetInputConnection(port, source.GetOutputPort())
        last.SetInputConnection(port, algorithm.GetOutputPort())
    update = last.Update
    sonde.release_gpu_memory()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it


def is_interrupted():
    """The signal comes from another process, once a line has been shown on standard error."""
    command = f"timeout 100 head -n 1; kill -INT {os.getpid()}"
    sender = subprocess.Popen(["sh", "-c", command], stdin=reader)
    os.dup2(writer, 2)
    try:
        update()
    except KeyboardInterrupt:
        return sender.wait() == 0
    finally:
        os.dup2(terminal, 2)
        sender.kill()
    return False


reader, writer = os.pipe()
terminal = os.dup(2)
handler = signal.getsignal(signal.SIGINT)
for _ in range(2):  # the second update must start the work again
    assert is_interrupted()
    assert algorithm.GetOutputDataObject(0).GetNumberOfPoints() == 0
assert signal.getsignal(signal.SIGINT) in (handler, handler or signal.SIG_DFL)

if sys.argv[1] == "paraview":
    image.WholeExtent = [0, 1, 0, 1, 0, 0]
else:
    image.SetWholeExtent(0, 1, 0, 1, 0, 0)
update()
print("points:", algorithm.GetOutputDataObject(0).GetNumberOfPoints())
