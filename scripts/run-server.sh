#!/bin/sh
# Usage: run-server.sh SERVER PORT LIBRARY
# Runs a fetched server, or else the system's, with redis.conf.example. Its data is in .cache/run.
# DROP_IN in the environment is the value of the drop-in setting.
set -eu
cd "$(dirname "$0")/.."

PATH=$PWD/.cache/servers/$1/bin:$PATH
# One directory a version, since an older server cannot read a newer one's files.
data=$PWD/.cache/run/$1
[ -d ".cache/servers/$1" ] || data=$PWD/.cache/run/system
mkdir -p "$data"

# The README names this link, since a fetched redis-cli is not on the user's PATH.
if cli=$(command -v redis-cli); then
    ln -sf "$cli" .cache/redis-cli
    printf '\nConnect with: %s/.cache/redis-cli -p %s\n\n' "$PWD" "$2"
fi
exec redis-server redis.conf.example --bind 127.0.0.1 --port "$2" --dir "$data" \
    --loadmodule "$3" ${DROP_IN:+drop-in "$DROP_IN"}
