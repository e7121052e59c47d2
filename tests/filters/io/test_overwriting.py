"""A writer replaces only what it may, keeps that file's rights, and tells of omitted steps."""

import os
import shutil
import signal
import stat

import numpy as np
import pytest
from astropy.io import fits
from contract.writers import INPUTS, SUFFIXES, create, write
from harness import Data, Result, assert_one_error, run, source
from harness.pipeline import messages_into
from paraview import simple
from samples.kspace import random_values, read_cfl, table, write_cfl


def save(path, proxy, **settings):
    with messages_into(shown := Result()):
        simple.SaveData(str(path), proxy, **settings)
    return shown


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def series(steps=3, size=(1, 4, 5)):
    frames = [Data({"Image": np.full(size, step + 1.0)}) for step in range(steps)]
    return source(frames, times=range(steps))


def kspace(seed=0):
    return source(table(np.random.default_rng(seed).uniform(-4, 4, (12, 3)), random_values(12, 1)))


def halt_in_mid_write(writer, folder):
    """Gives a process that has stopped with its drafts in `folder`."""
    if (child := os.fork()) == 0:

        def stop_at_draft(*_):
            if list(folder.glob(".*/*")):
                os.kill(os.getpid(), signal.SIGSTOP)
                algorithm.RemoveAllObservers()

        algorithm = writer.GetClientSideObject()
        algorithm.AddObserver("ProgressEvent", stop_at_draft)
        os._exit(len(write(writer).errors))
    assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
    return child


@pytest.mark.parametrize("name", ["SondeFITSWriter", "SondeCFLWriter"])
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGCONT])
def test_the_next_write_removes_dead_drafts_and_spares_live_ones(tmp_path, name, fate):
    writer = create(name, tmp_path / "a")
    child = halt_in_mid_write(writer, tmp_path)
    drafts = set(tmp_path.glob(".*/*"))
    try:
        assert not write(writer).errors
        assert set(tmp_path.glob(".*/*")) == drafts
    finally:
        os.kill(child, fate)
    assert (os.waitpid(child, 0)[1] == 0) == (fate == signal.SIGCONT)
    assert not write(create("SondeParboilWriter", tmp_path / "other")).errors
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", INPUTS)
def test_rights_and_links_are_kept(tmp_path, name):
    real = tmp_path / "real"
    (tmp_path / f"a{SUFFIXES[name]}").symlink_to(real.name)
    writer = create(name, tmp_path / "a")
    assert not write(writer).errors
    whole = real.read_bytes()
    owner, group = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups()))
    real.write_bytes(b"")
    os.chown(real, owner, group)
    real.chmod(0o640)
    assert not write(writer).errors
    facts = real.stat()
    assert (facts.st_uid, facts.st_gid, stat.S_IMODE(facts.st_mode)) == (owner, group, 0o640)
    assert facts.st_size == len(whole)


def test_only_its_own_trajectory_is_replaced(tmp_path):
    path, beside = tmp_path / "k.cfl", tmp_path / "k_traj.cfl"

    def assert_refused(path):
        before = contents(tmp_path)
        assert_one_error(save(path, kspace(2)), "_traj.cfl", "TrajectoryFileName")
        assert contents(tmp_path) == before

    for seed in (0, 1):
        assert not save(path, kspace(seed)).errors
    assert not run(simple.SondeCFLReader(FileName=str(path), TrajectoryFileName=str(beside))).errors
    for suffix in (".cfl", ".hdr"):
        shutil.copy(beside.with_suffix(suffix), tmp_path / f"copy_traj{suffix}")
    assert_refused(tmp_path / "copy.cfl")
    (2 * np.fromfile(beside, "<f4")).tofile(beside)
    assert_refused(path)
    write_cfl(tmp_path / "k_traj", random_values(3, 12))
    assert_refused(path)
    assert not save(path, kspace(), TrajectoryFileName=str(beside)).errors


@pytest.mark.parametrize("header", [b"ENVI\nsamples = 5\n", b"\x5c\1\0\0" + bytes(344), b"12 7\n"])
def test_a_header_of_another_format_is_kept(tmp_path, header):
    (tmp_path / "a.hdr").write_bytes(header)
    assert_one_error(save(tmp_path / "a.cfl", series()), "a.hdr", "no BART header")
    assert contents(tmp_path) == {"a.hdr": header}


def test_numbered_files_replace_only_their_own_series(tmp_path):
    for steps in (3, 3, 2):
        shown = save(tmp_path / "a.fits", series(steps), WriteTimeSteps=1)
        assert not shown.errors and len(shown.warnings) == 3 - steps
    assert "a_000002.fits" in shown.warnings[0]
    shutil.copy(tmp_path / "a_000001.fits", tmp_path / "b_000001.fits")
    fits.writeto(tmp_path / "c_000001.fits", np.zeros((2, 2)))
    save(tmp_path / "d_000001.fits", source(INPUTS["SondeFITSWriter"]))
    before = contents(tmp_path)
    for stem in "bcd":
        shown = save(tmp_path / f"{stem}.fits", series(), WriteTimeSteps=1)
        assert_one_error(shown, f"{stem}_000001.fits", "FileName")
    assert contents(tmp_path) == before


def test_a_bart_array_keeps_its_frames(tmp_path):
    values = random_values(5, 4, 2, 3, *[1] * 6, 4).astype(np.complex64)
    reader = simple.OpenDataFile(write_cfl(tmp_path / "movie", values))
    assert not save(tmp_path / "all.cfl", reader).warnings
    assert read_cfl(tmp_path / "all").shape[10] == 4
    assert np.array_equal(read_cfl(tmp_path / "all").squeeze(), values.squeeze())
    simple.CreateWriter(str(tmp_path / "one.cfl"), reader).UpdatePipeline(2)
    assert np.array_equal(read_cfl(tmp_path / "one").squeeze(), values.squeeze()[..., 2])
    assert not save(tmp_path / "now.cfl", reader, WriteTimeSteps=0).warnings
    assert read_cfl(tmp_path / "now").shape[10] == 1


@pytest.mark.parametrize("name", [*INPUTS])
def test_steps_that_are_left_out_are_told_of(tmp_path, name):
    rows = table(np.zeros((4, 3)), random_values(4, 1))
    frames = source([rows if name == "SondeCFLWriter" else INPUTS[name]] * 3, times=(0, 1, 2))
    writer = getattr(simple, name)(Input=frames, FileName=str(tmp_path / f"a{SUFFIXES[name]}"))
    shown = write(writer)
    assert not shown.errors and "3 time steps" in "".join(shown.warnings)
    for time, words in ((1, []), (2, ["replaces the one before"])):
        with messages_into(shown := Result()):
            writer.UpdatePipeline(time)
        assert len(shown.warnings) == len(words)
        assert all(word in text for word, text in zip(words, shown.warnings))
