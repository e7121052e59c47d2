"""The FITS writer: what astropy, sunpy and Sonde's reader make of its files."""

import resource
import warnings
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.utils import iers
from astropy.wcs import WCS
from harness import Cut, Data, Result, assert_one_error, assert_same, data_file, launch, run, source
from harness.pipeline import messages_into
from paraview import simple

iers.conf.auto_download, iers.conf.auto_max_age = False, None
ARCSEC_AT_1_AU = 7.252709e7  # cm
RANDOM = np.random.default_rng(0)


def image(**settings):
    arrays = {
        "Velocity": RANDOM.normal(size=(1, 12, 17, 3)).astype("f4"),
        "Intensity": RANDOM.normal(size=(1, 12, 17)),
        "Valid": RANDOM.integers(0, 2, (1, 12, 17), np.uint8),
    }
    arrays["Intensity"][0, 1, :2] = np.nan, np.inf
    return Data(arrays, **{"spacing": (0.5, 0.25, 1), "origin": (-3, 7, 0), **settings})


def write(path, proxy, time=None, **properties):
    result = Result()
    with messages_into(result):
        simple.SondeFITSWriter(Input=proxy, FileName=str(path), **properties).UpdatePipeline(time)
    return result


def written(path, proxy, time=None, **properties):
    """The file's HDUs, which must meet the standard."""
    result = write(path, proxy, time, **properties)
    assert not result.errors and not result.warnings
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with fits.open(path, checksum=True, memmap=False) as hdus:
            hdus.verify("exception")
            assert all(hdu.data is not None for hdu in hdus)
            return hdus


def read(*paths, time=None):
    return run(simple.SondeFITSReader(FileName=list(map(str, paths))), time=time)


def open_maps(path):
    """sunpy warns of any key that it misses, and that is an error here."""
    maps = pytest.importorskip("sunpy.map")
    from sunpy.util.exceptions import SunpyMetadataWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", SunpyMetadataWarning)
        found = maps.Map(str(path))
        found = found if isinstance(found, list) else [found]
        assert all(m.wcs and m.observer_coordinate is not None for m in found)
    return found


def arcsec(hdu, i, j):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        degrees = np.array(WCS(hdu.header, naxis=2).pixel_to_world_values(i, j))
    return 3600 * ((degrees + 180) % 360 - 180)


def test_astropy_and_sunpy_read_a_simulated_image(tmp_path):
    data = image(fields={"LengthScale": 1e8})
    proxy = source([image(), data], times=[0, 90.5])
    hdus = written(tmp_path / "a.fits", proxy, 90.5, StartDate="2016-12-31T23:59:00")
    assert [hdu.name.upper() for hdu in hdus] == ["INTENSITY", "VELOCITY", "VALID"]
    assert np.array_equal(hdus[0].data, data.arrays["Intensity"][0], equal_nan=True)
    assert np.array_equal(hdus[1].data, np.moveaxis(data.arrays["Velocity"][0], -1, 0))
    assert hdus[2].data.dtype == np.uint8

    picture = open_maps(tmp_path / "a.fits")[0]
    assert picture.date.isot == "2017-01-01T00:00:29.500"
    assert picture.unit.to("W m-2 Hz-1 sr-1") == pytest.approx(1e-3)
    corner = picture.bottom_left_coord
    megametres = np.array([corner.Tx.rad, corner.Ty.rad]) * picture.dsun.to_value("Mm")
    np.testing.assert_allclose(megametres, (-3, 7), rtol=1e-6)
    assert picture.scale[0].value == pytest.approx(0.5e8 / ARCSEC_AT_1_AU)


@pytest.mark.parametrize("cut", [None, Cut(((0.3, 0.8), (0.5,), ()), own_origins=True, ghosts=1)])
def test_everything_comes_back(tmp_path, cut):
    fields = {
        "Note": np.array(["é|%41'", " ", "x" * 300]),
        "Table": np.arange(6.0).reshape(3, 2),
        "Mu": 0.5,
    }
    data = image(fields=fields)
    data.arrays["a 'very' long nämé & more " * 5] = np.arange(12 * 17, dtype="u2").reshape(
        1, 12, 17
    )
    written(tmp_path / "a.fits", source(data, cut))
    result, expected = read(tmp_path / "a.fits"), run(source(data))
    assert np.array_equal(result.arrays.pop("Image"), expected["Intensity"], equal_nan=True)
    for name, values in expected.arrays.items():
        assert result[name].dtype == values.dtype
        assert np.array_equal(result[name], values, equal_nan=True)
    np.testing.assert_allclose([*result.corner, *result.spacing], [-3, 7, 0, 0.5, 0.25, 1])
    assert all(np.array_equal(result.fields[k], np.atleast_1d(v)) for k, v in fields.items())
    assert "LengthScale" not in result.fields


