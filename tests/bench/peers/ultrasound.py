"""Times PyMUST on fields and RF: the matrix array's, and the L11-5v's in 2-D and with its lens.

The peer is PyMUST with its default options, which take an element's directivity at the centre
frequency. On the matrix that is 0.3% from the reference field, and 1.4% from the reference RF. Its
notes give the time with the options of the reference field, and with those that make the RF as
good as ours.
"""

import json
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pymust
from numpy.typing import NDArray

probe = pymust.utils.Param()
probe.fc, probe.fs, probe.bandwidth, probe.TXnow = 3e6, 12e6, 70, 2
probe.width = probe.height = 0.25e-3
probe.c, probe.baffle, probe.radius = 1540.0, "rigid", np.inf
row = 0.3e-3 * (np.arange(16) - 7.5)
probe.elements = np.array([axis.ravel() for axis in np.meshgrid(row, row)])
to_focus = np.hypot(np.hypot(probe.elements[0] - 2e-3, probe.elements[1]), 12e-3)
delays = (to_focus.max() - to_focus)[None, :] / probe.c


def load(name: str) -> NDArray[np.float64]:
    return np.array(np.load(Path(sys.argv[1]) / f"ultrasound_{name}.npy"), float)


def load_points(name: str) -> NDArray[np.float64]:
    return 1e-3 * load(name).T[:, None, :]


def report(workload: str, points: int, run: Callable[[object], object], **finer: object) -> None:
    seconds = min(timeit.repeat(lambda: run(pymust.utils.Options()), number=1, repeat=3))
    fine = timeit.timeit(lambda: run(pymust.utils.Options(**finer)), number=1)
    result = {"workload": workload, "peer": "PyMUST", "items": 1024 * points, "seconds": seconds}
    settings = ", ".join(f"{name}={value}" for name, value in finer.items())
    print(json.dumps({**result, "note": f"{fine / seconds:.1f} times as long with {settings}"}))


grid = np.meshgrid(*(1e-3 * np.linspace(*axis) for axis in ((-4, 6, 11), (-3, 3, 7), (6, 24, 13))))
report(
    "Ultrasound field, matrix",
    1001,
    lambda options: pymust.pfield3(*grid, delays, probe.copy(), options=options),
    FullFrequencyDirectivity=True,
)
x, y, z = load_points("points")
report(
    "Ultrasound RF, matrix",
    x.size,
    lambda options: pymust.simus3(x, y, z, np.ones_like(x), delays, probe.copy(), options),
    ElementSplitting=[2, 2],
)

linear = pymust.getparam("L11-5v")
linear.fs = 4 * linear.fc
focused = pymust.txdelay(0, 20e-3, linear)


def report_linear(workload: str, items: int, run: Callable[[], object], note: str = "") -> None:
    result = {"workload": f"Ultrasound {workload}", "peer": "PyMUST", "items": items, "note": note}
    print(json.dumps({**result, "seconds": min(timeit.repeat(run, number=1, repeat=2))}))


plane = np.meshgrid(np.linspace(-20e-3, 20e-3, 64), np.linspace(1e-3, 40e-3, 64))


def flat_field() -> NDArray[np.float64]:
    return np.array(pymust.pfield(plane[0], None, plane[1], focused, linear.copy())[0], float)


theirs, ours = (field / np.linalg.norm(field) for field in (flat_field(), load("flat_field")))
difference = f"{np.linalg.norm(theirs - ours):.1%} from ours, after scaling"
report_linear("field, L11-5v in 2-D", theirs.size, flat_field, difference)
x, _, z = load_points("flat_points")
report_linear(
    "RF, L11-5v in 2-D", x.size, lambda: pymust.simus(x, z, np.ones_like(x), focused, linear.copy())
)
x, y, z = load_points("lens_points")
report_linear(
    "field, L11-5v with its lens", x.size, lambda: pymust.pfield(x, y, z, focused, linear.copy())
)
report_linear(
    "RF, L11-5v with its lens",
    x.size,
    lambda: pymust.simus(x, y, z, np.ones_like(x), focused, linear.copy()),
)
