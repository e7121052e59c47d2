"""SondeStratifiedSynthesis and SondeStratifiedInversion: from spectra to layers, and back."""

import numpy as np
import pytest
from harness import Data, assert_close, assert_one_error, data_file, run, source
from paraview import simple
from samples.atmospheres import granules, magnetised, muram
from samples.spectra import stratified_atmosphere

TRUTH = stratified_atmosphere((51, 2, 4))
ATMOSPHERE = Data(TRUTH, (100.0, 100.0, 0.1), (0.0, 0.0, -4.0), fields={"LengthScale": 1e5})
TITANIUM = [6303.757, 3, 3, 1.08, 0.75, -1.58, 1.443, 0, 0, 0]
IRON = [6302.4931, 1, 0, 2.49, 0, -1.16, 3.6864, 850, 0.239, 8.08]


def observe(atmosphere=ATMOSPHERE, **properties):
    return simple.SondeStratifiedSynthesis(Input=source(atmosphere), AddedNoise=1e-3, **properties)


def invert(cube, **properties):
    return simple.SondeStratifiedInversion(Input=cube, **properties)


def bare(stokes, wavelengths):
    """A cube that records nothing else."""
    return source(Data({"Stokes": stokes}, fields={"Wavelength": wavelengths}))


def median_error(fit, name, plane=30):
    return np.median(np.abs(fit[name][plane] - TRUTH[name][plane]))


@pytest.mark.parametrize(
    "seen",
    [
        {},
        {"Lines": "FeI5250", "Mu": 0.6},
        {"Lines": "FeI15648"},
        {"Lines": "Custom", "CustomLines": IRON + TITANIUM, "CustomSpecies": ["Fe I", "Ti I"]},
    ],
    ids=["pair", "5250", "15648", "titanium"],
)
def test_a_synthesis_is_inverted_with_no_settings_and_the_fit_gives_its_spectra(seen):
    stage = invert(observe(**seen))
    fit = run(stage)
    assert not fit.warnings and run(stage, 2)["ChiSquared"].max() < 1.4
    assert fit.corner[2] == pytest.approx(-4) and fit.spacing[2] == pytest.approx(0.1)
    assert median_error(fit, "Temperature") < 40 and median_error(fit, "FieldStrength") < 25
    assert fit["Valid"][35].all() and not fit["Valid"][[0, -1]].any()
    again = run(simple.SondeStratifiedSynthesis(Input=stage))
    np.testing.assert_allclose(again["Stokes"], run(stage, 1)["Stokes"], atol=1e-4)


@pytest.mark.parametrize(
    ("species", "line", "depths"),
    [
        ("Ti I", [6303.757, 3, 3, 13 / 12, 0.75, -1.65, 1.443], (0.719, 0.073)),
        ("Fe II", [6149.246, 0.5, 0.5, 0, 8 / 3, -2.88, 3.889], (0.092, 0.350)),
        ("Ca I", [6166.44, 1, 0, 0.5, 0, -1.12, 2.521], (0.939, 0.651)),
        ("Si I", [5665.555, 0, 1, 0, 1.5, -2.05, 4.92], (0.246, 0.345)),
    ],
)
def test_other_elements_are_as_deep_as_in_sir(species, line, depths):
    """In an umbra and in HSRA, with 800 G at 40 degrees. Each log gf allows for SIR's abundance."""
    path = data_file("observations/stratified_start_models.csv")
    models = np.loadtxt(path, delimiter=",", skiprows=1)[:, None, [1, 3]]
    stage = simple.SondeStratifiedSynthesis(
        Input=source(Data({"Temperature": models}, (1.0, 1.0, 0.1), (0.0, 0.0, -4.0))),
        Lines="Custom",
        CustomLines=[*line, 0, 0, 0],
        CustomSpecies=[species],
        Wavelengths=list(line[0] + 0.01 * np.arange(-40, 41)),
        FieldStrength=800,
        Inclination=40,
        Microturbulence=1,
    )
    intensity = run(stage)["Stokes"][:, 0, :, 0]
    np.testing.assert_allclose(1 - intensity.min(0) / intensity[0], depths, atol=0.01)


