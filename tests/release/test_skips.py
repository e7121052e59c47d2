"""A test that cannot run is counted and named, and a broken CUDA library is a failure."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.launch import BUILD, ROOT

PYTHON = Path(sys.base_prefix) / "bin/python3"


def run_ctest(folder, tests, **variables):
    lines = [f"add_test({name} {command})\n" for name, command in tests.items()]
    lines += [f"set_tests_properties({name} PROPERTIES SKIP_RETURN_CODE 77)\n" for name in tests]
    (folder / "CTestTestfile.cmake").write_text("".join(lines))
    environment = {**os.environ, "SONDE_REQUIRE_TESTS": "", **variables}
    command = [PYTHON, ROOT / "tests/run_ctest.py", folder]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def kernel_test(name):
    if not (BUILD / "bin" / name).exists():
        pytest.skip("cmocka is not installed")
    return BUILD / "bin" / name


@pytest.mark.parametrize("required", ["", "1"])
def test_absent_data_are_named_and_fail_where_required(tmp_path, required):
    tests = {"tracking": f'"{kernel_test("test_tracking")}" cpu solar_images*'}
    done = run_ctest(tmp_path, tests, SONDE_TEST_DATA=str(tmp_path), SONDE_REQUIRE_TESTS=required)
    assert "1, since the reference data are absent" in done.stdout
    assert "tracking (solar_images_are_tracked_within_the_limits)" in done.stdout
    assert (done.returncode != 0) == bool(required)


def test_a_missing_gpu_is_named_but_no_failure(tmp_path):
    tests = {"core": f'"{kernel_test("test_core")}" cuda'}
    done = run_ctest(tmp_path, tests, CUDA_VISIBLE_DEVICES="", SONDE_REQUIRE_TESTS="1")
    assert "1, since this machine has no GPU" in done.stdout and done.returncode == 0


def test_a_skip_without_a_reason_and_an_empty_run_fail(tmp_path):
    silent = run_ctest(tmp_path, {"quiet": 'sh -c "exit 77"'}, SONDE_REQUIRE_TESTS="1")
    assert "no reason was given" in silent.stdout and silent.returncode != 0
    assert run_ctest(tmp_path, {}).returncode != 0


def test_a_broken_cuda_library_fails(tmp_path):
    for library in BUILD.glob("lib/libsonde.so*"):
        shutil.copy(library, tmp_path)
    (tmp_path / "libsonde_cuda.so").write_text("no library")
    tests = {"core": f'"{kernel_test("test_core")}" cuda'}
    done = run_ctest(tmp_path, tests, LD_LIBRARY_PATH=str(tmp_path))
    assert done.returncode != 0 and "did not load" in done.stdout
