"""Runs every stage on the ranks of pvbatch, or of the pvserver whose port is given, and saves the
results for test_ranks.py: on_ranks.py FILE [PORT]"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from paraview import servermanager, simple


def cases(stage, ranks):
    """Each case's name, the form of its data, and its results."""
    from harness import Cut, run, source

    if not stage.frames():
        yield "source", "points", stage.results()
        return
    uneven = tuple((np.arange(1, ranks) / ranks) ** 1.5)
    blocks = ((0.3, 0.8), (0.5,), (0.4,))
    cuts = {
        "all on one rank": None,
        "along x": Cut((uneven, (), ()), container=""),
        "along y, ghosts": Cut(((), uneven, ()), container="", ghosts=2, backwards=True),
        "along z, an idle rank": Cut(((), (), uneven[1:]), container="", first_rank=1),
        "blocks": Cut(blocks, container="vtkMultiBlockDataSet", ghosts=1, first_rank=1),
    }
    for name, cut in cuts.items():
        yield name, "points", stage.results(cut=cut)
    catalyst = Cut(blocks, own_origins=True)
    yield "catalyst", "cells", stage.results(lambda d: d.as_cells().but(separated=True), catalyst)

    if "Next" in stage.frames():
        series = source(list(stage.frames().values()), cuts["blocks"], times=(0, 1))
        yield "time series", "points", [run(stage.create(Input=series, Next=None), time=1)]
    if not stage.needs_image and not stage.flow:
        mesh = simple.Tetrahedralize(Input=source(stage.frames()["Input"], cuts["blocks"]))
        yield "mesh", "tables", stage.results(Input=mesh)
        mesh = simple.Tetrahedralize(Input=source(stage.frames()["Input"], cuts["along x"]))
        yield "mesh without ghosts", "tables", stage.results(Input=mesh)
    if stage.flow:
        yield "flow", "flow", stage.results(cut=cuts["blocks"], **stage.flow)
        for cut in ("blocks", "along x"):
            mesh = simple.ImageDatatoPointSet(Input=source(stage.frames()["Input"], cuts[cut]))
            yield f"mesh, {cut}", "mesh", stage.results(Input=mesh)[1:]
            yield f"flow, {cut}", "flow in a mesh", stage.results(Input=mesh, **stage.flow)[1:]

    if stage.scalar:
        proxy = stage.create(cut=cuts["along x"])
        gradient = simple.Gradient(Input=proxy, ScalarArray=["POINTS", stage.scalar])
        yield "gradient", "gradient", [run(gradient)]

    if not stage.reads_arrays:
        return
    array = next(iter(stage.selectors.values()), next(iter(stage.frames()["Input"].arrays)))
    proxy = stage.create(cut=cuts["along x"])
    proxy.Input = simple.ProgrammableFilter(
        Input=proxy.Input,
        Script=f"""
output.ShallowCopy(inputs[0].VTKObject)
if self.GetOutputInformation(0).Get(self.GetExecutive().UPDATE_PIECE_NUMBER()) == {ranks - 1}:
    output.GetPointData().RemoveArray({array!r})""",
    )
    yield "an array is missing on the last rank", "error", [run(proxy)]


def main():
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    if len(sys.argv) > 2:
        simple.Connect("127.0.0.1", int(sys.argv[2]))
    from contract.stages import STAGES

    ranks = servermanager.ActiveConnection.GetNumberOfDataPartitions()
    results = {}
    for name, stage in STAGES.items():
        try:
            results[name] = list(cases(stage, ranks))
        except pytest.skip.Exception:
            continue
    Path(sys.argv[1]).write_bytes(pickle.dumps((ranks, results)))


if __name__ == "__main__":
    main()