def test_a_line_list_gives_the_lines_among_the_wavelengths(tmp_path):
    header = (
        "Wavelength [nm],J lower,J upper,g lower,g upper,log gf,Excitation,Sigma,Alpha,log Gamma"
    )
    rows = [[*IRON, 26, 1], [*TITANIUM, 22, 1], [5250.2, *IRON[1:], 26, 1]]
    table = np.array(rows) / [10, *[1] * 11]
    np.savetxt(
        tmp_path / "lines.csv", table, "%.9g", ",", header=header + ",Element,Ion", comments=""
    )
    wavelengths = list(np.arange(6302.2, 6304, 0.03))
    lines = simple.CSVReader(FileName=[str(tmp_path / "lines.csv")])
    listed = run(observe(LineList=lines, Wavelengths=wavelengths))
    typed = {"Lines": "Custom", "CustomLines": IRON + TITANIUM, "CustomSpecies": ["Fe I", "Ti I"]}
    assert_close(listed["Stokes"], run(observe(Wavelengths=wavelengths, **typed))["Stokes"], 1e-4)
    fit = run(invert(bare(listed["Stokes"], wavelengths), LineList=lines), 2)
    assert fit["ChiSquared"].max() < 1.5
    unknown = [*IRON[:3], 99, *IRON[4:]]
    assert_one_error(run(observe(Lines="Custom", CustomLines=unknown)), "Lande factor of 99")


def test_response_functions_predict_a_change_of_the_atmosphere():
    stage = observe(ComputeResponseFunctions=1, Position=[210, 90, 0])
    responses = run(stage, 1)
    assert responses.corner[1] == pytest.approx(-4) and responses.corner[0] > 6300
    bump = np.exp(-(np.linspace(-3, 2, 51) ** 2))
    for name, size in (("Temperature", 5), ("FieldStrength", 5), ("DopplerVelocity", 0.01)):
        changed = ATMOSPHERE.but(arrays={**TRUTH, name: TRUTH[name] + size * bump[:, None, None]})
        change = (run(observe(changed))["Stokes"] - run(stage)["Stokes"])[:, 1, 2]
        assert_close(np.tensordot(size * bump, responses[f"{name}Response"][0], 1), change, 0.03)


def test_the_volume_over_height_and_its_field_lines():
    cube = observe()
    depth, height = run(invert(cube)), run(invert(cube, VerticalCoordinate="Height"))
    levels = height.corner[2] + height.spacing[2] * np.arange(51)  # km, as x and y are
    column = depth["Height"][::-1, 1, 2], depth["Temperature"][::-1, 1, 2]
    expected = np.interp(levels, *column, left=np.nan, right=np.nan)
    np.testing.assert_allclose(height["Temperature"][:, 1, 2], expected, rtol=1e-5)
    assert height["Valid"][10].all() and not height["Valid"][-1].any()
    rise = np.gradient(depth["Height"], 0.1, axis=0) * depth["FieldLineDirection"][..., 2]
    assert_close(rise, depth["MagneticField"][..., 2], 1e-4)
    no_length = observe(ATMOSPHERE.but(fields={"LengthScale": 0.0}))
    assert_one_error(run(invert(no_length, VerticalCoordinate="Height")), "LengthScale")


def test_the_azimuth_keeps_the_side_of_the_maps():
    turned = source(Data({"Azimuth": TRUTH["Azimuth"][30:31] + 180}, (100.0, 100.0, 1.0)))
    plain, guided = run(invert(observe())), run(invert(observe(), Maps=turned))
    np.testing.assert_allclose(guided["Azimuth"][30], plain["Azimuth"][30] + 180, atol=1)
    assert_close(guided["MagneticField"][30], plain["MagneticField"][30] * [-1, -1, 1], 0.01)


def test_a_simulation_is_compared_layer_by_layer():
    box = magnetised(granules((40, 4, 6)))
    spectra = simple.SondeStokesImage(
        Input=source(box),
        PeriodicSides=1,
        ComputeStratification=1,
        AddedNoise=1e-3,
        LengthScale=1e5,
    )
    stage = invert(spectra)
    fit, truth = run(stage), run(spectra, 2)
    assert not fit.warnings and truth["Valid"][10:42].all()
    np.testing.assert_allclose(fit.corner, truth.corner)
    for name, limit in (("Temperature", 80), ("FieldStrength", 60), ("DopplerVelocity", 0.1)):
        assert np.median(np.abs(fit[name] - truth[name])[20:40]) < limit
    pixel = simple.SondeStokesProfile(
        Input=spectra, Atmosphere=stage, Truth=simple.OutputPort(spectra, 2), Position=fit.corner
    )
    table = run(pixel, 1)
    np.testing.assert_allclose(table["Depth"], np.linspace(-4, 1, 51), atol=1e-9)
    np.testing.assert_array_equal(table["TemperatureError"], fit["TemperatureError"][:, 0, 0])
    np.testing.assert_array_equal(table["TrueFieldStrength"], truth["FieldStrength"][:, 0, 0])


