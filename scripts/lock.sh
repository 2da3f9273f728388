#!/usr/bin/env bash
# Pins every dependency after a change to pyproject.toml. Needs uv. Arguments, such as --upgrade,
# go to `uv pip compile`, whose output names no download address and installs with plain pip.
set -euo pipefail
cd "$(dirname "$0")/.."

pin() { uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate "$@"; }
pin pyproject.toml --all-extras --group dev --output-file requirements-dev.lock "$@"
pin pyproject.toml --constraint requirements-dev.lock --output-file requirements.lock "$@"
pin pyproject.toml --constraint requirements-dev.lock --output-file requirements-image.lock \
  --extra arena --extra snowflake --extra tracing "$@"
