# script-version: 2.0
"""A Catalyst script: the flow through a layer, as it is and as DAVE4VM finds it in the field."""

import math

from paraview import catalyst, simple

LAYER = 11
CELLS = 4096  # the most that the grid can have along x and y

options = catalyst.Options()
options.ExtractsOutputDirectory = "."
options.GlobalTrigger = "TimeStep"
options.GlobalTrigger.Frequency = 10

simulation = simple.TrivialProducer(registrationName="input")
truth = simple.ExtractSubset(Input=simulation, VOI=[0, CELLS, 0, CELLS, LAYER, LAYER + 1])
inferred = simple.SondeDAVE4VM(
    Input=simulation, Layer=LAYER, PeriodicSides="On", MagneticFieldScale=(4 * math.pi) ** 0.5
)
for name, stage in (("inferred", inferred), ("true", truth)):
    simple.CreateExtractor("FITS", stage).Writer.FileName = name + "_flow_{timestep:06d}.fits"
