"""Parboil's and BART's files, and Sonde MRIQ on them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import Cut, Data, Result, assert_close, assert_one_error, data_file, run, source
from harness.launch import BUILD
from harness.pipeline import messages_into
from paraview import simple
from samples.kspace import as_complex, random_values, read_cfl, table, write_cfl


def write(path, proxy, **settings):
    """What the writer said."""
    with messages_into(shown := Result()):
        simple.SaveData(str(path), proxy, **settings)
    return shown


def q_of(reader, **settings):
    return simple.SondeMRIQ(Input=simple.OutputPort(reader, 1), KSpace=reader, **settings)


def assert_passes_parboil(path, official):
    assert path.stat().st_size == official.stat().st_size
    assert path.read_bytes()[:4] == official.read_bytes()[:4]
    values, expected = (np.fromfile(file, "<f4", offset=4) for file in (path, official))
    miss = np.abs(values - expected)
    assert np.all((miss <= 1e-4 * np.abs(expected).max()) | (miss < 0.002 * np.abs(expected)))


def test_parboil_from_file_to_file(tmp_path):
    given = data_file("kspace/parboil/32_32_32_dataset.bin")
    q = q_of(simple.OpenDataFile(str(given)))
    assert not write(tmp_path / "q.out", q).errors
    assert_passes_parboil(tmp_path / "q.out", given.with_suffix(".out"))
    simple.SondeParboilWriter(Input=q, FileName=str(tmp_path / "q.txt")).UpdatePipeline()
    assert np.array_equal(np.loadtxt(tmp_path / "q.txt", "f4", delimiter=","), run(q)["Q"])

    program = BUILD / "bin/mri_q"
    subprocess.run([program, given, tmp_path / "c.out"], check=True)
    assert_passes_parboil(tmp_path / "c.out", given.with_suffix(".out"))
    subprocess.run([program, given, tmp_path / "c.out", "100"], check=True)
    few = run(q_of(simple.SondeParboilReader(FileName=str(given), SampleLimit=100)))
    assert_close(np.fromfile(tmp_path / "c.out", "<f4", offset=4), few["Q"].T.ravel(), 1e-6)
    assert subprocess.run([program, tmp_path / "q.txt", tmp_path / "c.out"], check=False).returncode


@pytest.mark.parametrize(("tolerance", "method"), [(1e-5, "NUFFT"), (1e-10, "Direct")])
def test_parboil_as_stored_is_an_image(tolerance, method):
    given = data_file("kspace/parboil/32_32_32_dataset.bin")
    reader = simple.SondeParboilReader(FileName=str(given), Layout="Stored")
    result = run(q_of(reader, Tolerance=tolerance))
    assert result.fields["SumMethod"] == method
    expected = np.load(data_file("kspace/parboil/q32_true_grid_f64.npy"))
    assert_close(as_complex(result["Q"])[..., 0], expected, tolerance)


def test_fhd_from_a_csv_file(tmp_path):
    k, signal = np.random.default_rng(0).uniform(-1, 1, (40, 3)), random_values(40, 2)
    simple.SaveData(str(tmp_path / "k.csv"), source(table(k, signal)), Precision=17)
    points = simple.Line(Point1=[0, 1, 2], Point2=[4, 3, 2], Resolution=4)
    result = run(
        simple.SondeMRIQ(
            Input=points, KSpace=simple.OpenDataFile(str(tmp_path / "k.csv")), Quantity="FHd"
        )
    )
    x = np.linspace([0, 1, 2], [4, 3, 2], 5)
    assert_close(as_complex(result["FHd"]), np.exp(2j * np.pi * x @ k.T) @ signal, 1e-5)


@pytest.mark.parametrize("contents", [b"", b"\2\0\0\0\1\0\0\0" + bytes(51), b"\xff" * 64])
def test_parboil_file_that_disagrees_with_its_header(tmp_path, contents):
    (tmp_path / "bad.bin").write_bytes(contents)
    result = run(simple.SondeParboilReader(FileName=str(tmp_path / "bad.bin")))
    assert_one_error(result, "bad.bin", f"has {len(contents)} bytes")


def test_cfl_images_both_ways(tmp_path):
    values = random_values(6, 5, 4, 2).astype(np.complex64)
    image = run(simple.OpenDataFile(write_cfl(tmp_path / "in [1] é", values)))
    assert np.array_equal(as_complex(image["Image"]), values.transpose(2, 1, 0, 3))
    blocks = source(Data(image.arrays), Cut(((0.5,), (), (0.5,))))
    assert not write(tmp_path / "out.cfl", blocks).errors
    assert np.array_equal(read_cfl(tmp_path / "out").squeeze(), values)
    assert not write(tmp_path / "out.cfl", source(Data({"Density": values[..., 0].real.T}))).errors
    assert np.array_equal(read_cfl(tmp_path / "out").squeeze(), values[..., 0].real)


def test_cfl_slices_are_layers_and_other_axes_are_time(tmp_path):
    values = random_values(5, 4, 1, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 3).astype(np.complex64)
    reader = simple.SondeCFLReader(FileName=write_cfl(tmp_path / "echoes", values))
    assert list(reader.TimestepValues) == [0, 1]
    for step in range(2):
        image = as_complex(run(reader, time=step)["Image"])[..., 0]
        assert np.array_equal(image, values.squeeze()[:, :, step].T)


def test_cfl_kspace_both_ways(tmp_path):
    outer = (1,) * 6 + (2, 1, 1, 3)
    signal = random_values(1, 7, 4, 2, *outer).astype(np.complex64)
    k = random_values(3, 7, 4, 1, *outer[:-1], 1).real.astype(np.float32)
    reader = simple.SondeCFLReader(FileName=write_cfl(tmp_path / "ksp", signal))
    assert "Image" in run(reader).arrays
    reader.TrajectoryFileName = write_cfl(tmp_path / "traj", k)
    rows = run(reader)
    last = (rows["Slice"] == 2) & (rows["Repetition"] == 1) & (rows["Readout"] % 4 == 3)
    assert np.array_equal(as_complex(rows["Signal"][last]), signal.squeeze()[:, 3, :, 1, 2])
    assert np.array_equal(rows["Ky"][last], k.squeeze()[1, :, 3, 1])
    assert not write(tmp_path / "out.cfl", reader).errors
    assert np.array_equal(read_cfl(tmp_path / "out").squeeze(), signal.squeeze())
    assert np.array_equal(read_cfl(tmp_path / "out_traj").squeeze()[..., 2], k.squeeze())


def test_cfl_writer_converts_k_to_cycles(tmp_path):
    cycles = np.mgrid[-4:4, -3:3, :1].T.reshape(-1, 3)
    rows = table(cycles / (0.2, 0.3, 1), random_values(48, 1), Time=np.arange(48.0))
    assert not write(tmp_path / "k.cfl", source(rows)).errors
    assert_close(read_cfl(tmp_path / "k_traj").squeeze().T, cycles, 1e-6)


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("\ufeff# Command\r\nx 1\r\n# Dimensions\r\n\r\n3\t2 1\r\n", None),
        ("3 2", None),
        ("# Dimensions\n3 3\n", "take 72"),
        ("# Dimensions\n1000000 1000000\n", "take 8000000000000"),
        ("# Dimensions\n" + "99999999 " * 16, "more values"),
        ("# Dimensions\n3 -2\n", "size '-2'"),
        ("# Dimensions\n", "no BART header"),
        (None, "header lies beside"),
    ],
)
def test_cfl_headers(tmp_path, header, words):
    (tmp_path / "a.cfl").write_bytes(bytes(48))
    if header:
        (tmp_path / "a.hdr").write_bytes(header.encode())
    result = run(simple.SondeCFLReader(FileName=str(tmp_path / "a.cfl")))
    if words:
        assert_one_error(result, words)
    else:
        assert result["Image"].shape == (1, 2, 3, 2)


@pytest.mark.parametrize(
    ("shape", "words"),
    [((3, 7, 5), "7 x 5 samples"), ((2, 7, 4), "3 x samples"), ((3, 7, 4, 1, 2), "axis 4")],
)
def test_cfl_trajectory_of_another_scan(tmp_path, shape, words):
    reader = simple.SondeCFLReader(
        FileName=write_cfl(tmp_path / "ksp", np.ones((1, 7, 4))),
        TrajectoryFileName=write_cfl(tmp_path / "traj", np.ones(shape)),
    )
    assert_one_error(run(reader), words)


def test_failed_writers_leave_files_alone(tmp_path):
    before = Path(write_cfl(tmp_path / "kept", np.ones((2, 2)))).read_bytes()
    vectors = source(Data({"Velocity": np.ones((2, 2, 2, 3))}))
    assert_one_error(write(tmp_path / "kept.cfl", vectors), "3 components")
    rows = source(table(np.eye(3), np.ones((3, 1))))
    absent = str(tmp_path / "absent/traj.cfl")
    assert_one_error(
        write(tmp_path / "kept.cfl", rows, TrajectoryFileName=absent), "cannot be written"
    )
    assert (tmp_path / "kept.cfl").read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.cfl", "kept.hdr"]
