"""Block matching, strain and its accumulation as stages: files, axes, units and time."""

import numpy as np
import pytest
from harness import Data, assert_one_error, assert_same, data_file, run, source
from paraview import simple
from samples.flows import texture
from samples.speckle import SPACING, rf_frame, write_metaimage


def squeezed(strain, samples=260, lines=40):
    def move(x, y):
        return x * (1 - strain), y + strain / 2 * (y - lines / 2)

    return Data({"RF": rf_frame(samples, lines, move)}, spacing=SPACING)


def matching(first, second, **properties):
    return simple.SondeBlockMatching(Input=source(first), Next=source(second), **properties)


def points_of(proxy):
    return np.array(proxy.GetClientSideObject().GetOutputDataObject(0).GetBounds())


def test_metaimage_frames_give_the_strain(tmp_path):
    readers = []
    for number in (0, 3):
        write_metaimage(
            tmp_path / f"{number}.mhd", np.load(data_file("strain/rf_synth.npy"))[number]
        )
        readers.append(simple.OpenDataFile(str(tmp_path / f"{number}.mhd")))
    blocks = simple.SondeBlockMatching(Input=readers[0], Next=readers[1])
    moved, strain = run(blocks), run(simple.SondeStrain(Input=blocks))
    depth = moved.corner[0] + moved.spacing[0] * np.arange(moved["Valid"].shape[2])
    assert np.abs(moved["Displacement"][..., 0] + 0.03 * depth).max() < 0.05 * SPACING[0]
    axial = strain["Strain"][..., 0]
    assert axial.mean() == pytest.approx(-0.03, rel=1e-3) and axial.std() < 0.03 / 50
    assert np.array_equal(strain["AxialStrain"], axial)
    assert strain["LateralStrain"].mean() == pytest.approx(0.015, rel=0.01)
    assert strain["MaximumShearStrain"].mean() == pytest.approx(0.0225, rel=0.01)
    assert strain.fields["StrainWindow"] == pytest.approx([1.386, 1.8, 0])
    paper = run(simple.SondeBlockMatching(Input=readers[0], Next=readers[1], Preset="Paper"))
    assert paper["Valid"].shape == (1, 12, 56) and paper["Valid"].all()


def test_the_lines_may_run_along_any_axis():
    frames = [squeezed(0), squeezed(0.02)]
    plain = run(matching(*frames))
    for order, spacing, settings in [
        ((0, 2, 1), (0.075, 0.01925, 1), {}),
        ((2, 0, 1), (0.075, 1, -0.01925), {"AxialAxis": "Z"}),
    ]:
        turned = [Data({"RF": f.arrays["RF"].transpose(order)}, spacing=spacing) for f in frames]
        result = run(matching(*turned, **settings))
        axial = 2 - order.index(2)
        expected = plain["Displacement"].transpose(*order, 3)
        moved = result["Displacement"]
        assert np.allclose(moved[..., axial], np.sign(spacing[axial]) * expected[..., 0])
        assert np.allclose(moved[..., 0], expected[..., 1])
        assert result.fields["AxialAxis"] == "XYZ"[axial]
    unspaced = run(matching(*(frame.but(spacing=(1, 1, 1)) for frame in frames)))
    assert unspaced.fields["AxialAxis"] == "X" and unspaced["Valid"].all()


def test_bad_frames_get_one_message():
    frame = squeezed(0, 100, 20)
    assert_one_error(run(matching(frame, frame.window((0, 0, 0), (90, 20, 1)))), "differ in size")
    assert_one_error(run(matching(frame, frame.but(spacing=(0.03, 0.075, 1)))), "spacing")
    small = frame.window((0, 0, 0), (25, 20, 1))
    assert_one_error(run(matching(small, small)), "smaller than a block")
    assert_one_error(run(matching(frame, frame, AxialAxis="Z")), "AxialAxis")
    assert_one_error(run(matching(frame, frame, BlockPitch=[0] * 6)), "BlockPitch")
    flat = run(matching(frame.mapped(np.zeros_like), frame))
    assert not flat["Valid"].any() and len(flat.warnings) == 1


def test_strain_takes_correlation_tracking():
    y, x = np.indices((60, 70), float)
    frames = [Data({"I": texture(x / (1 + e), y - e * x)[None]}) for e in (0, 0.02)]
    tracking = simple.SondeCorrelationTracking(Input=source(frames[0]), Next=source(frames[1]))
    strain = run(simple.SondeStrain(Input=tracking))
    assert "AxialStrain" not in strain.arrays
    mean = strain["Strain"][0, 12:-12, 12:-12].mean((0, 1))
    assert mean == pytest.approx([0.02, 0, 0, 0.0102, 0, 0], abs=5e-4)


STRAINS = 0.06 * np.sin(np.linspace(0, np.pi, 9)) ** 2


@pytest.fixture(scope="module")
def heartbeat():
    noise = np.random.default_rng(1).normal(0, 35, (len(STRAINS), 1, 40, 260))
    return [squeezed(e).mapped(lambda rf, own=own: rf + own) for e, own in zip(STRAINS, noise)]


