"""Small Pulseq files, written out by hand."""

import numpy as np


def pulseq(minor=5, revision="0", definitions="", shapes=(), **sections):
    """The text of a file. Each keyword is a section, or in lower case an extension and its type."""
    lines = ["[VERSION]", "major 1", f"minor {minor}", f"revision {revision}", ""]
    lines += ["[DEFINITIONS]", definitions, ""]
    for name, rows in sections.items():
        title = (
            f"[{name}]" if name.isupper() else "extension " + " ".join(name.upper().rsplit("_", 1))
        )
        lines += [title, *(f"{number} {row}" for number, row in _numbered(rows)), ""]
    lines.append("[SHAPES]")
    for number, shape in _numbered(shapes):
        lines += [f"shape_id {number}", f"num_samples {len(shape)}", *map(str, shape), ""]
    return "\n".join(lines) + "\n"


def _numbered(rows):
    return rows.items() if isinstance(rows, dict) else enumerate(rows, 1)


def sinc(count, degrees):
    """A pulse of four zero crossings on the raster: its peak in Hz, magnitudes and turns."""
    time = (np.arange(count) + 0.5) / count - 0.5
    shape = np.sinc(4 * time) * (0.54 + 0.46 * np.cos(2 * np.pi * time))
    return degrees / 360e-6 / shape.sum(), np.abs(shape), 0.5 * (shape < 0)


def gradient_echo():
    """Two repetitions of one line, with ramps that a scanner can play."""
    peak, magnitude, phase = sinc(1000, 30)
    shot = ["140 1 0 0 1 0 0", "100 0 2 0 3 0 0", "300 0 0 0 0 0 0", "140 0 4 0 0 1 0"]
    return pulseq(
        BLOCKS=2 * [*shot, "900 0 0 0 0 0 0"],
        RF=[f"{peak} 1 2 0 500 200 0 0 0 0 e"],
        TRAP=[
            "8e5 200 1000 200 0",
            "-7.5e4 200 600 200 0",
            "-6e5 200 600 200 0",
            "1e5 200 1000 200 0",
        ],
        ADC=["10 100000 200 0 0 0 0 0"],
        shapes=[magnitude, phase],
    )


def two_slices():
    """Slices of 10 mm at z = 20 and -20 mm, each read with two lines, and all of it twice."""
    peak, magnitude, phase = sinc(100, 30)
    shot = [
        "12 {} 0 0 1 0 0",
        "12 0 0 0 2 0 0",
        "10 0 3 0 0 1 0",
        "10 0 4 0 0 1 0",
        "900 0 0 0 0 0 0",
    ]
    return pulseq(
        definitions="FOV 0.2 0.1 0.01",
        BLOCKS=[block.format(rf) for rf in (1, 2, 1, 2) for block in shot],
        RF=[f"{peak} 1 2 0 50 10 0 0 {hertz} 0 e" for hertz in (8e4, -8e4)],
        TRAP=["4e6 10 100 10 0", "-2e6 10 100 10 0", "1e5 10 80 10 0", "-1e5 10 80 10 0"],
        ADC=["10 10000 0 0 0 0 0 0"],
        shapes=[magnitude, phase],
    )
