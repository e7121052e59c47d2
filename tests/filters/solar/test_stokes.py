import numpy as np
import pytest
from harness import Data, assert_one_error, data_file, run, source
from paraview import simple
from samples.spectra import RANGES, random_atmosphere, triplet

WAVELENGTHS = 6173.334 + 0.02 * np.arange(-17, 18)
TRUTH = random_atmosphere((1, 6, 8), seed=5)


def cube(stokes=None, wavelengths=WAVELENGTHS, **place):
    stokes = triplet(TRUTH, wavelengths) if stokes is None else stokes
    return source(Data({"Stokes": stokes}, fields={"Wavelength": wavelengths}, **place))


def invert(stokes, **settings):
    return run(simple.SondeStokesInversion(Input=stokes, **settings))


def assert_true_atmosphere(result, truth=TRUTH):
    for name in RANGES:
        np.testing.assert_allclose(result[name], truth[name], rtol=3e-3, atol=1e-3, err_msg=name)


def test_synthesis_matches_scipy_and_makes_a_stokes_cube():
    atmosphere = source(Data(TRUTH, spacing=(0.5, 0.25, 7.0), origin=(1.0, 2.0, 3.0)))
    result = run(simple.SondeStokesSynthesis(Input=atmosphere, Lines="FeI6173"))
    wavelengths = result.fields["Wavelength"]
    np.testing.assert_allclose(wavelengths, 6173.334 + 0.01 * np.arange(-40, 41), rtol=1e-12)
    np.testing.assert_allclose(result["Stokes"], triplet(TRUTH, wavelengths), atol=5e-6)
    assert (*result.corner, *result.spacing) == (1.0, 2.0, 0.0, 0.5, 0.25, 1.0)


def test_constants_and_a_custom_line():
    line = [8000.0, 1, 0, 1.5, 0, 1]
    atmosphere = source(Data({"FieldStrength": TRUTH["FieldStrength"]}))
    made = simple.SondeStokesSynthesis(
        Input=atmosphere, Lines="Custom", CustomLines=line, Azimuth=20
    )
    constants = dict(zip(RANGES, (0, 45, 20, 0, 0.03, 10, 0.2, 0.2, 0.8)))
    truth = {name: np.full((1, 6, 8), float(value)) for name, value in constants.items()}
    truth["FieldStrength"] = TRUTH["FieldStrength"]
    result = run(made)
    expected = triplet(truth, result.fields["Wavelength"], 8000.0, 1.5)
    np.testing.assert_allclose(result["Stokes"], expected, atol=5e-6)
    assert_true_atmosphere(invert(made), truth)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"Lines": "FeI6302", "Mu": 0.5},
        {"Lines": "FeI5250", "ProfileWidth": 0.03, "WavelengthShift": 0.01, "VelocityZero": 0.4},
        {"Lines": "FeI6173", "ProfileTable": [-0.02, 0, 0, 1, 0.05, 0], "FillingFactor": 0.7},
        {"Lines": "FeI6173", "WavelengthShiftArray": "DopplerWidth"},
    ],
    ids=["default", "mu", "gaussian", "stray light", "cavity map"],
)
def test_synthesis_chains_into_inversion(settings):
    result = invert(simple.SondeStokesSynthesis(Input=source(Data(TRUTH)), **settings))
    assert_true_atmosphere(result)
    if "FillingFactor" in settings:
        np.testing.assert_allclose(result["FillingFactor"], 0.7, atol=1e-3)
    else:
        assert "FillingFactor" not in result.arrays


@pytest.mark.parametrize("unit", [1.0, 3e4, 3e-5])
def test_recorded_noise_gives_a_chi_squared_of_one(unit):
    sources = {name: unit * TRUTH[name] for name in ("SourceConstant", "SourceGradient")}
    atmosphere = source(Data({**TRUTH, **sources}))
    result = invert(simple.SondeStokesSynthesis(Input=atmosphere, AddedNoise=4e-3 * unit))
    assert result["ChiSquared"].mean() == pytest.approx(439 / 448, abs=0.03)
    pulls = (result["FieldStrength"] - TRUTH["FieldStrength"]) / result["FieldStrengthError"]
    assert pulls.std() == pytest.approx(1, abs=0.3)


def test_cropped_and_thinned_cube_keeps_its_wavelengths():
    part = simple.ExtractSubset(Input=cube(), VOI=[2, 6, 1, 4, 3, 31], SampleRateK=2)
    assert_true_atmosphere(invert(part), {name: a[:, 1:5, 2:7] for name, a in TRUTH.items()})


def test_wavelengths_in_any_order_or_by_hand():
    shuffled = np.random.default_rng(1).permutation(WAVELENGTHS)
    assert_true_atmosphere(invert(cube(wavelengths=shuffled)))
    bare = source(Data({"Stokes": triplet(TRUTH, WAVELENGTHS)}, origin=(0, 0, 6173.0)))
    assert_true_atmosphere(invert(bare, Wavelengths=list(WAVELENGTHS)))
    assert_one_error(invert(bare), "Wavelength")
    assert_one_error(invert(bare, Wavelengths=[6173.3, 6173.4]), "35 planes", "2 values")


