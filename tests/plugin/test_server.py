"""A server with either plugin, for a client that has none."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from astropy.io import fits
from harness.launch import BUILD, ROOT, environment, finish, on_ranks

from .programs import PACKAGE, SONDE_MODULE, assert_quiet, loading

CLIENT = """
import sys
from paraview import servermanager, simple
assert not hasattr(simple, "SondeRFPulse")
connection = simple.Connect("127.0.0.1", int(sys.argv[1]))
plugins = servermanager.vtkSMProxyManager.GetProxyManager().GetPluginManager()
assert plugins.FulfillPluginRequirements(connection.Session, True), "the GUI would warn"
spins = simple.SondeBlochSimulation(Input=simple.Wavelet(), Waveform=simple.SondeRFPulse())
writer = simple.SondeFITSWriter(Input=spins, FileName=sys.argv[2], ImageArray="Transverse")
writer.UpdatePipeline(0)
spins.UpdatePipeline()
print("ranks:", connection.GetNumberOfDataPartitions(), spins.GetDataInformation().GetExtent())
"""
LOCAL = "0100007F"
BIND_FIX = BUILD / "lib/libsonde_bind_fix.so"  # built where pvserver has no --bind-address


@contextmanager
def serving(*command, **more):
    """Gives the port, and what the server has printed until it listened."""
    variables = {**environment(), **loading(), "PYTHONPATH": str(PACKAGE.parent)}
    with subprocess.Popen(
        [*command, "--server-port=0", "--dr"],
        env={**variables, "SONDE_NO_INSTALL": "1", **more},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            printed = ""
            while not (port := re.search(r"Accepting connection.*:(\d+)", printed)):
                printed += (line := server.stdout.readline())
                assert line, printed
            yield int(port[1]), printed
        finally:
            server.terminate()


def listening_address(port):
    return re.search(rf"(\w+):{port:04X} 0+:0+ 0A", Path("/proc/net/tcp").read_text())[1]


@pytest.mark.parametrize("starter", [[ROOT / "sonde"], SONDE_MODULE], ids=["native", "python"])
def test_a_client_without_sonde_uses_the_stages(tmp_path, starter):
    on_ranks(2)  # skips without MPI
    (tmp_path / "client.py").write_text(CLIENT)
    consent, guard = [], {}
    if starter is SONDE_MODULE and BIND_FIX.exists():  # the test itself must open no port
        consent = ["--bind-address=0.0.0.0"]
        guard = {"LD_PRELOAD": str(BIND_FIX), "SONDE_BIND_ADDRESS": "127.0.0.1"}
    with serving(*starter, "server", "2", *consent, **guard) as (port, printed):
        assert listening_address(port) == LOCAL
        command = ["pvpython", "--dr", "client.py", port, tmp_path / "spins.fits"]
        printed = finish(command, env=loading(), cwd=tmp_path)
    assert_quiet(printed)
    assert "ranks: 2 (-10, 10, -10, 10, -10, 10)" in printed
    assert fits.getdata(tmp_path / "spins.fits").max() == pytest.approx(1, abs=0.01)


def test_the_launcher_listens_where_it_is_asked_to():
    with serving(ROOT / "sonde", "server", "--bind-address", "127.0.0.2") as (port, _):
        assert listening_address(port) == "0200007F"


@pytest.mark.parametrize(
    ("given", "expected"),
    [([], "--bind-address=127.0.0.1 --hostname=localhost"), (["--bind-address=10.1.2.3"], None)],
)
def test_the_module_keeps_a_newer_server_to_this_machine(tmp_path, given, expected):
    started = start_mock(tmp_path, "--bind-address", *given)
    assert started.stdout.strip() == (expected or given[0])


def test_the_module_starts_an_older_server_only_if_that_is_safe_or_asked_for(tmp_path):
    for given in ([], ["--bind-address=127.0.0.1"]):
        refused = start_mock(tmp_path, "--hostname", *given)
        assert refused.returncode and "every network" in refused.stderr and not refused.stdout
    assert start_mock(tmp_path, "--hostname", "--rc").stdout.strip() == "--rc"
    assert start_mock(tmp_path, "--hostname", "--dr", "--bind-address=0.0.0.0").stdout == "--dr\n"


def start_mock(folder, offered, *arguments):
    """Of a pvserver, which prints its arguments."""
    server = folder / "pvserver"
    server.write_text(f'#!/bin/sh\n[ "$1" = --help ] && echo {offered} || echo "$@"\n')
    server.chmod(0o755)
    variables = {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": str(PACKAGE.parent)}
    command = [*SONDE_MODULE, "server", *arguments]
    return subprocess.run(
        command, env={**environment(), **variables}, capture_output=True, text=True
    )
