#!/usr/bin/env bash
# Sets up .venv if need be, then runs every check. Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up requirements-dev.lock
cd "$ROOT"
ruff check .
ruff format --check .
mypy
lint-imports
hadolint Dockerfile
shellcheck --external-sources scripts/*.sh .ci/run
pytest --numprocesses auto "$@"
