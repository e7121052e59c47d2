"""What a call from NumPy adds to the C call. Run it with a Python that has the package sonde.

The C call is sonde_stage_run() on a stage that has run before, with the same samples under a new
stamp. The two take turns on one thread, and the medians of their CPU times are compared."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import sonde
from sonde._data import stamps
from sonde._lending import lend
from sonde._library import lib
from sonde._options import settings_of
from sonde._running import _configure, kind_of
from sonde._stage import Stage

Case = tuple[str, str, list[sonde.Data], dict[str, Any]]
SECONDS_FOR_A_CASE = 0.5
MOST_SECONDS, MOST_SHARE = 1e-3, 0.05


def noise(low: float, high: float, *shape: int) -> Any:
    return np.random.default_rng(1).uniform(low, high, shape).astype(np.float32)


def with_header(data: sonde.Data) -> sonde.Data:
    """With as many notes as an SDO file gives."""
    cards = {f"CARD{number}": float(number) for number in range(200)}
    data.notes.update(cards, FITSHeader=[f"{key:8}= {value}" for key, value in cards.items()])
    result: sonde.Data = sonde.running_difference(data, data)
    return result.on_points("Difference")


def cases() -> Iterator[Case]:
    yield "RFPulse", "a sinc", [], {}
    for side in (8, 1024):
        image = with_header(sonde.image(noise(0, 1, side, side)))
        yield "RunningDifference", f"{side}^2 with a FITS header", [image, image], {}
    for side in (4, 128):
        shape = (side,) * 3
        gas = {"Temperature": noise(6e5, 3e6, *shape), "Density": noise(1e-15, 3e-15, *shape)}
        yield "EUVImage", f"{side}^3", [sonde.image(gas, 300)], {"length_scale": 1e5}
    for side in (1, 32):
        maps = sonde.image({"FieldStrength": noise(500, 2000, side, side)})
        cube = sonde.stokes_synthesis(maps, added_noise=1e-3)
        yield "StokesInversion", f"{side}^2", [cube], {"iterations": 80}
    yield (
        "AzimuthDisambiguation",
        "2^2, 21 arrays",
        [sonde.stokes_inversion(cube.crop(slice(2), slice(2)))],
        {},
    )
    held = [sonde.running_difference(image, image) for image in [np.ones((200, 200))] * 2000]
    yield "RFPulse", f"beside {len(held)} results", [], {}
    del held
    for side in (4, 64):
        spins = sonde.image({"T1": noise(300, 900, side, side, side)}, 2)
        yield "BlochSimulation", f"{side}^3", [spins, sonde.rf_pulse()], {"t2": 80}


def medians(name: str, inputs: list[sonde.Data], options: dict[str, Any]) -> tuple[float, float]:
    """The seconds of the C call, and those that the function takes more."""
    kind = kind_of(name)
    options = {**options, "threads": 1} if "threads" in kind.options else options
    function, stage = getattr(sonde, kind.function), Stage(name)
    _configure(stage, settings_of(kind, options))
    lent = [lend([data]) for data in inputs]
    for port, handle in enumerate(lent):
        lib.sonde_stage_set_input(stage.handle, port, handle.address)
    in_c: list[float] = []
    added: list[float] = []
    end = time.thread_time() + SECONDS_FOR_A_CASE
    while len(in_c) < 16 or time.thread_time() < end:
        for handle in lent:
            lib.sonde_data_set_stamp(handle.address, next(stamps))
        start = time.thread_time()
        status = lib.sonde_stage_run(stage.handle, None)
        lib.sonde_stage_release_outputs(stage.handle)
        middle = time.thread_time()
        function(*inputs, **options)
        added.append(time.thread_time() - middle - (middle - start))
        in_c.append(middle - start)
        if status:
            sys.exit(stage.error())
    return statistics.median(in_c[1:]), statistics.median(added[1:])


def main() -> None:
    print("| Stage | Input | C call (ms) | Added (ms) | Share |\n| --- | --- | --- | --- | --- |")
    missed = []
    for name, size, inputs, options in cases():
        in_c, added = medians(name, inputs, options)
        print(f"| {name} | {size} | {1e3 * in_c:.2f} | {1e3 * added:.2f} | {added / in_c:.0%} |")
        missed += [f"{name} of {size}"] * (added > max(MOST_SECONDS, MOST_SHARE * in_c))
    if missed:
        sys.exit(f"Over 1 ms and 5%: {', '.join(missed)}")


if __name__ == "__main__":
    main()
