#!/bin/sh
# Usage: run-server.sh SERVER PORT LIBRARY
# Runs a fetched server, or else the system's, with redis.conf.example. Its data is in .cache/run.
set -eu
cd "$(dirname "$0")/.."

PATH=$PWD/.cache/servers/$1/bin:$PATH
# One directory a version, since an older server cannot read a newer one's files.
data=$PWD/.cache/run/$1
[ -d ".cache/servers/$1" ] || data=$PWD/.cache/run/system
mkdir -p "$data"

printf '\nConnect with: %s -p %s\n\n' "$(command -v redis-cli)" "$2"
exec redis-server redis.conf.example --bind 127.0.0.1 --port "$2" --dir "$data" --loadmodule "$3"
