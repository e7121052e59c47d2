# script-version: 2.0
"""A Catalyst script: continuum images of the running simulation, and the flow tracked in them."""

from paraview import catalyst, simple

EVERY = 50  # steps

options = catalyst.Options()
options.ExtractsOutputDirectory = "."
options.GlobalTrigger = "TimeStep"
options.GlobalTrigger.Frequency = EVERY
options.GlobalTrigger.UseStartTimeStep = 1
options.GlobalTrigger.StartTimeStep = EVERY  # the first state is the same in every column

simulation = simple.TrivialProducer(registrationName="input")
image = simple.SondeContinuumImage(Input=simulation, PeriodicSides=1, ComputeOpticalDepth=0)
flow = simple.SondeCorrelationTracking(
    Input=image, ImageArray="Intensity", PeriodicSides=1, WindowSigma=3, SearchRadius=4
)

view = simple.CreateRenderView(ViewSize=[512, 512], OrientationAxesVisibility=0)
view.CameraParallelProjection = 1
granules = simple.Show(image, view, Representation="Slice", ColorArrayName=["POINTS", "Intensity"])
granules.LookupTable = simple.GetColorTransferFunction("Intensity")
granules.LookupTable.ApplyPreset("Black-Body Radiation", True)
granules.LookupTable.AutomaticRescaleRangeMode = "Never"
granules.LookupTable.RescaleTransferFunction(1.5e-5, 7e-5)

left, right, bottom, top, height, _ = image.GetDataInformation().GetBounds()
width = right - left
tracked = simple.Threshold(
    Input=flow, Scalars=["POINTS", "Valid"], LowerThreshold=1, UpperThreshold=1
)
arrows = simple.Glyph(Input=tracked, GlyphType="2D Glyph", GlyphMode="Every Nth Point", Stride=7)
arrows.OrientationArray = arrows.ScaleArray = ["POINTS", "VelocityKmS"]
arrows.ScaleFactor = 0.02 * width
shown = simple.Show(arrows, view, ColorArrayName=["POINTS", ""], DiffuseColor=[0.3, 0.8, 1.0])
shown.Position = [0, 0, 0.01 * width]
view.CameraFocalPoint = [(left + right) / 2, (bottom + top) / 2, height]
view.CameraPosition = [(left + right) / 2, (bottom + top) / 2, height + 2 * width]
view.CameraParallelScale = width / 2

picture = simple.CreateExtractor("PNG", view)
picture.Writer.FileName = "in-situ_{timestep:06d}.png"
picture.Writer.ImageResolution = view.ViewSize
for name, stage in (("continuum", image), ("flow", flow)):
    simple.CreateExtractor("FITS", stage).Writer.FileName = name + "_{timestep:06d}.fits"
