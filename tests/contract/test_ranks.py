"""Every stage gives the serial result on several ranks, however its input is cut."""

import pickle
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from harness import assert_one_error, assert_same, run, simple, source
from harness.launch import environment, finish, on_ranks

from .stages import STAGES

pytestmark = pytest.mark.paraview
WORKER = Path(__file__).with_name("on_ranks.py")


def run_pvserver(ranks, path):
    command = on_ranks(ranks, "pvserver", "--server-port=0")
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stdout if "Accepting connection" in line)
            finish(["pvpython", WORKER, path, re.search(r":(\d+)\s*$", line)[1]])
        finally:
            server.terminate()


@pytest.fixture(
    scope="module",
    params=[("pvbatch", 2), ("pvbatch", 4), ("pvserver", 3)],
    ids=lambda param: f"{param[0]}{param[1]}",
)
def parallel(request, tmp_path_factory):
    program, ranks = request.param
    path = tmp_path_factory.mktemp("ranks") / "results"
    if program == "pvserver":
        run_pvserver(ranks, path)
    else:
        finish(on_ranks(ranks, "pvbatch", WORKER, path))
    ranks_used, results = pickle.loads(path.read_bytes())
    assert ranks_used == ranks
    return results


@cache
def serial(stage, form):
    if form == "gradient":
        return [run(simple.Gradient(Input=stage.create(), ScalarArray=["POINTS", stage.scalar]))]
    if form == "flow":
        return stage.results(**stage.flow)
    if form in ("mesh", "flow in a mesh"):
        mesh = simple.ImageDatatoPointSet(Input=source(stage.frames()["Input"]))
        return stage.results(Input=mesh, **({} if form == "mesh" else stage.flow))[1:]
    return stage.results(lambda data: data.as_cells() if form == "cells" else data)


@pytest.mark.parametrize("name", STAGES)
def test_ranks_give_the_serial_result(parallel, name):
    stage = STAGES[name]
    serial(stage, "points")  # skips if the stage's data are absent
    for case, form, results in parallel[name]:
        print(case)
        if form == "error":
            assert_one_error(results[0], "Only some blocks")
            continue
        for result, expected in zip(results, serial(stage, form)):
            if form == "tables" and expected.corner is not None:
                continue
            assert_same(result, expected, 1e-3 if form == "gradient" else 1e-5)


def test_extract_subset_thins_out_small_integers(tmp_path):
    counts = np.random.default_rng(0).integers(-3000, 3000, (41, 47), np.int16)
    fits.writeto(tmp_path / "given.fits", counts)
    finish(on_ranks(4, "pvbatch", WORKER.with_name("subset_on_ranks.py"), tmp_path))
    for rate in (2, 3, 7, 30):
        thinned = fits.getdata(tmp_path / f"counts{rate}.fits")
        assert thinned.dtype.name == "int16" and np.array_equal(thinned, counts[1::rate, 3:45:rate])
        for array in ("RGB", "Valid"):
            whole, thinned = (fits.getdata(tmp_path / f"blend{n}.fits", array) for n in (1, rate))
            assert thinned.dtype == np.uint8
            assert np.array_equal(thinned, whole[..., ::rate, ::rate])
