#!/bin/sh
# Gets Debian's redis_exporter and promtool into .cache/monitoring, for tests/monitoring. It unpacks
# their packages instead of installing them, which would start two services.
set -eu
cd "$(dirname "$0")/.."

cache=$PWD/.cache/monitoring
[ ! -x "$cache/promtool" ] || exit 0

echo "Fetching redis_exporter and promtool"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"

# With package lists of its own, this needs no root.
mkdir -p lists/partial
set -- -qq -o "Dir::State::Lists=$stage/lists" -o "Dir::Cache=$stage" -o "APT::Sandbox::User=$(id -un)"
apt-get "$@" update
apt-get "$@" download prometheus-redis-exporter
# Until Debian 12, promtool is part of the server's package.
apt-get "$@" download promtool 2>/dev/null || apt-get "$@" download prometheus
for package in ./*.deb; do
    dpkg-deb --extract "$package" .
done
install -D -t "$cache" usr/bin/prometheus-redis-exporter usr/bin/promtool
