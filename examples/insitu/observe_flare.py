# script-version: 2.0
"""A Catalyst script: AIA's view of the running flare, and the wave in running differences."""

from paraview import catalyst, simple

EVERY = 10  # steps between images
EVERY_PICTURE = 50
PLACE = "Position" if simple.GetParaViewVersion() < (5, 13) else "Translation"  # of a display

options = catalyst.Options()
options.ExtractsOutputDirectory = "."
options.GlobalTrigger = "TimeStep"
options.GlobalTrigger.Frequency = EVERY

simulation = simple.TrivialProducer(registrationName="input")
aia = simple.SondeEUVImage(
    Input=simulation, ViewInclination=30, PeriodicSides=1, VelocityScale=1e-5
)
wave = simple.SondeRunningDifference(Input=aia, ImageArray="AIA193")
for name, stage in (("aia", aia), ("wave", wave)):
    simple.CreateExtractor("FITS", stage).Writer.FileName = name + "_{timestep:06d}.fits"

view = simple.CreateRenderView(ViewSize=[896, 512], OrientationAxesVisibility=0)
for stage, array, preset, limits, shift in (
    (aia, "AIA193", "Sonde AIA 193", (400, 1400), -1.06e10),
    (wave, "Difference", "Grayscale", (-80, 80), 1.06e10),
):
    shown = simple.Show(stage, view, Representation="Surface", Ambient=1, Diffuse=0)
    shown.ColorArrayName = ["POINTS", array]
    setattr(shown, PLACE, [shift, 0, 0])
    shown.LookupTable = simple.GetColorTransferFunction(array)
    shown.LookupTable.ApplyPreset(preset, True)
    shown.LookupTable.NanColor = [0.5] * 3  # the first image has no difference
    shown.LookupTable.AutomaticRescaleRangeMode = "Never"
    shown.LookupTable.RescaleTransferFunction(*limits)

view.CameraParallelProjection, view.CameraParallelScale = 1, 1.22e10
middle = -2.25e9  # the tilt moves the level at 45 Mm this far along x
view.CameraFocalPoint, view.CameraPosition = [middle, 0, 0], [middle, 0, 5e10]
picture = simple.CreateExtractor("PNG", view)
picture.Trigger.Frequency = EVERY_PICTURE
picture.Writer.FileName = "flare_{timestep:06d}.png"
picture.Writer.ImageResolution = view.ViewSize
