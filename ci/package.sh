#!/usr/bin/env bash
# Install the wheel, then the committed tree by its git URL, into fresh environments outside the checkout, and use each.
set -euo pipefail
project="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$project"/examples/{digits,both_ways,waves}.py "$project/ci/typed_user.py" "$project/ci/bare_user.py" .

# Of the interpreters on PATH, and those of pyenv if there is one, the newest that can make an environment.
newest_python() {
    local candidate probe='import ensurepip, sys; assert sys.version_info[3] == "final"; print(sys.hexversion, sys.executable)'
    {
        echo "${PYTHON:-python3}"
        compgen -c python3. | grep -E '^python3\.[0-9]+$' || true
        if command -v pyenv >/dev/null; then printf '%s\n' "$(pyenv root)"/versions/3.*/bin/python3; fi
    } | sort -u | while read -r candidate; do
        "$candidate" -c "$probe" 2>/dev/null || true
    done | sort -n | tail -n 1 | cut -d ' ' -f 2-
}

"${PYTHON:-python3}" -m venv from-wheel
from-wheel/bin/pip install --quiet build 'mypy>=2.5,<3'
from-wheel/bin/python -m build --outdir dist "$project" >/dev/null # the wheel is built from the sdist
from-wheel/bin/pip install --quiet "$(ls dist/*.whl)[demo]"
from-wheel/bin/python digits.py
from-wheel/bin/mypy --strict typed_user.py
from-wheel/bin/python typed_user.py

# The newest Python gets the newest JAX. With no extra installed, a dependency that is not declared shows.
"$(newest_python)" -m venv newest
newest/bin/pip install --quiet dist/*.whl
newest/bin/python bare_user.py
XDG_CACHE_HOME="$work/cache" newest/bin/python both_ways.py | tee both_ways.txt
grep -q 'compiled:' both_ways.txt

"${PYTHON:-python3}" -m venv from-git
from-git/bin/pip install --quiet "git+file://$project" scikit-learn
from-git/bin/python digits.py
