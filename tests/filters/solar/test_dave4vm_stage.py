"""DAVE4VM in pipelines: a real SHARP with a known flow, series, simulations and slips."""

import numpy as np
import pytest
from astropy.io import fits
from harness import Cut, Data, assert_close, assert_one_error, assert_same, data_file, run, source
from paraview import simple
from samples.magnetograms import SHARP, drifting_field, write_sharp
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter, shift

PIXEL = 696e3 * np.radians(0.03)  # km
SCALES = {"LengthScale": 1e5 * PIXEL, "TimeInterval": 720}


def moved_sharp(row, column, phase):
    """Two frames from the induction equation, and the flow in km/s."""
    maps = [fits.getdata(data_file(f"{SHARP}.{name}.fits")) for name in ("Bp", "Bt", "Br")]
    field = gaussian_filter(np.stack(maps, -1) * [1, -1, 1], (1, 1, 0))
    field = field[row : row + 128, column : column + 128]
    y, x = np.indices((128, 128)) * 2 * np.pi / 128 + phase
    flow = np.stack([0.1 + 0.3 * np.sin(y), 0.2 * np.cos(x), 0.15 * np.sin(x) * np.sin(y)], -1)
    transport = field[..., 2:] * flow - flow[..., 2:] * field
    places = PIXEL * np.arange(128)
    change = np.zeros_like(field)
    for k in (0, 1):
        change[..., 2] -= 360 * CubicSpline(places, transport[..., k], axis=1 - k)(places, 1)
    return field - change, field + change, flow


def flow_of(earlier, later, fields=(), **settings):
    frames = [
        source(Data({"MagneticField": f[None]}, fields=dict(fields))) for f in (earlier, later)
    ]
    return run(simple.SondeDAVE4VM(Input=frames[0], Next=frames[1], **settings))


@pytest.mark.parametrize(("row", "column", "phase"), [(124, 300, 0), (150, 400, 1), (90, 200, 2)])
def test_a_known_flow_on_a_real_sharp(tmp_path, row, column, phase):
    earlier, later, flow = moved_sharp(row, column, phase)
    files = write_sharp(tmp_path, later, 12) + write_sharp(tmp_path, earlier)
    result = run(simple.SondeDAVE4VM(Input=simple.SondeFITSReader(FileName=files)), time=720)
    assert not result.errors and not result.warnings
    scored = np.linalg.norm(earlier + later, axis=-1) > 600
    scored[:14] = scored[-14:] = scored[:, :14] = scored[:, -14:] = False
    assert result["Valid"][0][scored].all()
    errors = np.median(np.abs(result["VelocityKmS"][0] - flow)[scored], 0)
    print(f"median errors: {np.round(1e3 * errors, 1)} m/s")
    assert errors.max() < 4e-3
    for name in ("PoyntingFlux", "HelicityFlux"):
        total = np.nansum(result[name].astype(float)) * (1e5 * PIXEL) ** 2
        assert result.fields[f"Total{name}"][0] == pytest.approx(total, rel=1e-5)


def test_the_first_step_has_no_flow(tmp_path):
    files = write_sharp(tmp_path, drifting_field(0)) + write_sharp(tmp_path, drifting_field(1), 12)
    result = run(simple.SondeDAVE4VM(Input=simple.SondeFITSReader(FileName=files)), time=0)
    assert len(result.warnings) == 1 and not result["Valid"].any()
    assert np.isnan(result["PoyntingFlux"]).all()


def periodic_field(pixels):
    y, x = np.indices((32, 40)) * 2 * np.pi / np.reshape([32, 40], (2, 1, 1))
    x -= pixels * 2 * np.pi / 40
    waves = np.random.default_rng(2).integers(-3, 4, (3, 9, 3, 1, 1))
    return 300 * np.stack([np.sin(k[:, 0] * x + k[:, 1] * y + k[:, 2]).sum(0) for k in waves], -1)