def test_counts_are_normalised_and_the_fitted_cube_is_in_counts():
    counts = 2e4 * triplet(TRUTH, WAVELENGTHS)
    inversion = simple.SondeStokesInversion(Input=cube(counts))
    result = run(inversion)
    quiet = result.fields["QuietContinuum"][0]
    assert quiet == pytest.approx(np.median(counts[0, ..., 0]), rel=0.02)
    np.testing.assert_allclose(
        result["SourceGradient"], TRUTH["SourceGradient"] * 2e4 / quiet, 1e-3
    )
    np.testing.assert_allclose(run(inversion, 1)["Stokes"], counts, atol=0.2)
    raw = invert(cube(counts), Normalize="Off", Noise=[20] * 4)
    np.testing.assert_allclose(raw["SourceGradient"], 2e4 * TRUTH["SourceGradient"], 1e-3)
    forced = invert(cube(counts / 1e4), Normalize="On")
    np.testing.assert_allclose(forced["SourceGradient"], result["SourceGradient"], 5e-3)


def test_an_overstated_noise_does_not_stop_the_fit_early():
    assert_true_atmosphere(invert(cube(), Noise=[1] * 4))


def test_optional_outputs():
    inversion = simple.SondeStokesInversion(Input=cube(), ComputeErrors=0, ComputeFittedCube=0)
    assert set(run(inversion).arrays) == {*RANGES, "MagneticField", "ChiSquared", "Valid"}
    assert not run(inversion, 1).arrays


def test_maps_seed_fix_mask_and_shift():
    mask = np.ones((1, 6, 8))
    mask[0, 2] = 0
    shifted = {**TRUTH, "DopplerVelocity": TRUTH["DopplerVelocity"] + 0.02 / 6173.334 * 299792.458}
    maps = {"Mask": mask, "Damping": TRUTH["Damping"], "WavelengthShift": 0.02 * mask}
    stokes = cube(triplet(shifted, WAVELENGTHS))
    result = invert(stokes, Maps=source(Data(maps)), FixedParameters=["Damping"])
    kept = mask > 0
    np.testing.assert_array_equal(result["Valid"], mask)
    assert np.isnan(result["FieldStrength"][~kept]).all()
    np.testing.assert_array_equal(result["Damping"][kept], TRUTH["Damping"][kept].astype("f4"))
    np.testing.assert_allclose(
        result["DopplerVelocity"][kept], TRUTH["DopplerVelocity"][kept], atol=1e-3
    )
    assert_one_error(invert(stokes, Maps=source(Data({"Mask": mask[:, 1:]}))), "Maps has 8 x 5")
    assert_one_error(invert(stokes, FixedParameters=["Damping"]), "Damping is fixed")


@pytest.mark.parametrize("noise", [3e-4, 5e-3])
def test_the_noise_is_measured_and_the_errors_hold(noise):
    truth = random_atmosphere((1, 20, 25), seed=5)
    stokes = triplet(truth, WAVELENGTHS)
    stokes += np.random.default_rng(0).normal(0, noise, stokes.shape)
    measured = invert(cube(4e4 * stokes))
    unit = measured.fields["QuietContinuum"][0] / 4e4
    np.testing.assert_allclose(unit * measured.fields["StokesNoise"], noise, rtol=0.15)
    # A noise that is given too low shows as misfit, which widens the errors again.
    for fit in (measured, invert(cube(stokes), Noise=[noise / 5] * 4)):
        within = abs(fit["FieldStrength"] - truth["FieldStrength"]) < fit["FieldStrengthError"]
        assert 0.6 < within.mean() < 0.77


def test_a_fit_that_explains_nothing_is_not_valid():
    stokes, random = triplet(TRUTH, WAVELENGTHS), np.random.default_rng(0)
    stokes[:, :, 0] = random.permutation(stokes[:, :, 0])
    stokes[:, :, 1] = [1, 0, 0, 0] + random.normal(0, 1e-3, stokes[:, :, 1].shape)
    result = invert(cube(stokes), Noise=[1e-3] * 4)
    assert not result["Valid"][..., :2].any() and result["Valid"][..., 2:].all()
    assert np.isnan(result["FieldStrength"][..., :2]).all()
    assert result["ChiSquared"][..., 0].min() > 500


