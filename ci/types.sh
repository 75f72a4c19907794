#!/usr/bin/env bash
# Strict types on the source. Needs the `lint` extra on PATH, as `make lint` arranges.
set -euo pipefail
cd "$(dirname "$0")/.."
mypy
