from pathlib import Path

import numpy as np
from astropy.io import fits
from harness.pipeline import SCRATCH

from . import Stage


class FITSReader(Stage):
    name = "SondeFITSReader"
    scalar = "Image"

    def properties(self, turn):
        path = Path(SCRATCH.name) / "image.fits"
        if not path.exists():
            cards = {
                "CDELT1": 0.5,
                "CDELT2": 0.6,
                "CRPIX1": 9.5,
                "CROTA2": 20.0,
                "CUNIT1": "arcsec",
            }
            counts = np.random.default_rng(2).integers(0, 9999, (23, 31), np.int32)
            fits.CompImageHDU(counts, fits.Header(cards.items())).writeto(path)
        return {"FileName": [str(path)]}