def test_bounds_and_weights():
    stokes = triplet(TRUTH, WAVELENGTHS)
    stokes[28:31, ..., 0] *= 0.5
    stokes[..., 2] = 0.3
    telluric = [WAVELENGTHS[28] - 0.01, WAVELENGTHS[30] + 0.01, 0, 1, 1, 1]
    result = invert(cube(stokes), WeightedRanges=telluric, Weights=[1, 1, 0, 1])
    assert np.median(abs(result["FieldStrength"] - TRUTH["FieldStrength"])) < 0.1
    bounded = invert(cube(), FieldStrengthBounds=[0, 1500], DampingBounds=[0.25, 0.25])
    valid = bounded["Valid"] == 1
    assert valid[TRUTH["FieldStrength"] < 2000].all()
    assert bounded["FieldStrength"][valid].max() == 1500
    assert (bounded["Damping"][valid] == 0.25).all()


def test_quiet_sun_gives_stray_light_and_velocity_zero():
    quiet = {name: np.full_like(a, a.mean()) for name, a in TRUTH.items()}
    quiet["FieldStrength"][:], quiet["DopplerVelocity"][:] = 0, 0.6
    stray = triplet(quiet, WAVELENGTHS)
    stokes = np.concatenate([0.75 * triplet(TRUTH, WAVELENGTHS) + 0.25 * stray, stray], axis=1)
    result = invert(cube(stokes), StrayLight="QuietSun", VelocityReference="QuietSun")
    assert result.fields["VelocityZero"][0] == pytest.approx(0.6, abs=0.01)
    assert np.median(result["FillingFactor"][:, :6]) == pytest.approx(0.75, abs=0.01)
    np.testing.assert_allclose(
        result["DopplerVelocity"][:, :6], TRUTH["DopplerVelocity"] - 0.6, atol=0.02
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"Lines": "FeI6301+6302"}, "miss the lines"),
        ({"Wavelengths": list(WAVELENGTHS / 10)}, "in nm"),
        ({"Lines": "Custom"}, "CustomLines is empty"),
        ({"Noise": [1e-3, -1, 1e-3, 1e-3]}, "Noise"),
        ({"Mu": 2}, "Mu"),
        ({"StrayLightProfile": [1, 1]}, "StrayLightProfile has 2"),
        ({"FixedParameters": ["B"]}, "'B'"),
        ({"MaskArray": "Absent"}, "Absent"),
    ],
)
def test_bad_settings(settings, words):
    assert_one_error(invert(cube(), **settings), words)


def test_a_volume_is_no_atmosphere():
    volume = source(Data({"FieldStrength": np.full((3, 2, 2), 900.0)}))
    assert_one_error(run(simple.SondeStokesSynthesis(Input=volume)), "3 layers", "Extract Subset")


def test_an_empty_sky_is_invalid_and_says_so():
    result = invert(cube(np.zeros((35, 2, 2, 4))))
    assert not result["Valid"].any()
    assert "No pixel was fitted" in result.warnings[0]


def test_profile_of_a_pixel_with_its_fit():
    stokes = cube(wavelengths=WAVELENGTHS[::-1], spacing=(2.0, 3.0, 1.0))
    fitted = simple.OutputPort(simple.SondeStokesInversion(Input=stokes), 1)
    table = run(simple.SondeStokesProfile(Input=stokes, Fitted=fitted, Position=[6.4, 10.7, 0]))
    np.testing.assert_array_equal(table["Wavelength"], WAVELENGTHS)
    for name, expected in zip("IQUV", triplet(TRUTH, WAVELENGTHS)[:, 4, 3].T):
        np.testing.assert_allclose(table[name], expected, atol=1e-12)
        np.testing.assert_allclose(table[f"Fitted{name}"], expected, atol=1e-5)


@pytest.mark.parametrize(("name", "most_failures"), [("hinode", 0.002), ("hmi", 0.005)])
def test_noisy_reference_sets(name, most_failures):
    spectra = np.load(data_file(f"stokes/noisy_{name}_stokes.npy")).transpose(2, 0, 1)
    wavelengths = np.load(data_file(f"stokes/noisy_{name}_wave.npy"))
    result = invert(cube(spectra.reshape(-1, 25, 40, 4), wavelengths))
    assert np.mean(~(result["ChiSquared"] <= 2)) <= most_failures


def test_the_atmosphere_of_a_real_sunspot_comes_back():
    maps = np.load(data_file("stokes/crisp_spot_atmosphere.npy"))[None, ::5, ::5].astype(float)
    maps[..., 1:3] = np.degrees(maps[..., 1:3])
    atmosphere = source(Data(dict(zip(RANGES, np.moveaxis(maps, -1, 0)))))
    result = invert(simple.SondeStokesSynthesis(Input=atmosphere, Lines="FeI6173", AddedNoise=1e-3))
    assert np.mean(~(result["ChiSquared"] <= 2)) <= 0.002
    assert np.median(abs(result["FieldStrength"] - maps[..., 0])) < 5


def test_synthesis_does_not_inherit_another_cubes_unit():
    atmosphere = source(Data(TRUTH, fields={"StokesUnit": "erg s-1 cm-2 Hz-1 sr-1"}))
    assert "StokesUnit" not in run(simple.SondeStokesSynthesis(Input=atmosphere)).fields
