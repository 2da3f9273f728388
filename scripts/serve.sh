#!/usr/bin/env bash
# Sets up .venv if need be, then starts the service. Arguments go to `moorline serve`.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up requirements.lock
exec moorline serve "$@"
