# shellcheck shell=bash
# The Debian packages that Sonde needs, and their installation. Sourced by ./sonde and .ci/run.

build_packages=(
  build-essential gfortran cmake ninja-build pkg-config
  paraview paraview-dev python3-paraview python3-numpy python3-matplotlib
  libcfitsio-dev wcslib-dev libhdf5-dev libmatio-dev libmd-dev libfftw3-dev zlib1g-dev
  libopenmpi-dev openmpi-bin
  xvfb xauth libgl1-mesa-dri libx11-dev
  # What ParaView's CMake package looks for, without paraview-dev depending on it.
  libhdf5-mpi-dev libnetcdf-dev libgdal-dev libutfcpp-dev libdouble-conversion-dev liblz4-dev
  libglew-dev libfreetype-dev libgl2ps-dev libtheora-dev libavformat-dev libswscale-dev
  libboost-dev libeigen3-dev libxml2-dev python3-dev
)
qt5_packages=(qtbase5-dev qttools5-dev libqt5svg5-dev libqt5opengl5-dev qtxmlpatterns5-dev-tools)
qt6_packages=(qt6-base-dev qt6-tools-dev qt6-svg-dev qt6-5compat-dev qt6-documentation-tools xsltproc)
# shellcheck disable=SC2034
test_packages=(
  libcmocka-dev python3-pytest python3-scipy python3-astropy python3-sunpy python3-cffi
  python3-h5py xdotool
)

# The Python that the system's packages install for.
system_python() {
  if [[ -z ${CONDA_PREFIX:-} && -x /usr/bin/python3 ]]; then echo /usr/bin/python3; else echo python3; fi
}

has_own_paraview() {
  [[ -n ${ParaView_DIR:-} || $(command -v pvpython) == "${CONDA_PREFIX:-/nowhere}"/* ]]
}

# Those of the Qt that the system's ParaView is built with.
qt_packages() {
  if grep -qiE '^VERSION_CODENAME=(bookworm|jammy|noble)' /etc/os-release; then
    echo "${qt5_packages[@]}"
  else
    echo "${qt6_packages[@]}"
  fi
}

# Arguments: packages beyond those of the build.
install_missing() {
  if [[ -n ${SONDE_NO_INSTALL:-} ]] || has_own_paraview || ! command -v apt-get >/dev/null; then
    command -v pvpython >/dev/null && command -v cmake >/dev/null && return
    echo "sonde: please install ParaView 5.11 or later with its development files and Python, CMake," \
      "C and C++ compilers, pkg-config, zlib, FFTW, CFITSIO, WCSLIB, HDF5, matio and libmd," \
      "and put pvpython on the PATH. docs/installing.md has the details." >&2
    exit 1
  fi
  # shellcheck disable=SC2046
  install_packages "${build_packages[@]}" $(qt_packages) "$@"
}

# Arguments: Debian's packages.
install_packages() {
  [[ -z ${SONDE_NO_INSTALL:-} ]] || return 0
  local package present missing=() as_root=()
  present=$(dpkg-query -W -f='${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
  for package in "$@"; do
    grep -qxF "$package" <<<"$present" || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  if [[ $EUID -ne 0 ]]; then
    as_root=(sudo)
    if ! command -v sudo >/dev/null; then
      echo "sonde: please have an administrator run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
  fi
  echo "sonde: installing these packages with apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    --no-remove "${missing[@]}" >&2
}
