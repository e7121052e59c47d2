"""Colour presets for AIA's channels and for magnetograms.

As a script, it writes them as C++ for the native plugin: _paraview_presets.py OUTPUT
"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path

STEPS = 32
STRONGEST_FIELD = 1500.0  # gauss


def _ramp(x: float, start: float, end: float) -> float:
    return min(max((x - start) / (end - start), 0.0), 1.0)


def _colors(x: float) -> dict[str, tuple[float, float, float]]:
    """Each preset's red, green and blue, as the value goes from 0 to 1."""
    root, square = math.sqrt(x), x * x
    blend = (root + 0.5 * square) / 1.5
    # The red, green and blue of a glowing body.
    early, middle, late = _ramp(x, 0.0, 0.69), _ramp(x, 0.47, 1.0), _ramp(x, 0.745, 1.0)
    warm, cool = (0.05 + 0.95 * _ramp(y, 0.1, 0.5) - 0.5 * _ramp(y, 0.75, 1.0) for y in (x, 1 - x))
    # The channels have the AIA team's customary colours, which are Karel Schrijver's.
    return {
        "AIA 94": (square, blend, x),
        "AIA 131": (middle, early, early),
        "AIA 171": (early, x, late),
        "AIA 193": (root, x, square),
        "AIA 211": (root, x, blend),
        "AIA 304": (early, middle, late),
        "AIA 335": (square, x, root),
        "AIA 1600": (blend, blend, square),
        "AIA 1700": (root, x, x),
        "Magnetogram": (x, x, x),
        # Blue for negative fields and red for positive ones, through white.
        "Magnetogram Polarity": (warm, 1.0 - 1.9 * abs(x - 0.5), cool),
    }


def presets() -> dict[str, str]:
    """As ParaView's JSON, by their names."""
    points: dict[str, list[float]] = {}
    for x in (step / STEPS for step in range(STEPS + 1)):
        for name, color in _colors(x).items():
            value = x if name.startswith("AIA") else STRONGEST_FIELD * (2 * x - 1)
            points.setdefault(name, []).extend(round(number, 6) for number in (value, *color))
    shared = {"ColorSpace": "RGB", "DefaultMap": True, "NanColor": [0.2, 0.6, 0.2]}
    return {f"Sonde {name}": json.dumps({**shared, "RGBPoints": at}) for name, at in points.items()}


if __name__ == "__main__":
    rows = (f'{{"{name}", R"({preset})"}},\n' for name, preset in presets().items())
    Path(sys.argv[1]).write_text("".join(rows), "utf-8")
