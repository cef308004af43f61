#!/bin/sh
# Installs the client libraries and linters that tests/clients pins into .cache/clients.
set -eu
cd "$(dirname "$0")/.."

pins="requirements.txt package.json package-lock.json"
cache=$PWD/.cache/clients
# shellcheck disable=SC2086 # A list of words.
wanted=$(cd tests/clients && cksum $pins)
[ "$wanted" != "$(cat "$cache/installed" 2>/dev/null)" ] || exit 0

python3 -m pip --version >/dev/null 2>&1 || set -- python3-pip
command -v npm >/dev/null || set -- "$@" nodejs npm
scripts/need-packages.sh "$@"

echo "Installing the client libraries"
rm -rf "$cache"
mkdir -p "$cache"
# shellcheck disable=SC2086 # A list of words.
(cd tests/clients && cp $pins "$cache")
cd "$cache"
python3 -m pip install --quiet --disable-pip-version-check --no-deps --target python -r requirements.txt
npm ci --silent --ignore-scripts --no-audit --no-fund
echo "$wanted" >installed
