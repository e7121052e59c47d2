"""Thins out 8-bit and 16-bit results under pvbatch, for test_ranks.py: subset_on_ranks.py FOLDER"""

import sys

from paraview import simple

counts = simple.SondeFITSReader(FileName=[f"{sys.argv[1]}/given.fits"])
blend = simple.SondeChannelBlend(
    Input=counts, RedArray="Image", GreenArray="Image", BlueArray="Image"
)
for name, source in (("counts", counts), ("blend", blend)):
    source.UpdatePipeline()
    for rate in (1, 2, 3, 7, 30):
        subset = simple.ExtractSubset(Input=source, VOI=[3, 44, 1, 40, 0, 0])
        subset.SampleRateI = subset.SampleRateJ = rate
        simple.SaveData(f"{sys.argv[1]}/{name}{rate}.fits", subset)

# With cell data ParaView closes the gaps itself, which it can if there is one along each cut.
both = simple.PointDatatoCellData(Input=blend, PassPointData=1)
subset = simple.ExtractSubset(Input=both, VOI=[0, 46, 0, 40, 0, 0], SampleRateI=3, SampleRateJ=3)
subset.UpdatePipeline()
assert subset.PointData["RGB"].GetDataType() == 3  # VTK_UNSIGNED_CHAR
