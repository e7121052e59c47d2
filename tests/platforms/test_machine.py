"""The wheel's use of the processor, and what it leaves as it found it."""

import locale
import os
import platform
import threading

import numpy as np
import pytest
import sonde

IS_ARM = platform.machine() == "aarch64"


def spins(**options):
    tissue = sonde.image({"T1": np.linspace(300, 900, 4000).reshape(10, 20, 20)})
    return sonde.bloch_simulation(tissue, sonde.rf_pulse(), **options)


def test_vector_lanes_are_used_and_can_be_chosen(monkeypatch):
    best = spins()
    assert best.notes["SondeBackend"].startswith(
        "cpu-neon" if IS_ARM else ("cpu-avx2", "cpu-avx512")
    )
    monkeypatch.setenv("SONDE_ISA", "sse4")
    sonde.release_memory()
    plain = spins()
    assert plain.notes["SondeBackend"] == ("cpu-neon" if IS_ARM else "cpu-sse4")
    np.testing.assert_allclose(plain["Magnetization"], best["Magnetization"], atol=2e-5)


@pytest.mark.parametrize("_turn", range(12))
def test_threads_that_come_and_go_get_the_same_bits(_turn):
    expected = spins(threads=1)["Magnetization"]
    found = []
    callers = [threading.Thread(target=lambda: found.append(spins(threads=3))) for _ in range(3)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert len(found) == 3
    for result in found:
        np.testing.assert_array_equal(result["Magnetization"], expected)


def test_the_host_keeps_its_denormals():
    tiny, halves = float.fromhex("0x1p-1022"), []
    spins(progress=lambda _: halves.append(tiny / 2))
    assert halves and all(half.hex() == "0x0.8000000000000p-1022" for half in [*halves, tiny / 2])


def test_the_hosts_locale_changes_nothing(tmp_path):
    sonde.write(tmp_path / "a.seq", sonde.rf_pulse())
    expected = (tmp_path / "a.seq").read_bytes()
    # One with a decimal comma, where the system is sure to have it.
    chosen = locale.setlocale(locale.LC_NUMERIC, "German" if os.name == "nt" else "C.UTF-8")
    try:
        sonde.write(tmp_path / "a.seq", sonde.rf_pulse())
        assert locale.setlocale(locale.LC_NUMERIC) == chosen
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")
    assert (tmp_path / "a.seq").read_bytes() == expected


def test_too_much_memory_is_one_error():
    gas = {"Temperature": np.full((4, 4, 4), 1e6), "Density": np.full((4, 4, 4), 2e-15)}
    corona = sonde.image(gas, spacing=500, notes={"LengthScale": 1e5})
    with pytest.raises(sonde.OutOfMemoryError, match="resolution"):
        sonde.euv_image(corona, resolution=(200_000, 200_000))


def test_without_the_cuda_wheel():
    with pytest.raises(sonde.BackendError, match="sonde-instruments-cuda"):
        spins(backend="CUDA")
