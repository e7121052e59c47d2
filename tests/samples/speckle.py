"""RF frames of moving tissue: scatterers are moved exactly, and imaged with a fixed pulse."""

import numpy as np

SPACING = (0.01925, 0.075, 1.0)  # x is axial


def rf_frame(samples, lines, move=lambda x, y: (x, y), seed=0):
    """Indexed [z, line, sample]. `move` gives the scatterers' new places, in samples and lines."""
    random = np.random.default_rng(seed)
    count = (samples + 80) * (lines + 16) // 5
    x, y = move(random.uniform(-40, samples + 40, count), random.uniform(-8, lines + 8, count))
    along = (np.arange(samples) - x[:, None]).astype(np.float32)
    across = (np.arange(lines) - y[:, None]).astype(np.float32)
    pulse = np.exp(-np.minimum(0.5 * (along / 3.5) ** 2, 30)) * np.cos(0.4 * np.pi * along)
    beam = np.exp(-np.minimum(0.5 * (across / 1.3) ** 2, 30)) * random.normal(0, 1000, (count, 1))
    return (beam.T.astype(np.float32) @ pulse)[None].astype(float)


def write_metaimage(path, rf):
    """`rf` is indexed [line, sample]."""
    rf.astype("<i2").tofile(path.with_suffix(".raw"))
    path.write_text(
        f"ObjectType = Image\nNDims = 2\nDimSize = {rf.shape[1]} {rf.shape[0]}\n"
        f"ElementSpacing = {SPACING[0]} {SPACING[1]}\nElementType = MET_SHORT\n"
        f"ElementDataFile = {path.stem}.raw\n"
    )


def scatterers(low, high, cell, seed=0):
    """Places, indexed [axis, scatterer], with one to each `cell` of area; and their strengths."""
    random = np.random.default_rng(seed)
    count = int(np.prod(np.subtract(high, low)) / cell)
    return random.uniform(low, high, (count, 2)).T, random.normal(size=count)


def baseband(samples, lines, places, strengths, cycles, sigma):
    """IQ, indexed [line, sample], whose RF is Re(IQ exp(2 pi i cycles sample)).

    `places` and the pulse's `sigma` count samples and lines.
    """
    index, weight = [], []
    for at, width, size in zip(places, sigma, (samples, lines)):
        near = np.round(at)[:, None] + np.arange(-int(3.5 * width + 1), int(3.5 * width + 1) + 1)
        index.append(np.clip(near, -1, size).astype(int) + 1)
        weight.append(np.exp(-0.5 * ((near - at[:, None]) / width) ** 2))
    cells = (index[1][:, :, None] * (samples + 2) + index[0][:, None]).ravel()
    pulses = weight[1][:, :, None] * weight[0][:, None]
    phasors = strengths * np.exp(-2j * np.pi * cycles * places[0])
    i, q = (
        np.bincount(cells, (pulses * part[:, None, None]).ravel(), (lines + 2) * (samples + 2))
        for part in (phasors.real, phasors.imag)
    )
    return (i + 1j * q).reshape(lines + 2, samples + 2)[1:-1, 1:-1]


def components(iq):
    return np.stack([iq.real, iq.imag], -1)[None]
