#!/usr/bin/env bash
# Style on everything, and the direction of imports. Needs the `lint` extra on PATH, as `make lint` arranges.
set -euo pipefail
cd "$(dirname "$0")/.."
ruff check .
ruff format --check .
lint-imports
