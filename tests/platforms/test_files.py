"""Paths as each system has them, and writers that lose no file."""

import gzip
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import sonde

PIXELS = np.arange(12.0).reshape(3, 4)
IS_WINDOWS = sys.platform == "win32"
SEEDS = Path(__file__).resolve().parents[1] / "fuzz/seeds"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Müller's 太陽 🌞").mkdir()
    return tmp_path / "Müller's 太陽 🌞"


def pixels_in(path):
    return next(iter(sonde.read(path).values()))[0]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_each_spelling_of_a_path(folder, monkeypatch):
    monkeypatch.chdir(folder)
    path = folder / "größe.fits"
    for number, spelling in enumerate(
        [path, path.as_posix(), path.name, f"../{folder.name}/{path.name}"]
    ):
        sonde.fits_writer(sonde.image(PIXELS + number), file_name=spelling)
        found = sonde.fits_reader(file_name=spelling)
        np.testing.assert_array_equal(next(iter(found.values()))[0], PIXELS + number)
        assert names_in(folder) == [path.name]


@pytest.mark.parametrize("name", ["-a.fits", "~a.fits", " a.fits", "a[1].fits", "!a.fits"])
def test_names_that_mean_something_to_cfitsio(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    sonde.fits_writer(sonde.image(PIXELS), file_name=name)
    assert names_in(folder) == [name]
    np.testing.assert_array_equal(next(iter(sonde.fits_reader(file_name=name).values()))[0], PIXELS)


def test_a_path_of_over_260_characters(folder):
    deep = folder.joinpath(*["a long name of a folder " * 2 + "é"] * 6)
    os.makedirs(rf"\\?\{deep}" if IS_WINDOWS else deep)  # noqa: PTH103
    sonde.fits_writer(sonde.image(PIXELS), file_name=deep / "a.fits")
    found = sonde.fits_reader(file_name=deep / "a.fits")
    np.testing.assert_array_equal(next(iter(found.values()))[0], PIXELS)


def test_a_compressed_file(folder):
    sonde.write(folder / "ä.fits", sonde.image(PIXELS))
    (folder / "ö.fits.gz").write_bytes(gzip.compress((folder / "ä.fits").read_bytes()))
    np.testing.assert_array_equal(pixels_in(folder / "ö.fits.gz"), PIXELS)


def test_a_scan_is_found_in_its_folder(folder):
    shutil.copy(SEEDS / "hinode/plain.fits", folder / "SP3D_é.fits")
    listed = sonde.hinode_reader(file_name=folder / "SP3D_é.fits", whole_folder=True)
    alone = sonde.hinode_reader(file_name=SEEDS / "hinode/plain.fits")
    np.testing.assert_array_equal(listed["Stokes"], alone["Stokes"])


def test_a_table_must_be_utf8(folder):
    path, spins = folder / "ß.csv", sonde.image({"ProtonDensity": PIXELS})
    text = "# 90° in 0.5 ms 🧲\r\nDuration,B1x\r\n0.5,11.74\r\n"
    path.write_bytes(text.encode())
    expected = sonde.bloch_simulation(spins, {"Duration": [0.5], "B1x": [11.74]})
    found = sonde.bloch_simulation(spins, path)
    np.testing.assert_array_equal(found["Magnetization"], expected["Magnetization"])
    path.write_bytes(text.encode("cp1252", "ignore"))
    with pytest.raises(sonde.FileError, match="ß.csv.*line 1 has the byte 0xB0"):
        sonde.bloch_simulation(spins, path)


def header(**cards):
    lines = [f"{name:8}= {value:>20}" for name, value in cards.items()]
    return "".join(line.ljust(80) for line in [*lines, "END"]).ljust(2880).encode()


def test_an_image_that_starts_beyond_4_gb(tmp_path):
    rows = 1_600_000
    table = {"BITPIX": 8, "NAXIS": 2, "NAXIS1": 2880, "NAXIS2": rows, "PCOUNT": 0, "GCOUNT": 1}
    image = {"BITPIX": -64, "NAXIS": 2, "NAXIS1": 4, "NAXIS2": 3, "PCOUNT": 0, "GCOUNT": 1}
    with (tmp_path / "large.fits").open("wb") as file:
        file.write(header(SIMPLE="T", BITPIX=8, NAXIS=0, EXTEND="T"))
        file.write(header(XTENSION="'BINTABLE'".ljust(20), **table, TFIELDS=1, TFORM1="'2880B'"))
        file.seek(2880 * rows, os.SEEK_CUR)
        file.write(header(XTENSION="'IMAGE   '".ljust(20), **image))
        file.write(PIXELS.astype(">f8").tobytes().ljust(2880, b"\0"))
    np.testing.assert_array_equal(pixels_in(tmp_path / "large.fits"), PIXELS)
    (tmp_path / "large.fits").unlink()


def test_a_date_before_1970(folder):
    sonde.write(folder / "plate.fits", sonde.image(PIXELS), start_date="1919-05-29T13:08:00")
    assert b"'1919-05-29T13:08:00" in (folder / "plate.fits").read_bytes()


def test_a_missing_folder_is_named(folder):
    with pytest.raises(sonde.FileError, match="太陽.*No such file"):
        sonde.fits_writer(sonde.image(PIXELS), file_name=folder / "absent/a.fits")
    assert names_in(folder) == []


def test_a_name_with_a_time_in_it(folder):
    path = folder / "13:08:00.fits"
    if IS_WINDOWS:
        with pytest.raises(sonde.FileError, match="Windows allows none of"):
            sonde.write(str(folder) + "/13:08:00.fits", sonde.image(PIXELS))
    else:
        sonde.write(path, sonde.image(PIXELS))
    assert names_in(folder) == ([] if IS_WINDOWS else [path.name])


def test_a_file_that_another_program_reads(folder):
    """Windows cannot replace it. Elsewhere the reader goes on with the old one."""
    path = folder / "a.fits"
    sonde.write(path, sonde.image(PIXELS))
    before = path.read_bytes()
    with path.open("rb") as reader:
        if IS_WINDOWS:
            with pytest.raises(sonde.FileError, match="a program has it open"):
                sonde.write(path, sonde.image(-PIXELS))
        else:
            sonde.write(path, sonde.image(-PIXELS))
        assert reader.read() == before
    np.testing.assert_array_equal(pixels_in(path), PIXELS if IS_WINDOWS else -PIXELS)
    assert names_in(folder) == [path.name]


class Stop(Exception):
    pass


def stop_while_writing(path, action):
    """Gives what `action` gives, which is called with the drafts while they are open."""
    results = []

    def watch(_share):
        drafts = sorted(path.parent.glob(".sonde-drafts-*/*"))
        if any(draft.suffix == ".draft" for draft in drafts):
            results.append(action(drafts))
            raise Stop

    with pytest.raises(Stop):
        sonde.write(path, sonde.image(np.ones((24, 1000, 1000), np.float32)), progress=watch)
    return results[0]


@pytest.mark.parametrize("name", ["a.fits", "a.cfl"])
def test_a_stopped_writer_leaves_the_old_file(name, folder):
    sonde.write(folder / name, sonde.image(PIXELS))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    stop_while_writing(folder / name, len)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_living_draft_stays_and_a_dead_one_goes(folder):
    def write_another(drafts):
        sonde.write(folder / "pulse.pta", sonde.rf_pulse())
        assert all(draft.exists() for draft in drafts)
        return drafts

    drafts = stop_while_writing(folder / "a.fits", write_another)
    drafts[0].parent.mkdir()
    for draft in drafts:  # as a killed writer leaves them
        draft.write_bytes(b"")
    sonde.write(folder / "a.fits", sonde.image(PIXELS))
    assert names_in(folder) == ["a.fits", "pulse.pta"]
