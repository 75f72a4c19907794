#!/usr/bin/env bash
# Install the wheel, then the committed tree by its git URL, into fresh environments outside the checkout, and use each.
set -euo pipefail
project="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$project/examples/digits.py" "$project/ci/typed_user.py" .

"${PYTHON:-python3}" -m venv from-wheel
from-wheel/bin/pip install --quiet build 'mypy>=2.5,<3'
from-wheel/bin/python -m build --outdir dist "$project" >/dev/null # the wheel is built from the sdist
from-wheel/bin/pip install --quiet "$(ls dist/*.whl)[demo]"
from-wheel/bin/python digits.py
from-wheel/bin/mypy --strict typed_user.py
from-wheel/bin/python typed_user.py

"${PYTHON:-python3}" -m venv from-git
from-git/bin/pip install --quiet "git+file://$project" scikit-learn
from-git/bin/python digits.py
