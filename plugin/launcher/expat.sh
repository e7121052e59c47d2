# shellcheck shell=bash
# The launcher's help for a ParaView that cannot read its own files: docs/installing.md.

# Argument: the build folder, or the prefix. The probe runs each time, since Expat gets updates.
preload_expat_fix_if_needed() {
  local status=0
  "$1/libexec/sonde/sonde_expat_probe" &>/dev/null </dev/null || status=$?
  [[ $status -eq 1 ]] || return 0
  # By name, since LD_PRELOAD cannot hold a path with blanks.
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$1/lib
  export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}libsonde_expat_fix.so
}