def muram_strip():
    """Three rows of the snapshot's surface layers, with z up."""
    arrays = {name: gas[26:29, :, :90].transpose(2, 0, 1) for name, gas in muram().arrays.items()}
    return Data(arrays, (96.0, 96.0, 32.0))


@pytest.mark.parametrize(
    ("gas", "seen"),
    [
        (muram_strip, {}),
        (muram_strip, {"ProfileWidth": 0.025}),
        (lambda: granules((40, 6, 16)), {}),
    ],
    ids=["muram", "profile", "granules"],
)
def test_the_temperature_s_errors_hold_on_simulations(gas, seen):
    spectra = simple.SondeStokesImage(
        Input=source(magnetised(gas())),
        PeriodicSides=1,
        ComputeStratification=1,
        AddedNoise=1e-3,
        LengthScale=1e5,
        **seen,
    )
    fit, truth = run(invert(spectra)), run(spectra, 2)
    scored = (fit["TemperatureConstrained"] * truth["Valid"]) > 0
    sigmas = np.abs(fit["Temperature"] - truth["Temperature"]) / fit["TemperatureError"]
    within = [np.mean(sigmas[top:][scored[top:]] < 1) for top in (0, 32)]
    print(f"within one sigma: {within[0]:.0%}, and {within[1]:.0%} below log tau = -0.8")
    assert scored.sum(0).mean() > 28
    assert 0.55 < within[0] < 0.8 and within[1] > 0.55


def test_the_real_penumbra_is_fitted_better_than_by_milne_eddington():
    files = [str(data_file(f"stokes/SP3D20120704_0953{name}C.fits")) for name in ("00.4", "04.2")]
    scan = simple.SondeHinodeReader(FileName=files)
    whole = run(scan)
    light = whole["Stokes"][:5, ..., 0].mean(0) / whole.fields["QuietSunContinuum"]
    rows = np.flatnonzero(light.min(1) < 0.85)
    spot = simple.ExtractSubset(Input=scan, VOI=[0, 0, rows[0], rows[-1], 0, 111])
    light = light[rows[0] : rows[-1] + 1, 0]
    penumbra, umbra = (light > 0.5) & (light < 0.85), light < 0.3
    for recorded, most in ((0, 3.5), (1, 3.0)):
        stage = invert(spot, UseRecordedInstrument=recorded)
        maps = run(stage, 2)
        assert maps["Valid"].all() and np.median(maps["ChiSquared"][0, penumbra]) < most
        assert 3900 < np.median(run(stage)["Temperature"][40, umbra]) < 4700


def test_spectra_without_an_absolute_level_are_refused():
    cube = run(observe())
    stokes, wavelengths = cube["Stokes"], cube.fields["Wavelength"]
    for unknown in (2e4 * stokes, stokes / stokes[:3, ..., :1].mean(0), 3 * stokes):
        assert_one_error(
            run(invert(bare(unknown, wavelengths))), "absolute level", "QuietContinuum"
        )
    assert_one_error(run(invert(bare(2e4 * stokes, wavelengths), Normalize="Off")), "Normalize")
    told = run(invert(bare(2e4 * stokes, wavelengths), QuietContinuum=2e4))
    assert median_error(told, "Temperature") < 20


def test_lines_that_are_not_in_lte_are_refused():
    stokes = run(observe())["Stokes"]
    calcium = list(8542.09 + 0.02 * np.arange(-56, 56))
    assert_one_error(run(invert(bare(stokes, calcium))), "Ca II", "LTE")
    assert_one_error(run(observe(Wavelengths=calcium)), "Ca II", "LTE")
    strong = [5328.04, 4, 3, 1.35, 1.5, -1.47, 0.915, 0, 0, 0]
    assert_one_error(run(observe(Lines="Custom", CustomLines=strong)), "5328.04", "LTE")
    assert_one_error(run(observe(Lines="Custom", CustomLines=IRON, CustomSpecies=["H I"])), "LTE")
