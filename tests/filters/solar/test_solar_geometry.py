"""Where on the Sun a map lies: its radius, its observer, its longitude and a simulation's view."""

import numpy as np
import pytest
from astropy.io import fits
from harness import Data, run, source
from paraview import simple
from samples.flows import texture

SPOT = 1000 * np.exp(-((np.indices((32, 32)) - 15) ** 2).sum(0) / 50)


def write(path, values, **cards):
    fits.writeto(path, values, fits.Header(cards.items()))
    return str(path)


@pytest.mark.parametrize(
    ("radius", "cards"),
    [
        (3180.0, {"RSUN_ARC": 3180.0}),
        (3180.0, {"DSUN_OBS": 4.5127e10}),
        (943.9, {"DATE-OBS": "2012-07-04T09:53:00", "SOLAR_B0": 0.0}),
    ],
)
@pytest.mark.parametrize(("unit", "arcsec"), [("arcsec", 1), ("deg", 3600)])
def test_a_radial_field_far_from_the_centre_is_radial(tmp_path, radius, cards, unit, arcsec):
    sky = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": unit, "CUNIT2": unit}
    sky |= {"CRPIX1": 16, "CRPIX2": 16, "CDELT1": 0.5 / arcsec, "CDELT2": 0.5 / arcsec}
    path = write(tmp_path / "a.fits", SPOT, CRVAL1=0.6 * radius / arcsec, **sky, **cards)
    for name, degrees in (("Inclination", np.degrees(np.arcsin(0.6))), ("Azimuth", 0.0)):
        fits.append(path, np.full(SPOT.shape, degrees), fits.Header({"EXTNAME": name}))
    reader = simple.SondeFITSReader(FileName=[path])
    names = {"InclinationArray": "Inclination", "AzimuthArray": "Azimuth"}
    field = run(
        simple.SondeAzimuthDisambiguation(Input=reader, FieldStrengthArray="Image", **names)
    )
    np.testing.assert_allclose(field["HeliographicField"][0, 15, 15], (0, 0, 1000), atol=2)


def test_an_inclined_view_gives_the_simulations_own_components():
    heights = np.arange(-200, 600, 20.0)[:, None, None] * np.ones((1, 12, 12))
    above = np.maximum(heights, 0)
    gas = {
        "Temperature": np.where(
            heights < 0, 6400 - 15 * heights, 4600 + 1800 * np.exp(-above / 120)
        ),
        "Density": 2.7e-7 * np.exp(-above / 130),
        "MagneticField": np.zeros((*heights.shape, 3)) + np.array([200, -100, 1200]),
    }
    view = {"ViewInclination": 45, "ViewAzimuth": 120, "PeriodicSides": 1, "LengthScale": 1e5}
    truth = simple.OutputPort(
        simple.SondeStokesImage(Input=source(Data(gas, (50, 50, 20))), **view), 1
    )
    field = run(simple.SondeAzimuthDisambiguation(Input=truth))["HeliographicField"]
    np.testing.assert_allclose(np.median(field, (0, 1, 2)), (200, -100, 1200), atol=1)


def test_a_patch_that_crosses_the_zero_of_longitude(tmp_path):
    cea = {"CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CDELT1": 0.03, "CDELT2": 0.03}
    scene = texture(*np.indices((40, 40), float))
    files = [
        write(
            tmp_path / f"{n}.fits", scene, CRVAL1=at, **cea, **{"DATE-OBS": f"2011-02-15T02:0{n}"}
        )
        for n, at in enumerate((359.98, 0.01))
    ]
    tracking = simple.SondeCorrelationTracking(Input=simple.SondeFITSReader(FileName=files))
    np.testing.assert_allclose(run(tracking, time=60)["Displacement"][..., 0], 0.03, atol=1e-4)


def test_a_synoptic_map_spans_one_turn_in_degrees(tmp_path):
    cards = {"CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CUNIT1": "Degree", "CDELT1": -10.0}
    cards |= {"CUNIT2": "Sine Latitude", "CDELT2": 0.1, "CRPIX1": 18.5, "CRPIX2": 10.5}
    path = write(tmp_path / "a.fits", np.zeros((20, 36)), CRVAL1=2100 * 360 - 180.0, **cards)
    result = run(simple.SondeFITSReader(FileName=[path]))
    np.testing.assert_allclose(result.corner[:2], (5, np.degrees(-0.95)))
    np.testing.assert_allclose(result.spacing[:2], (10, np.degrees(0.1)))


@pytest.mark.parametrize("folder", ["run.Z1", "from.bz2"])
def test_a_gzipped_file_opens_in_any_folder(tmp_path, folder):
    (tmp_path / folder).mkdir()
    path = write(tmp_path / folder / "a.fits.gz", SPOT)
    assert np.array_equal(run(simple.SondeFITSReader(FileName=[path]))["Image"][0], SPOT)
