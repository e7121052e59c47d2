# shellcheck shell=bash
# The launcher's helpers, which end when it does, even by SIGKILL.
#
# The launcher becomes the user's program, by exec, so that signals, standard input and the exit
# status need no passing on. Each helper gets a process group of its own, with a watcher that reads
# a pipe. The launcher holds the pipe's other end, which the system closes when it dies.

# Arguments: a folder to remove at the end, or '', and a command. Sets `lifeline` to the pipe.
start_tethered() {
  # shellcheck disable=SC2016
  exec {lifeline}> >(exec setsid bash -c '
    (read -r || { [[ -z $1 ]] || rm -rf -- "$1"; kill 0; }) <&0 &>/dev/null 3>&- &
    exec "${@:2}" </dev/null' sonde "$@")
}

# Sends the watcher home.
untether() {
  (echo >&"$lifeline") 2>/dev/null || true
  exec {lifeline}>&-
}

# Arguments: a command, which runs to its end.
run_tethered() {
  local lifeline status=0
  start_tethered '' "$@"
  wait $! || status=$?
  untether
  return $status
}

# Starts Xvfb if there is no display. xvfb-run would stay between the launcher and the program.
provide_display() {
  [[ -z ${DISPLAY:-} ]] && command -v Xvfb >/dev/null && command -v xauth >/dev/null || return 0
  local folder lifeline number=98 attempt
  folder=$(mktemp -d -t sonde-display.XXXXXX)
  mkfifo "$folder/ready"
  : >"$folder/authority"
  for ((attempt = 0; attempt < 20; ++attempt)); do # another launcher may take a number first
    while ((++number)) && [[ -e /tmp/.X$number-lock || -e /tmp/.X11-unix/X$number ]]; do :; done
    xauth -q -f "$folder/authority" source - <<<"add :$number . $(mcookie)"
    # shellcheck disable=SC2016
    start_tethered "$folder" sh -c 'exec "$@" 3>"$0/ready" >"$0/log" 2>&1' "$folder" \
      Xvfb ":$number" -displayfd 3 -auth "$folder/authority" -nolisten tcp -noreset \
      -screen 0 1920x1200x24
    if read -r <"$folder/ready"; then
      export DISPLAY=:$number XAUTHORITY=$folder/authority
      return
    fi
    untether
  done
  cat "$folder/log" >&2
  rm -rf -- "$folder"
  fail "Xvfb does not start. Set DISPLAY to a running X server."
}
