"""Cine frames, IQ and outlines as NumPy users have them."""

import numpy as np
import pydicom
import pytest
import sonde


def test_a_dicom_cine_has_its_units_and_only_its_tissue_moves(tmp_path):
    """The cine is pydicom's own example: a heart, in a sector with text and a bar round it."""
    path = tmp_path / "IM0001"
    pydicom.examples.ybr_color.save_as(path)
    cine = sonde.read(path)
    assert cine.times[:2] == pytest.approx([0, 0.033333]) and cine[0].notes["TimeScale"] == 1
    assert cine[0].grid.spacing[0] == pytest.approx(0.5105, abs=1e-4)
    motion = sonde.correlation_tracking(cine, time=cine.times[7])
    valid = motion["Valid"][0] > 0
    assert valid[40:200, 100:240].mean() > 0.2 and valid.sum() == valid[20:205, 90:250].sum()
    assert 0.1 < np.nanmedian(np.linalg.norm(motion["Displacement"], axis=-1)) < 2

    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(sonde.FileError, match="IM0001"):
        sonde.read(path)


@pytest.mark.parametrize(
    ("arrays", "shape"),
    [
        (np.zeros((20, 30, 3)), (1, 20, 30)),
        ({"IQ": np.zeros((20, 30, 2), np.int16)}, (1, 20, 30)),
        ({"Screen": np.zeros((20, 30, 4), np.uint8)}, (1, 20, 30)),
        ({"Density": np.zeros((20, 30, 3))}, (20, 30, 3)),
        (np.zeros((5, 30, 3)), (5, 30, 3)),
    ],
)
def test_the_last_axis_of_a_picture_counts_components(arrays, shape):
    assert sonde.image(arrays).grid.shape == shape


def test_points_in_their_order_are_an_outline():
    y, x = np.mgrid[-30:31, -30:31] * 0.2
    swelling = sonde.image({"Displacement": np.stack([x, 2 * y, 0 * x], -1)[None] / 100}, 0.2, -6)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    lumen = sonde.points(2 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    radial = sonde.strain(swelling, lumen)["RadialStrain"][0]
    wall = np.hypot(x, y) > 2.01
    assert radial[wall] == pytest.approx(
        0.01 + 0.01 * np.sin(np.arctan2(y, x)[wall]) ** 2, abs=2e-4
    )
    assert np.isnan(radial[np.hypot(x, y) < 1.95]).all()
