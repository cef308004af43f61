#!/bin/sh
# Lints every Python file, and type-checks the package and the example.
set -eu
cd "$(dirname "$0")/.."

scripts/setup-clients.sh
export PYTHONPATH="$PWD/.cache/clients/python"

python3 -m ruff check --no-cache tests/clients
set -- --no-cache --config clients/python/pyproject.toml clients/python examples/login
python3 -m ruff check "$@"
python3 -m ruff format --check --quiet "$@"
MYPYPATH=clients/python/src python3 -m mypy --strict --python-version 3.10 --cache-dir target/mypy \
    clients/python/src/xhash clients/python/tests/typed_use.py examples/login/*.py
