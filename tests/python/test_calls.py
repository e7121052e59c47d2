"""Signatures, errors, warnings, progress, Ctrl-C and threads."""

import inspect
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sonde
from scenes import SPECTRUM, assert_same, frame, tissue, uniform, waveform


def small_cube(strength=900):
    return sonde.stokes_synthesis({"FieldStrength": uniform(500, strength, (3, 4))}, **SPECTRUM)


def endless(**options):
    """Hours of work."""
    rows = np.arange(200_000)
    long = {"Duration": 0.01, "B1x": np.sin(rows), "Gx": np.cos(rows), "Gy": 1, "Gz": 1}
    return sonde.bloch_simulation(sonde.image(shape=(40, 200, 200)), long, backend="CPU", **options)


def test_names_and_help():
    parameters = inspect.signature(sonde.bloch_simulation).parameters
    assert list(parameters)[:2] == ["input", "waveform"] and parameters["solver"].default == "Exact"
    assert parameters["t1"].kind == inspect.Parameter.KEYWORD_ONLY
    assert "lambda_" in inspect.signature(sonde.mri_reconstruction).parameters
    assert {"muram_reader", "mriq", "dem_inversion", "rf_shape_writer"} <= set(dir(sonde))
    text = " ".join(sonde.rf_pulse.__doc__.split())
    assert "slice_thickness : float [mm], default 5.0" in text and "Allowed:" in text
    assert "shape : {'Hard', 'Sinc', 'SLR'}" in text and "`sonde.bloch_simulation`" in text
    for name in sonde.__all__:
        thing = getattr(sonde, name)
        assert thing.__doc__ and pickle.loads(pickle.dumps(thing)) is thing
    assert typing.get_type_hints(sonde.stokes_inversion)["iterations"] is int


def test_the_signatures_defaults_are_the_defaults():
    cube = small_cube()
    arguments = inspect.signature(sonde.stokes_inversion).bind(cube)
    arguments.apply_defaults()
    assert_same(sonde.stokes_inversion(**arguments.arguments), sonde.stokes_inversion(cube))


