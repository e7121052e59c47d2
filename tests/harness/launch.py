"""Starting ParaView's programs, alone or on ranks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from host_choice import IN_PARAVIEW

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SONDE_BUILD_DIR", ROOT / "build"))
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # the same for Open MPI 5
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMP_NUM_THREADS": "1",
}
PATIENCE = 900  # seconds after which a program counts as hung


def environment():
    """Without what this process's own MPI has put there, which would confuse a new one."""
    kept = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("OMPI_", "PMIX_", "ORTE_", "PRTE_"))
    }
    return {**kept, **MPI_SETTINGS}


def on_ranks(ranks, *command):
    if os.environ.get("SONDE_PARAVIEW_MPI") == "OFF" or not shutil.which("mpiexec"):
        pytest.skip("this ParaView has no MPI")
    return ["mpiexec", "-n", str(ranks), *map(str, command)]


def finish(command, **options):
    """Runs a command that must succeed, and gives what it printed."""
    done = subprocess.run(
        list(map(str, command)),
        env={**environment(), **options.pop("env", {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        **options,
    )
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def finish_without_paraview(*arguments):
    """Runs plain Python, with VTK and the package sonde."""
    if not IN_PARAVIEW:
        return finish([sys.executable, *arguments])
    path = os.pathsep.join([str(BUILD / "python"), *sys.path])
    return finish([Path(sys.base_prefix) / "bin/python3", *arguments], env={"PYTHONPATH": path})
