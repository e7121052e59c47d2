import subprocess
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from harness import assert_one_error, data_file, run
from harness.launch import BUILD
from paraview import simple
from samples.spectra import HINODE_WAVELENGTHS, write_hinode_scan, write_hinode_slit

COUNTS = np.random.default_rng(1).integers(-3000, 3000, (5, 4, 3, 112))
COUNTS[:, 0] = 30000 + 5 * COUNTS[:, 0]  # on both sides of 32767
CUBE = COUNTS.transpose(3, 2, 0, 1)


def read(files, **settings):
    return run(simple.SondeHinodeReader(FileName=files, **settings))


def real_slits():
    return [str(data_file(f"stokes/SP3D20120704_0953{time}C.fits")) for time in ("04.2", "00.4")]


def test_real_slits():
    result = read(real_slits())
    expected = np.load(data_file("stokes/real_spot_stokes.npy")).transpose(3, 1, 0, 2)
    np.testing.assert_allclose(result["Stokes"], 30467 * expected, rtol=2e-5)
    np.testing.assert_allclose(result.fields["Wavelength"], HINODE_WAVELENGTHS, rtol=1e-12)
    np.testing.assert_allclose(result.spacing, (0.29714, 0.317, 1), rtol=1e-6)
    roll, half = np.radians(0.412021), 191.5 * 0.317
    np.testing.assert_allclose(result.direction[:, 1], (-np.sin(roll), np.cos(roll), 0))
    np.testing.assert_allclose(result.corner + half * result.direction[:, 1], (450.086, 173.612, 0))
    assert result.fields["Mu"][0] == pytest.approx(0.86, abs=0.005)
    assert result.fields["LengthScale"][0] == pytest.approx(7.373e7, rel=1e-3)
    assert result.fields["ObserverLatitude"][0] == pytest.approx(3.274, abs=0.02)
    assert result.fields["StokesNoise"][3] == pytest.approx(1.4e-3, rel=0.15)
    assert not result.warnings


def test_real_slits_invert_as_well_as_with_pymilne():
    peer = np.genfromtxt(data_file("stokes/real_spot_fit_pymilne.csv"), delimiter=",", names=True)
    reader = simple.SondeHinodeReader(FileName=real_slits())
    bare = {"Input": reader, "UseRecordedInstrument": 0}  # as the peer was run
    result = run(simple.SondeStokesInversion(**bare, Noise=[5e-3, 1e-3, 1e-3, 1e-3]))
    assert result.fields["QuietContinuum"][0] == pytest.approx(30467, rel=0.01)
    assert np.mean(result["ChiSquared"].T.ravel() <= 1.05 * peer["chi2"]) >= 0.98

    default = run(simple.SondeStokesInversion(**bare))
    field, inclination = (default[name].T.ravel() for name in ("FieldStrength", "Inclination"))
    assert np.percentile(abs(field - peer["B_G"]), 95) < 10
    assert np.percentile(abs(inclination - np.degrees(peer["inc_rad"])), 95) < 1


def invert_hinode(*words):
    program = BUILD / "bin/invert_hinode"
    return subprocess.run([program, *words], capture_output=True, text=True, check=False)


def test_the_c_example_writes_what_the_pipeline_gives(tmp_path):
    done = invert_hinode("-o", tmp_path / "c.fits", *real_slits())
    assert (done.returncode, done.stderr) == (0, "")
    stage = simple.SondeStokesInversion(Input=simple.SondeHinodeReader(FileName=real_slits()))
    simple.SondeFITSWriter(Input=stage, FileName=str(tmp_path / "pipeline.fits")).UpdatePipeline()
    difference = fits.FITSDiff(
        tmp_path / "c.fits", tmp_path / "pipeline.fits", ignore_keywords=["CHECKSUM", "DATASUM"]
    )
    assert difference.identical, difference.report()
    field = fits.getdata(tmp_path / "c.fits", "FieldStrength")
    assert np.array_equal(field, run(stage)["FieldStrength"][0]) and field.max() > 2200


def test_the_c_example_says_what_is_wrong(tmp_path):
    slits, target = real_slits(), tmp_path / "c.fits"
    for words, cause in (
        (slits * 2, "Usage"),  # without -o, the first file must not be taken for the output
        (["-o", target, tmp_path / "absent.fits"], "absent.fits' cannot be opened"),
        (["-o", tmp_path / "no/c.fits", *slits], "c.fits' cannot be written"),
    ):
        done = invert_hinode(*words)
        assert done.returncode != 0 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_real_umbra_is_at_rest_and_the_instrument_improves_the_fit(tmp_path):
    reader = simple.SondeHinodeReader(FileName=real_slits())
    stage = simple.SondeStokesInversion(Input=reader)
    fit, bare = run(stage), run(simple.SondeStokesInversion(Input=reader, UseRecordedInstrument=0))
    umbra = bare["FieldStrength"] > 2200
    assert fit["Valid"].all() and not fit.warnings
    assert abs(np.median(fit["DopplerVelocity"][umbra])) < 0.3
    assert np.median(fit["ChiSquared"]) < np.median(bare["ChiSquared"])
    assert np.median(fit["FillingFactor"][umbra]) > 0.9
    header = run(simple.SondeStokesInversion(Input=reader, VelocityReference="Wavelengths"))
    assert np.median(header["DopplerVelocity"][umbra]) == pytest.approx(0.8, abs=0.1)
    simple.SaveData(str(tmp_path / "fit.fits"), stage)
    assert fits.getval(tmp_path / "fit.fits", "HGLT_OBS") == pytest.approx(3.27, abs=0.02)


