"""SondeRunningDifference, SondeChannelBlend and the colour presets."""

import json

import numpy as np
import pytest
from harness import Data, assert_close, assert_one_error, run, source
from harness.launch import finish
from paraview import simple

MOVIE = np.random.default_rng(4).integers(1, 200, (5, 1, 6, 7)).astype(np.uint8)
EXPECTED = {
    "Running": lambda n: 1.0 * MOVIE[n] - MOVIE[n - 2],
    "Base": lambda n: 1.0 * MOVIE[n] - MOVIE[1],
    "Ratio": lambda n: MOVIE[n] / MOVIE[n - 2],
    "BaseRatio": lambda n: MOVIE[n] / MOVIE[1],
}


def series():
    return source([Data({"Image": frame}) for frame in MOVIE], times=range(5))


def name_for(mode):
    return "Ratio" if "Ratio" in mode else "Difference"


@pytest.mark.parametrize("mode", EXPECTED)
def test_modes_in_a_series(mode):
    stage = simple.SondeRunningDifference(Input=series(), Mode=mode, FrameGap=2, BaseFrame=1)
    for step in (4, 2, 3):
        assert_close(run(stage, time=step)[name_for(mode)], EXPECTED[mode](step), 1e-7)
    first = run(stage, time=0)
    assert first["Valid"].all() if "Base" in mode else first.warnings and not first["Valid"].any()


@pytest.mark.parametrize("mode", ["Running", "Base"])
def test_a_running_simulation_keeps_its_frames(mode):
    live = simple.TrivialProducer()
    stage = simple.SondeRunningDifference(Input=live, Mode=mode, FrameGap=2, BaseFrame=1)
    for step in [0, 1, 2, 2, 3, 4, 0, 1, 2]:
        frame = Data({"Image": MOVIE[step]}).to_vtk()
        frame.GetInformation().Set(frame.DATA_TIME_STEP(), step)
        live.GetClientSideObject().SetOutput(frame)
        live.MarkModified(live)
        result = run(stage, time=step)
        if step >= (1 if mode == "Base" else 2):
            assert_close(result["Difference"], EXPECTED[mode](step), 0)
        else:
            assert not result["Valid"].any()


def test_vectors_and_pixels_without_a_ratio():
    earlier = np.full((1, 1, 4, 2), 2.0)
    earlier[0, 0, :3, 1] = 0, np.nan, np.inf
    frames = [source(Data({"V": values})) for values in (earlier, np.ones_like(earlier))]
    result = run(simple.SondeRunningDifference(Input=frames[0], Next=frames[1], Mode="Ratio"))
    assert_close(result["Ratio"][0, 0], [[0.5, np.nan]] * 3 + [[0.5, 0.5]], 0)
    assert list(result["Valid"].ravel()) == [0, 0, 0, 1]


def test_frames_that_do_not_fit_are_named():
    small, large = (source(Data({"Image": frame})) for frame in (MOVIE[0, :, :3], MOVIE[0]))
    assert_one_error(run(simple.SondeRunningDifference(Input=small, Next=large)), "7 x 3", "7 x 6")
    assert_one_error(run(simple.SondeRunningDifference(Input=small)), "single frame")
    assert_one_error(run(simple.SondeRunningDifference(Input=series(), ImageArray="B")), "'B'")
    late = simple.SondeRunningDifference(Input=series(), Mode="Base", BaseFrame=5)
    assert_one_error(run(late), "BaseFrame")


def blend(values, **properties):
    arrays = {name: np.reshape(values, (1, 1, -1)) for name in ("AIA211", "AIA193", "AIA171")}
    return run(simple.SondeChannelBlend(Input=source(Data(arrays)), **properties))


@pytest.mark.parametrize(
    ("scaling", "curve"),
    [
        ("Log", lambda x: np.log10(x) / 3),
        ("Power", lambda x: ((x - 1) / 999) ** 0.3),
        ("Linear", lambda x: (x - 1) / 999),
    ],
)
def test_scalings(scaling, curve):
    values = np.array([-5, 0, 1, 10, 99, 700, 1000, 1e9, np.nan])
    result = blend(values, Scaling=scaling, Exponent=0.3, GreenRange=[1, 1000], RedArray="None")
    expected = np.nan_to_num(np.round(255 * curve(values.clip(1, 1000))))
    assert result["RGB"].dtype == np.uint8 and not result["RGB"][..., 0].any()
    np.testing.assert_array_equal(result["RGB"][0, 0, :, 1], expected)
    np.testing.assert_array_equal(result["Valid"][0, 0], np.isfinite(values))


@pytest.mark.parametrize("scaling", ["Log", "Power"])
def test_ranges_follow_the_image(scaling):
    values = np.random.default_rng(0).normal(30, 20, 100000)
    counted = values[values > 0] if scaling == "Log" else values
    found = blend(values, Scaling=scaling).fields["BlueRange"]
    np.testing.assert_allclose(found, np.percentile(counted, [1, 99.9]), rtol=0.01)
    for blank in (0.0, -3.0, np.nan):
        assert np.ptp(blend([blank] * 4, Scaling=scaling)["RGB"]) == 0


def test_bad_blends_are_named():
    assert_one_error(blend([1.0], Scaling="Log", RedRange=[0, 5]), "Range", "positive")
    assert_one_error(blend([1.0], Exponent=0), "Exponent")


def test_presets_have_the_customary_hues():
    colors, seen = simple.GetColorTransferFunction("presets"), {}
    for name in ["AIA 94", "AIA 131", "AIA 171", "AIA 193", "AIA 211", "AIA 304", "AIA 335"]:
        assert colors.ApplyPreset(f"Sonde {name}", False)
        seen[name] = np.reshape(list(colors.RGBPoints), (-1, 4))[16, 1:]
    np.testing.assert_allclose(seen["AIA 171"], np.array([185, 128, 0]) / 255, atol=0.01)
    np.testing.assert_allclose(seen["AIA 335"], np.array([64, 128, 180]) / 255, atol=0.01)
    assert colors.ApplyPreset("Sonde Magnetogram", False)
    assert list(colors.RGBPoints[64:68]) == [0, 0.5, 0.5, 0.5]


def test_the_user_keeps_their_own_presets(tmp_path):
    mine = {"Name": "Mine", "RGBPoints": [0, 0, 0, 0, 1, 1, 0, 1]}
    settings = tmp_path / "ParaView/ParaView-UserSettings.json"
    settings.parent.mkdir()
    settings.write_text(
        json.dumps({"TransferFunctionPresets": {"CustomPresets": json.dumps([mine])}})
    )
    script = (
        "from paraview.simple import *\n"
        "for name in ('Mine', 'Sonde AIA 94'):\n"
        "    assert GetColorTransferFunction('a').ApplyPreset(name)"
    )
    (tmp_path / "script.py").write_text(script)
    finish(["pvpython", tmp_path / "script.py"], env={"XDG_CONFIG_HOME": str(tmp_path)})
    assert "Mine" in settings.read_text()
