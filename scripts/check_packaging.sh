#!/usr/bin/env bash
# Installs the last commit as a wheel, an sdist and a git URL, and runs each outside the checkout.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$repository" source
"${PYTHON:-$repository/.venv/bin/python}" -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
python3 -m zipfile --extract dist/*.whl wheel
diff --recursive --exclude '*.so' --exclude __pycache__ source/edge_spkr wheel/edge_spkr
python3 -m venv venv

try() {
    venv/bin/pip uninstall --quiet --yes edge-spkr 2>/dev/null
    venv/bin/pip install --quiet "$@"
    venv/bin/edge-spkr demo >/dev/null
    venv/bin/edge-spkr-tools export model.c
    echo "works: $*"
}

try dist/*.whl "numpy==1.24.*"
venv/bin/edge-spkr-tools phone app
try dist/*.tar.gz "numpy>=2"
try "git+file://$repository"