def test_a_running_simulation_s_surface_with_y_up():
    """The plane is a layer of cells in a periodic box, in a code's units."""
    notes = {"Period": [40, 0, 32], "LengthScale": 2e6, "TimeScale": 10, "MagneticFieldScale": 50}
    live = simple.TrivialProducer()
    live.GetClientSideObject().SetOutput(Data({"B": np.ones((32, 3, 40, 3))}, cells=True).to_vtk())
    surface = simple.ExtractSubset(Input=live, VOI=[0, 40, 1, 2, 0, 32])
    stage = simple.SondeDAVE4VM(Input=surface, Window=13)
    for step in range(3):
        field = np.stack([periodic_field(0.3 * step)[..., [0, 2, 1]] / 50] * 3, 1)
        box = Data({"B": field}, cells=True, fields=notes).to_vtk()
        box.GetInformation().Set(box.DATA_TIME_STEP(), step)
        live.GetClientSideObject().SetOutput(box)
        live.MarkModified(live)
        result = run(stage, time=step)
        assert not result.errors and result["Valid"].all() == (step > 0)
    assert not result.warnings
    assert np.median(np.abs(result["VelocityKmS"] - [0.6, 0, 0]), (0, 1, 2)).max() < 0.005
    flat = flow_of(
        *map(periodic_field, (0.3, 0.6)),
        Window=13,
        LengthScale=2e6,
        TimeInterval=10,
        PeriodicSides=1,
    )
    assert_close(result["PoyntingFlux"][:, 0], flat["PoyntingFlux"][0], 1e-4)
    # x, z and y are left-handed.
    assert_close(result["HelicityFlux"][:, 0], -flat["HelicityFlux"][0], 1e-4)


def test_a_layer_of_a_volume_in_blocks():
    frames = drifting_field(0), drifting_field(0.4)
    layers = [np.stack([0 * f, -f, 0 * f, f, 2 * f], 2) for f in frames]  # y and z, then the layer
    boxes = [Data({"B": f[..., [2, 0, 1]]}, fields={"VerticalAxis": "X"}) for f in layers]
    earlier, later = (source(box, Cut(((0.5,), (0.4,), (0.6,)), own_origins=True)) for box in boxes)
    stage = simple.SondeDAVE4VM(Input=earlier, Next=later, **SCALES)
    assert_one_error(run(stage), "Layer", "0 to 4 along x")
    stage.Layer = 3
    result, flat = run(stage), flow_of(*frames, **SCALES)
    assert list(result.corner) == [3, 0, 0]
    for name in ("PoyntingFlux", "HelicityFlux"):
        assert_close(result[name][..., 0], flat[name][0], 1e-5)


def test_units_of_the_field():
    frames = drifting_field(0), drifting_field(0.4)
    plain, tesla = flow_of(*frames, **SCALES), [1e-4 * frame for frame in frames]
    assert_one_error(flow_of(*tesla, **SCALES), "MagneticFieldScale", "tesla")
    assert_same(flow_of(*tesla, MagneticFieldScale=1e4, **SCALES), plain, 1e-3)
    assert_same(flow_of(*tesla, {"MagneticFieldUnit": "T"}, **SCALES), plain, 1e-3)
    unknown = flow_of(*frames, {"MagneticFieldUnit": "code units"}, **SCALES)
    assert_one_error(unknown, "MagneticFieldScale")


def test_a_flow_too_fast_for_the_equation_is_not_valid():
    result = flow_of(drifting_field(0), drifting_field(5), **SCALES)
    assert result["Valid"].mean() < 0.02


def test_a_real_sharp_is_resolved_until_its_pixels_are_three_times_as_far_apart():
    maps = [fits.getdata(data_file(f"{SHARP}.{name}.fits")) for name in ("Bp", "Bt", "Br")]
    field = (np.stack(maps, -1) * [1, -1, 1])[70:310, 150:600]
    later = shift(field, (0.2, 0.3, 0), mode="nearest")
    result = flow_of(field, later, **SCALES)
    strong = np.linalg.norm(field, axis=-1)[8:-8, 8:-8] > 300
    assert not result.warnings and result["Valid"][0, 8:-8, 8:-8][strong].mean() > 0.99

    coarse = flow_of(field[::3, ::3], later[::3, ::3], **SCALES)
    assert len(coarse.warnings) == 1 and "not resolved" in coarse.warnings[0]
    assert np.isnan(coarse.fields["TotalPoyntingFlux"][0])
    assert np.isnan(coarse.fields["TotalHelicityFlux"][0])


SKY = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec"}


@pytest.mark.parametrize(
    ("both", "later", "words"),
    [
        ({"DATE-OBS": None}, {}, ["DATE-OBS", "TimeInterval"]),
        ({"CDELT1": None, "CDELT2": None}, {}, ["CDELT1", "LengthScale"]),
        ({**SKY, "CRVAL1": 600}, {}, ["foreshortened", "CEA"]),
        ({}, {"CRPIX1": 24.0}, ["4.0 pixels apart"]),
    ],
)
def test_what_the_files_do_not_tell_is_refused(tmp_path, both, later, words):
    files = write_sharp(tmp_path, drifting_field(0), **both)
    files += write_sharp(tmp_path, drifting_field(0.3), 12, **both, **later)
    series = simple.SondeFITSReader(FileName=files)
    assert_one_error(run(simple.SondeDAVE4VM(Input=series), time=series.TimestepValues[1]), *words)
