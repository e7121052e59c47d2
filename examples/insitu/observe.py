# script-version: 2.0
"""A Catalyst script: continuum images of the running simulation, and the flow tracked in them."""

from paraview import catalyst, simple

EVERY = 50  # steps between images
EVERY_PICTURE = 250  # rendering without a GPU costs more than all the rest
WIDTH = 6e8  # cm

options = catalyst.Options()
options.ExtractsOutputDirectory = "."
options.GlobalTrigger = "TimeStep"
options.GlobalTrigger.Frequency = EVERY

simulation = simple.TrivialProducer(registrationName="input")
image = simple.SondeContinuumImage(Input=simulation, PeriodicSides=1, ComputeOpticalDepth=0)
flow = simple.SondeCorrelationTracking(
    Input=image, ImageArray="Intensity", PeriodicSides=1, WindowSigma=3, SearchRadius=4
)

for name, stage in (("continuum", image), ("flow", flow)):
    simple.CreateExtractor("FITS", stage).Writer.FileName = name + "_{timestep:06d}.fits"

view = simple.CreateRenderView(ViewSize=[512, 512], OrientationAxesVisibility=0)
granules = simple.Show(image, view, Representation="Surface", Ambient=1, Diffuse=0)
granules.ColorArrayName = ["POINTS", "Intensity"]
granules.LookupTable = simple.GetColorTransferFunction("Intensity")
granules.LookupTable.ApplyPreset("Black-Body Radiation", True)
granules.LookupTable.AutomaticRescaleRangeMode = "Never"
granules.LookupTable.RescaleTransferFunction(2.1e-5, 4.1e-5)

tracked = simple.Threshold(Input=flow, Scalars=["POINTS", "Valid"])
tracked.LowerThreshold = tracked.UpperThreshold = 1
arrows = simple.Glyph(Input=tracked, GlyphType="2D Glyph", GlyphMode="Every Nth Point", Stride=10)
arrows.OrientationArray = arrows.ScaleArray = ["POINTS", "VelocityKmS"]
arrows.ScaleFactor = 0.03 * WIDTH  # for each km/s
shown = simple.Show(arrows, view, ColorArrayName=["POINTS", ""], DiffuseColor=[0.1, 0.5, 1.0])
shown.Position = [0, 0, 0.01 * WIDTH]

view.CameraParallelProjection, view.CameraParallelScale = 1, 0.49 * WIDTH
view.CameraFocalPoint = [WIDTH / 2, WIDTH / 2, 0]
view.CameraPosition = [WIDTH / 2, WIDTH / 2, 2 * WIDTH]
picture = simple.CreateExtractor("PNG", view)
picture.Trigger.Frequency = EVERY_PICTURE
picture.Writer.FileName = "in-situ_{timestep:06d}.png"
picture.Writer.ImageResolution = view.ViewSize
