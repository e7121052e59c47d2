"""For test_fits_writer.py, under pvbatch: writes a series, reads it, tracks it, writes the flow."""

import sys
from pathlib import Path

import numpy as np
from paraview import simple


def main():
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from harness import Cut, Data, source
    from samples.flows import texture

    folder = Path(sys.argv[1])
    y, x = np.indices((60, 330), float)
    frames = [Data({"T": texture(x - n * (1 + y / 60), y)[None]}) for n in range(3)]
    scattered = source(frames, Cut(((0.4,), (), ()), container="", first_rank=1), [0, 30, 60])
    simple.SaveData(str(folder / "frame.fits"), scattered, WriteTimeSteps=1, LengthScale=1e7)
    series = simple.SondeFITSReader(FileName=sorted(map(str, folder.glob("frame*.fits"))))
    tracking = simple.SondeCorrelationTracking(Input=series, AverageFrames=2, RemoveDrift=1)
    for name in ("absent/flow.fits", "flow.fits"):
        simple.SondeFITSWriter(Input=tracking, FileName=str(folder / name)).UpdatePipeline(60)


if __name__ == "__main__":
    main()
