# shellcheck shell=bash disable=SC2154
# The launcher's commands that make and try packages. It sets $root and $build.

# Arguments: a script and its own. It runs with PyPI's build tools.
run_packaging_script() {
  local tools=$build/wheels/tools
  install_packages python3-venv
  [[ -x $tools/bin/pip ]] || "$(system_python)" -m venv "$tools"
  "$tools/bin/pip" install --quiet --requirement "$root/packaging/requirements.txt"
  PATH=$tools/bin:$PATH PYTHONPATH=$root/packaging run_tethered "$tools/bin/python" "$@"
}

can_build_wheels() {
  [[ $(uname -m) == x86_64 && -f /etc/debian_version && -n $(type -P micromamba mamba conda) ]]
}

# Arguments: the folder for them.
package_native_plugin() {
  install_missing dpkg-dev file
  compile installable
  local formats=TGZ
  has_own_paraview || ! command -v dpkg-shlibdeps >/dev/null || formats="DEB;TGZ"
  run_tethered cpack --config "$build/CPackConfig.cmake" -G "$formats" -B "$1" || fail "packaging failed."
  rm -rf "$1/_CPack_Packages"
}

# Arguments: [DIR] [--only KIND,…] [options of wheels.py]
package() {
  local out=$build/packages kinds=native,linux-x86_64,linux-aarch64,windows,macos wheels
  local needs="the wheels need Debian or Ubuntu on x86-64, and micromamba or conda for their compilers."
  if [[ $# -gt 0 && $1 != -* ]]; then
    out=$(realpath -m "$1")
    shift
  fi
  if [[ ${1:-} == --only ]]; then
    kinds=${2:?--only needs kinds, such as native,windows}
    shift 2
  elif ! can_build_wheels; then
    echo "sonde: making only the native plugin's packages, since $needs" >&2
    kinds=native
  elif command -v nvcc >/dev/null; then
    kinds+=,cuda
  fi
  [[ ,$kinds, != *,native,* ]] || package_native_plugin "$out"
  mapfile -t wheels < <(tr , '\n' <<<"$kinds" | grep -vx native)
  [[ ${#wheels[@]} -gt 0 ]] || return 0
  can_build_wheels || fail "$needs"
  run_packaging_script "$root/packaging/wheels.py" "$build/wheels" "$out" "${wheels[@]}" "$@"
}

# Arguments: the kinds of wheel.
test_wheels() {
  [[ $# -gt 0 ]] || set -- linux-x86_64 windows linux-aarch64
  install_packages git
  [[ $* != *windows* ]] || install_packages wine wine64
  [[ $* != *aarch64* ]] || install_packages qemu-user libc6-arm64-cross
  rm -rf "$build/wheels/tested"
  package "$build/wheels/tested" --only "$(IFS=, && echo "$*")" -DSONDE_WERROR=ON
  run_packaging_script "$root/tests/platforms/run.py" "$build/wheels" "$@"
}