@pytest.mark.parametrize("spacing", [(0.5, 0.25, 1), (-0.5, 0.25, 1)])
@pytest.mark.parametrize("angle", [0, 0.5, np.pi / 2])
def test_turned_mirrored_and_shifted_images(tmp_path, angle, spacing):
    cosine, sine = np.cos(angle), np.sin(angle)
    turn = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    data = image(direction=turn, spacing=spacing, start=(-4, 9, 0))
    hdu = written(tmp_path / "a.fits", source(data), WriteAllArrays=0)[0]
    for i, j in ((0, 0), (16, 0), (0, 11)):
        expected = data.origin + turn @ (np.array([i - 4, j + 9, 0]) * spacing)
        np.testing.assert_allclose(arcsec(hdu, i, j), expected[:2], atol=1e-6)
    assert len(open_maps(tmp_path / "a.fits")) == 1


def test_cells_in_an_upright_plane(tmp_path):
    values = RANDOM.normal(size=(5, 1, 7))
    data = Data({"T": values}, spacing=(2, 1, 3), origin=(10, 0, 20), cells=True)
    hdu = written(tmp_path / "a.fits", source(data))[0]
    assert np.array_equal(hdu.data, values[:, 0])
    np.testing.assert_allclose(arcsec(hdu, 1, 1), (13, 24.5))


def test_a_volume_in_several_slabs(tmp_path):
    values = np.arange(70 * 160 * 130 * 3, dtype="f4").reshape(70, 160, 130, 3)
    data = Data({"B": values}, spacing=(1, 1, 0.5), origin=(0, 0, -2), fields={"LengthScale": 1e7})
    hdu = written(tmp_path / "a.fits", source(data))[0]
    assert np.array_equal(hdu.data, np.moveaxis(values, -1, 0))
    assert [hdu.header[key] for key in ("CUNIT3", "CRVAL3", "CDELT3")] == ["km", -200, 50]
    result = read(tmp_path / "a.fits")
    assert np.array_equal(result["B"], values)
    np.testing.assert_allclose(result.fields["LengthScale"] * result.spacing, (1e7, 1e7, 5e6))


@pytest.mark.parametrize("even", [True, False])
def test_a_cropped_stokes_cube(tmp_path, even):
    wavelengths = 6301.0 + (0.02 * np.arange(9) if even else 0.01 * np.arange(9) ** 2)
    stokes = RANDOM.normal(size=(5, 6, 1, 4)).astype("f4")
    data = Data({"Stokes": stokes}, start=(0, 0, 2), fields={"Wavelength": wavelengths})
    hdus = written(tmp_path / "a.fits", source(data))
    assert hdus[0].data.shape == (4, 5, 6, 1) and hdus[0].header["CTYPE4"] == "STOKES"
    assert np.array_equal(hdus["FIELDS"].data["Wavelength"][0], wavelengths[2:7])
    if even:
        assert hdus[0].header["CRVAL3"] == pytest.approx(wavelengths[2], abs=1e-9)
    result = read(tmp_path / "a.fits")
    assert np.array_equal(result["Stokes"], stokes)
    assert np.array_equal(result.fields["Wavelength"], wavelengths[2:7])
    assert (result.corner[2], result.spacing[2]) == (0, 1)


# sunpy 7139: a stale BSCALE scaled a compressed image wrongly once it was saved again.
# sunpy 7139: a compressed HMI image was saved with its stale BSCALE.
@pytest.mark.parametrize(
    "name",
    [
        "hmi.sharp_cea_720s.377.20110215_020000_TAI.continuum.fits",
        "AIA20140101_0000_0171.fits",
        "aia_171_level1.fits",
    ],
)
def test_a_part_of_an_observation_keeps_its_values_and_its_place(tmp_path, name):
    path = data_file(f"fits/{name}")
    part = simple.ExtractSubset(
        Input=simple.SondeFITSReader(FileName=[str(path)]), VOI=[9, 99, 30, 80, 0, 0]
    )
    written(tmp_path / "a.fits", part)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        before, after = open_maps(path)[0], open_maps(tmp_path / "a.fits")[0]
        places = before.wcs.pixel_to_world_values(99, 80), after.wcs.pixel_to_world_values(90, 50)
    assert np.array_equal(after.data, before.data[30:81, 9:100])
    assert type(after) is type(before) and after.date == before.date
    assert after.dsun.value == pytest.approx(before.dsun.value, rel=1e-12)
    np.testing.assert_allclose(*places, atol=1e-9)
    again = read(tmp_path / "a.fits")
    assert_same(again, run(part), 0)
    assert again.fields["LengthScale"] == pytest.approx(run(part).fields["LengthScale"])