def test_options_as_people_write_them():
    assert_same(sonde.rf_pulse(shape="slr", slices=np.int8(2)), sonde.rf_pulse(shape=2, slices=2.0))
    constant = sonde.bloch_simulation(tissue(), waveform(), t2_array=None, t2=50)
    assert "T2: constant 50" in constant.notes["BlochSimulationQuantities"]
    cube = small_cube()
    assert_same(
        sonde.stokes_inversion(cube, normalize=False), sonde.stokes_inversion(cube, normalize="Off")
    )


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: sonde.rf_pulse(flip_angel=9), TypeError, "Did you mean 'flip_angle'"),
        (lambda: sonde.rf_pulse(FlipAngle=9), TypeError, "Did you mean 'flip_angle'"),
        (lambda: sonde.rf_pulse(9), TypeError, "nothing by position"),
        (lambda: sonde.rf_pulse(flip_angle="9"), TypeError, "`flip_angle` takes real numbers"),
        (lambda: sonde.rf_pulse(caipirinha="no"), TypeError, "True or False"),
        (lambda: sonde.rf_pulse(shape="Sync"), ValueError, "Did you mean 'Sinc'"),
        (lambda: sonde.rf_pulse(slices=1.5), ValueError, "`slices` is 1.5. Set it to a whole"),
        (lambda: sonde.rf_pulse(flip_angle=1.5708), ValueError, "switch on `allow_unusual_values`"),
        (lambda: sonde.bloch_simulation(tissue()), TypeError, "needs `waveform`"),
        (lambda: sonde.bloch_simulation(3, waveform()), TypeError, "`input`: .* is no input"),
        (
            lambda: sonde.strain(tissue(), displacement_array="Input"),
            ValueError,
            "`displacement_array` is 'Input', but `input` has",
        ),
        (
            lambda: sonde.bloch_simulation(tissue(), waveform(), t1=np.ones(9)),
            ValueError,
            "array 'T1'",
        ),
        (lambda: sonde.strain(tissue(), time=3), ValueError, "no steps"),
        (lambda: sonde.stokes_synthesis(sonde.image(shape=(10**6, 10**6))), MemoryError, "GB"),
    ],
)
def test_errors(call, kind, words):
    with pytest.raises(kind, match=words) as caught:
        call()
    assert isinstance(caught.value, sonde.SondeError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_suggestions_for_other_names():
    fit = sonde.stokes_inversion(small_cube())
    with pytest.raises(AttributeError, match="'stokes_inversion'"):
        _ = sonde.StokesInversion
    with pytest.raises(AttributeError, match="'fitted_cube'"):
        _ = fit.fit_cube
    with pytest.raises(KeyError, match="'FieldStrength'"):
        fit["field_strength"]
    assert fit.atmosphere is fit and "FieldStrength  " in repr(fit) and ".fitted_cube" in repr(fit)


def test_a_warning_points_at_the_caller():
    with pytest.warns(sonde.SondeWarning, match="`t1`") as caught:
        sonde.bloch_simulation(np.ones((9, 9)), waveform(), t1=1, t2=0.1)
    assert (caught[0].filename, caught[0].lineno) == (__file__, inspect.currentframe().f_lineno - 1)


def test_a_function_follows_the_progress_and_can_stop_it():
    shares = []
    sonde.running_difference([frame(step) for step in range(4)], progress=shares.append)
    assert shares == sorted(shares) and shares[0] == 0 and shares[-1] == 1 and 0.5 in shares
    with pytest.raises(ZeroDivisionError):
        endless(progress=lambda share: 1 / (share == 0))


@pytest.mark.parametrize(
    ("stream", "options", "variable", "is_shown"),
    [
        ("terminal", {}, "", True),
        ("notebook", {}, "", True),
        ("file", {}, "", False),
        ("file", {"progress": True}, "", True),
        ("terminal", {"progress": False}, "", False),
        ("terminal", {}, "0", False),
    ],
)
def test_the_bar(stream, options, variable, is_shown, monkeypatch):
    module = "ipykernel.iostream" if stream == "notebook" else __name__
    members = {"__module__": module, "isatty": lambda _: stream == "terminal"}
    monkeypatch.setattr(sys, "stderr", type("Stream", (io.StringIO,), members)())
    monkeypatch.setenv("SONDE_PROGRESS", variable)
    sonde.rf_pulse()
    assert not sys.stderr.getvalue()  # a short call has none
    monkeypatch.setattr("sonde._watch.QUIET_SECONDS", 0)
    sonde.rf_pulse(**options)
    shown = sys.stderr.getvalue()
    assert ("rf_pulse [" in shown and shown.endswith(" \r")) if is_shown else not shown


def test_ctrl_c(capfd):
    """The other thread runs only if the GIL is free. By then the library would write a line."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    expected, handler = (
        sonde.bloch_simulation(tissue(), waveform()),
        signal.getsignal(signal.SIGINT),
    )
    threading.Timer(2.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless()
    assert signal.getsignal(signal.SIGINT) is handler and capfd.readouterr().err == ""
    assert_same(sonde.bloch_simulation(tissue(), waveform()), expected)


def test_threads(tmp_path):
    cubes = [small_cube(600 + 100 * number) for number in range(4)]
    for step in range(3):
        sonde.write(tmp_path / f"{step}.fits", sonde.image(frame(step), time=step))
    series = sonde.read(tmp_path)

    def work(number):
        fit = sonde.stokes_inversion(cubes[number % 4], iterations=5 + number % 3, threads=1)
        return fit, sonde.running_difference(series, time=1 + number % 2)

    with ThreadPoolExecutor(6) as pool:
        for number, results in enumerate(pool.map(work, range(24))):
            for found, expected in zip(results, work(number)):
                assert_same(found, expected)


def test_importing_takes_numpy_alone():
    script = "import sonde, sys; pulse = sonde.rf_pulse(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"vtkmodules", "astropy", "pandas", "scipy"} & set(done.stdout.split())
    assert done.stderr == ""


def test_mypy_sees_the_types(tmp_path):
    (tmp_path / "script.py").write_text(
        """import numpy as np, sonde
fit = sonde.stokes_inversion(sonde.read("scan"), iterations=80, lines="FeI6173", mu=0.5)
maps = sonde.image({"FieldStrength": np.ones((2, 2))}, spacing=(1, 2))
cube = sonde.stokes_synthesis(maps, wavelengths=[6173.0, 6173.1])
sonde.write("fit.fits", sonde.stokes_inversion(cube).fitted_cube)
print(sonde.correlation_tracking([maps, maps])[-1]["Velocity"].mean(), cube.grid.spacing[0])
print(sonde.strain([maps, maps], time=1)["Strain"], sonde.read("a.fits")["Image"])
print(sonde.bloch_simulation({"T1": np.ones(2)}, "waveform.csv").k_space["Signal"])
sonde.rf_pulse(flip_angel=9)  # wrong
sonde.rf_pulse(shape="Sync")  # wrong
sonde.stokes_inversion(cube, iterations=1.5)  # wrong
sonde.stokes_inversion(cube).fit_cube  # wrong
sonde.stokes_inverse(cube)  # wrong
"""
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "script.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    places = {line.split(": error")[0] for line in said.splitlines() if ": error" in line}
    assert places == {f"script.py:{number}" for number in range(9, 14)}, said