@pytest.mark.parametrize(
    ("halved", "factors"), enumerate([(1, 1, 1, 1), (2, 1, 1, 1), (2, 1, 1, 2), (2, 2, 2, 2)])
)
def test_unsigned_intensity_and_bit_shifts(tmp_path, halved, factors):
    path = write_hinode_slit(tmp_path / "slit [1].fits", COUNTS[0], SPBSHFT=halved)
    np.testing.assert_array_equal(read([path])["Stokes"], CUBE[:, :, :1] * factors)


def test_noise_off_the_limb_is_not_unwrapped(tmp_path):
    result = read([write_hinode_slit(tmp_path / "a.fits", COUNTS[0] % 41 - 20)])
    assert abs(result["Stokes"]).max() == 20


def test_early_files_ascend(tmp_path):
    result = read(
        [write_hinode_slit(tmp_path / "a.fits", COUNTS[0], CDELT1=-0.021549, CRVAL1=6302.0)]
    )
    np.testing.assert_allclose(result.fields["Wavelength"], HINODE_WAVELENGTHS, rtol=1e-12)
    np.testing.assert_array_equal(result["Stokes"], CUBE[:, :, :1])


def test_scan_in_any_order_with_a_gap_or_by_folder(tmp_path):
    files = write_hinode_scan(tmp_path, COUNTS)
    np.testing.assert_array_equal(read(files[::-1])["Stokes"], CUBE)
    np.testing.assert_array_equal(read(files[2:3], WholeFolder=1)["Stokes"], CUBE)
    result = read(files[:2] + files[3:])
    np.testing.assert_array_equal(
        result["Stokes"], np.where(np.arange(5)[:, None] == 2, np.nan, CUBE)
    )
    assert "1 slit position" in result.warnings[0]
    assert read(files[::2]).spacing[0] == pytest.approx(2 * 0.29714)


def test_repeats_of_a_raster_are_time_steps(tmp_path):
    """The first raster was joined at its second slit."""
    files = [
        write_hinode_slit(
            tmp_path / f"{9 - i}.fits", slit, DATE_OBS=f"2014-01-04T10:0{i}:00", SLITPOS=position
        )
        for i, (slit, position) in enumerate(zip(COUNTS, (11, 10, 11, 10, 11)))
    ]
    reader = simple.SondeHinodeReader(FileName=sorted(files))
    assert list(reader.TimestepValues) == [0, 60, 180]
    np.testing.assert_array_equal(run(reader, time=180)["Stokes"], CUBE[:, :, 3:])
    first = run(reader, time=0)["Stokes"]
    assert np.isnan(first[:, :, 0]).all() and np.array_equal(first[:, :, 1], CUBE[:, :, 0])


def test_compressed_files(tmp_path):
    with fits.open(write_hinode_slit(tmp_path / "a.fits", COUNTS[0])) as units:
        units.writeto(tmp_path / "a.fits.gz")
        fits.CompImageHDU(units[0].data, units[0].header).writeto(tmp_path / "rice.fits")
    for name in ("a.fits.gz", "rice.fits"):
        np.testing.assert_array_equal(read([str(tmp_path / name)])["Stokes"], CUBE[:, :, :1])


def test_bad_files(tmp_path):
    good, bad = write_hinode_slit(tmp_path / "good.fits", COUNTS[0]), tmp_path / "bad.fits"
    assert_one_error(read([good, str(bad)]), "bad.fits", "cannot be opened")
    for content, words in [
        (b"", "no FITS file"),
        (b"not FITS\n" * 400, "no FITS file"),
        (Path(good).read_bytes()[:4000], "cut short"),
    ]:
        bad.write_bytes(content)
        assert_one_error(read([good, str(bad)]), "bad.fits", words)
    for counts, changes, words in [
        (COUNTS[0, 0], {}, "I, Q, U and V"),
        (COUNTS[0, :, :2], {}, "differ"),
        (COUNTS[0], {"CRVAL1": 6303.0}, "differ"),
        (COUNTS[0], {"CDELT1": None}, "CDELT1"),
        (COUNTS[0], {"SPBSHFT": 7}, "SPBSHFT"),
        (COUNTS[0], {"INSTRUME": "AIA_3"}, "FITS reader"),
    ]:
        assert_one_error(read([good, write_hinode_slit(bad, counts, **changes)]), "bad.fits", words)