def followed(frames, gap=1, **properties):
    series = source(frames, times=range(len(frames)))
    blocks = simple.SondeBlockMatching(Input=series, FrameGap=gap)
    region = simple.Plane(
        Origin=[1, 0.9, 0], Point1=[4, 0.9, 0], Point2=[1, 2.1, 0], XResolution=9, YResolution=4
    )
    return simple.SondeLagrangianStrain(Input=blocks, Region=region, **properties)


def test_a_heartbeat_returns_in_any_order(heartbeat):
    proxy = followed(heartbeat)
    forward = [run(proxy, time=time) for time in range(9)]
    for result, strain in zip(forward, STRAINS):
        assert not result.warnings
        assert np.abs(result["AxialStrain"] - ((1 - strain) ** 2 - 1) / 2).max() < 0.002
    assert np.abs(forward[8]["Strain"]).max() < 0.002
    assert forward[4]["Displacement"][:10, 0] == pytest.approx(
        -0.06 * np.linspace(1, 4, 10), abs=1e-3
    )
    curves = run(proxy, 1, time=8)
    assert np.array_equal(curves["Time"], range(9)) and (curves["ValidFraction"] == 1).all()
    assert curves["Strain"][4] == pytest.approx(forward[4]["Strain"].mean(0), abs=1e-7)

    shuffled = followed(heartbeat)
    for time in (6, 2, 2, 8, 0, 4):
        assert_same(run(shuffled, time=time), forward[time], tolerance=0)
        assert_same(run(shuffled, 1, time=time), curves, tolerance=0)
    assert points_of(shuffled)[:2] == pytest.approx([0.94, 3.76], abs=1e-3)


def test_frame_gap_and_start_step(heartbeat):
    curves = run(followed(heartbeat, gap=2, StartFrame=2, Measure="Infinitesimal"), 1, time=0)
    assert np.array_equal(curves["Time"], [2, 4, 6, 8])
    assert curves["AxialStrain"] == pytest.approx((1 - STRAINS[2::2]) / 0.97 - 1, abs=3e-4)
    assert_one_error(run(followed(heartbeat, StartFrame=9)), "StartFrame")


def stretching(strain):
    y, x = np.indices((12, 16), float)
    return Data({"Displacement": np.stack([strain * (x - 8), 0 * y, 0 * y], -1)[None]})


def test_playing_reads_each_step_once_and_changes_are_seen():
    series = source([stretching(0.01)] * 6, times=range(6))
    scaled = simple.Calculator(Input=series, ResultArrayName="U", Function="Displacement")
    proxy = simple.SondeLagrangianStrain(
        Input=scaled, DisplacementArray="U", Measure="Infinitesimal"
    )
    run(proxy, time=0)
    reads = []
    scaled.GetClientSideObject().AddObserver("EndEvent", lambda *_: reads.append(1))
    for time in range(1, 6):
        result = run(proxy, time=time)
    assert len(reads) == 5
    assert result["Strain"][:, 0] == pytest.approx(1.01**5 - 1)
    scaled.Function = "-2*Displacement"
    assert run(proxy, time=5)["Strain"][:, 0] == pytest.approx(0.98**5 - 1)


def test_a_running_simulation_is_followed():
    producer = simple.PVTrivialProducer()
    proxy = None
    for time, moves in [(0, 0), (1, 1), (1, 1), (2, 2), (0.5, 0), (3, 1)]:
        producer.GetClientSideObject().SetOutput(stretching(0.01).to_vtk(), time)
        producer.SMProxy.MarkModified(producer.SMProxy)
        producer.UpdatePipeline(time)
        if producer.GetDataInformation().DataInformation.GetTime() != time:
            pytest.skip("this ParaView's producer cannot go back in time")
        proxy = proxy or simple.SondeLagrangianStrain(Input=producer, Measure="Infinitesimal")
        assert run(proxy, time=time)["Strain"][:, 0] == pytest.approx(1.01**moves - 1)


def test_regions_are_filled_or_missed():
    def inside(region):
        data = source(stretching(0.0))
        return run(simple.SondeLagrangianStrain(Input=data, Region=region, Seeding="Inside"))

    corners = [1.5, 1.5, 0, 6.7, 1.5, 0, 1.5, 6.7, 0]
    assert len(inside(simple.PolyLineSource(Points=corners, Closed=1))["Valid"]) == 15
    assert len(inside(simple.Box(Center=[5, 5, 0], XLength=3, YLength=5))["Valid"]) == 15
    assert_one_error(inside(simple.PolyLineSource(Points=corners[:3] + corners[6:])), "closed")
    far = simple.Sphere(Center=[50, 0, 0])
    assert_one_error(inside(far), "inside Region")
    missed = run(simple.SondeLagrangianStrain(Input=source(stretching(0.0)), Region=far))
    assert not missed["Valid"].any() and len(missed.warnings) == 1
