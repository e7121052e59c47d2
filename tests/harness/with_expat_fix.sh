#!/usr/bin/env bash
# Runs a command with the Expat fix if the launcher would.
# shellcheck source=plugin/launcher/expat.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../plugin/launcher/expat.sh"
preload_expat_fix_if_needed "$SONDE_BUILD_DIR"
exec "$@"
