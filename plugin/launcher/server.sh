# shellcheck shell=bash
# The launcher's pvserver. A client can run any code on it, so it listens only on this machine
# unless --bind-address names another address.

# Arguments: the build folder or the prefix, the rank count if it is not 1, and pvserver's own.
exec_server() {
  local fix=$1/lib/libsonde_bind_fix.so starter=() address=127.0.0.1 options=()
  shift
  if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    [[ $1 -eq 1 ]] || starter=(mpiexec -n "$1")
    shift
  fi
  while [[ $# -gt 0 ]]; do
    case $1 in
    --bind-address)
      address=${2:?--bind-address needs an address}
      shift
      ;;
    --bind-address=*) address=${1#*=} ;;
    *) options+=("$1") ;;
    esac
    shift
  done
  [[ $address =~ ^([0-9]{1,3}\.){3}[0-9]{1,3}$ ]] ||
    fail "--bind-address needs an IPv4 address, such as 0.0.0.0 for all of this machine's."
  # The name that pvserver tells clients to connect to.
  [[ $address != 127.0.0.1 || " ${options[*]}" == *" --hostname"* ]] || options+=(--hostname=localhost)
  if [[ -e $fix ]]; then # built where pvserver lacks the option
    export SONDE_BIND_ADDRESS=$address
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${fix%/*}
    export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}${fix##*/}
  else
    options+=("--bind-address=$address")
  fi
  exec "${starter[@]}" pvserver "${options[@]}"
}