def test_a_series_keeps_its_times(tmp_path):
    frames, times = [image() for _ in range(3)], [2.0, 2.0 + 1e-8, 7.0]
    assert not write(
        tmp_path / "a.fits", source(frames, times=times), WriteTimeSteps=1, TimeScale=3
    ).errors
    paths = sorted(tmp_path.iterdir())
    assert [path.name for path in paths] == [f"a_00000{n}.fits" for n in range(3)]
    proxy = simple.SondeFITSReader(FileName=list(map(str, paths)))
    assert list(proxy.TimestepValues) == [3 * time for time in times]
    assert np.array_equal(run(proxy, time=3 * times[1])["Valid"], frames[1].arrays["Valid"])


def test_save_data_and_the_extractor(tmp_path):
    frames = [image() for _ in range(3)]
    proxy = source(frames, times=[0, 10, 20])
    simple.SaveData(str(tmp_path / "saved.fits"), proxy, ImageArray="Valid")
    assert np.array_equal(fits.getdata(tmp_path / "saved.fits"), frames[0].arrays["Valid"][0])
    extractor = simple.CreateExtractor("FITS", proxy, registrationName="flow")
    extractor.Writer.FileName = "flow_{timestep:02d}.fits"
    simple.GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
    simple.SaveExtracts(ExtractsOutputDirectory=str(tmp_path))
    for step, frame in enumerate(frames):
        with fits.open(tmp_path / f"flow_{step:02d}.fits") as hdus:
            assert hdus[0].header["DATATIME"] == 10 * step
            assert np.array_equal(hdus["Valid"].data, frame.arrays["Valid"][0])


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    path, proxy = tmp_path / "a.fits", source(image())
    written(path, proxy)
    whole = path.read_bytes()
    stretched = image().as_rectilinear()
    stretched.nodes[0][-1] += 0.3
    assert_one_error(write(path, source(stretched)), "Resample To Image")
    assert_one_error(write(path, proxy, ImageArray="Absent"), "ImageArray")
    assert_one_error(write(path, proxy, StartDate="yesterday"), "StartDate")

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, 4000, len(whole) - 1):  # as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            result = write(path, proxy)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert_one_error(result, "a.fits", "free space")

    saving = simple.SondeFITSWriter(Input=proxy, FileName=str(path))
    writer = saving.GetClientSideObject()
    writer.AddObserver(
        "ProgressEvent", lambda *_: writer.SetAbortExecute(writer.GetProgress() > 0.3)
    )
    with messages_into(result := Result()):
        saving.UpdatePipeline()
    assert_one_error(result, "aborted")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == whole


def test_paths(tmp_path):
    proxy, target = source(image()), tmp_path / "été [1] (a).fits"
    assert_one_error(write(tmp_path / "absent/a.fits", proxy), "No such file")
    assert_one_error(write(tmp_path, proxy), "no plain file")
    target.write_text("old")
    target.chmod(0o640)
    (tmp_path / "link.fits").symlink_to(target)
    written(tmp_path / "link.fits", proxy)
    assert (tmp_path / "link.fits").is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert fits.getdata(target).shape == (12, 17)


def test_a_series_is_read_tracked_and_written_on_ranks(tmp_path):
    script = Path(__file__).with_name("fits_on_ranks.py")
    printed = launch.finish(launch.on_ranks(3, "pvbatch", "--dr", script, tmp_path))
    assert printed.count("cannot be written") == 1
    series = simple.SondeFITSReader(FileName=sorted(map(str, tmp_path.glob("frame*.fits"))))
    tracking = simple.SondeCorrelationTracking(Input=series, AverageFrames=2, RemoveDrift=1)
    expected, result = run(tracking, time=60), read(tmp_path / "flow.fits")
    del result.arrays["Image"]
    assert expected["Valid"].mean() > 0.9
    assert_same(result, expected)
