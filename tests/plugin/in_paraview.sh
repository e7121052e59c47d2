#!/usr/bin/env bash
# Runs tests with the Python plugin, and no native one: in_paraview.sh PVPYTHON [PYTEST ARGS]
#
# PVPYTHON is any ParaView's, with pytest, SciPy, astropy and cffi. By default it runs the contract
# suite, and on ranks if SONDE_PARAVIEW_MPI=ON. SONDE_PACKAGE names an installed package's folder.
set -euo pipefail
pvpython=$(realpath -s "$(command -v "${1:?name a pvpython}")")
shift
tests=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
SONDE_BUILD_DIR=$(realpath "${SONDE_BUILD_DIR:-$tests/../build}")
PV_PLUGIN_PATH=$(realpath "${SONDE_PACKAGE:-$SONDE_BUILD_DIR/python/sonde}/plugin")
export SONDE_BUILD_DIR PV_PLUGIN_PATH PATH=${pvpython%/*}:$PATH OMP_WAIT_POLICY=passive
export SONDE_PARAVIEW_MPI=${SONDE_PARAVIEW_MPI:-OFF} PYTHONDONTWRITEBYTECODE=1
export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}libfailing_malloc.so
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$SONDE_BUILD_DIR/lib
cd "$tests"
[[ $# -gt 0 ]] || set -- contract
exec harness/with_expat_fix.sh "$pvpython" --dr -- run_pytest.py -q "$@"
