# script-version: 2.0
"""A Catalyst script: the running simulation's granules, their flow, and its magnetogram."""

import math

from paraview import catalyst, simple

EVERY = 50  # steps between images
EVERY_PICTURE = 250  # rendering without a GPU costs more than all the rest
WIDTH = 6e8  # cm
PLACE = "Position" if simple.GetParaViewVersion() < (5, 13) else "Translation"  # of a display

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

spectra = simple.SondeStokesImage(
    Input=simulation,
    PeriodicSides=1,
    VelocityScale=1e-5,
    MagneticFieldScale=(4 * math.pi) ** 0.5,
    Lines="FeI6173",
    Wavelengths=[6173.334 + 0.03 * i for i in range(-10, 11)],
    LogOpticalDepth=-0.5,
)
inferred, truth = simple.SondeStokesInversion(Input=spectra), simple.OutputPort(spectra, 1)
for name, stage in (("inferred", inferred), ("true", truth)):
    magnetogram = simple.CreateExtractor("FITS", stage)
    magnetogram.Trigger.Frequency = EVERY_PICTURE
    magnetogram.Writer.FileName = name + "_field_{timestep:06d}.fits"

view = simple.CreateRenderView(ViewSize=[1152, 384], OrientationAxesVisibility=0)
tiles = (
    (image, "Intensity", "Black-Body Radiation", (2.1e-5, 4.1e-5)),
    (inferred, "MagneticField", "Sonde Magnetogram", (-400, 400)),
    (truth, "MagneticField", "Sonde Magnetogram", (-400, 400)),
)
for place, (stage, array, preset, limits) in enumerate(tiles):
    tile = simple.Show(stage, view, Representation="Surface", Ambient=1, Diffuse=0)
    tile.ColorArrayName = ["POINTS", array]
    setattr(tile, PLACE, [place * WIDTH, 0, 0])
    colors = tile.LookupTable = simple.GetColorTransferFunction(array)
    colors.ApplyPreset(preset, True)
    colors.AutomaticRescaleRangeMode = "Never"
    colors.RescaleTransferFunction(*limits)
    if array == "MagneticField":  # along the line of sight
        colors.VectorMode, colors.VectorComponent = "Component", 2
for text, corner in (("Inferred field", "Upper Center"), ("True field", "Upper Right Corner")):
    simple.Show(simple.Text(Text=text), view, WindowLocation=corner, FontSize=16)

tracked = simple.Threshold(Input=flow, Scalars=["POINTS", "Valid"])
tracked.LowerThreshold = tracked.UpperThreshold = 1
arrows = simple.Glyph(Input=tracked, GlyphType="2D Glyph", GlyphMode="Every Nth Point", Stride=10)
arrows.OrientationArray = arrows.ScaleArray = ["POINTS", "VelocityKmS"]
arrows.ScaleFactor = 0.03 * WIDTH  # for each km/s
shown = simple.Show(arrows, view, ColorArrayName=["POINTS", ""], DiffuseColor=[0.1, 0.5, 1.0])
setattr(shown, PLACE, [0, 0, 0.01 * WIDTH])

view.CameraParallelProjection, view.CameraParallelScale = 1, 0.5 * WIDTH
view.CameraFocalPoint = [1.5 * WIDTH, WIDTH / 2, 0]
view.CameraPosition = [1.5 * WIDTH, WIDTH / 2, 2 * WIDTH]
picture = simple.CreateExtractor("PNG", view)
picture.Trigger.Frequency = EVERY_PICTURE
picture.Writer.FileName = "in-situ_{timestep:06d}.png"
picture.Writer.ImageResolution = view.ViewSize
