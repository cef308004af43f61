#!/bin/sh
# Usage: need-packages.sh PACKAGE...
# Installs the Debian packages that are missing. Without the right to install, prints the command
# that would, and fails.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu: assuming that you have the equivalent of: $*" >&2
    exit 0
fi

for package; do
    shift
    status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$status" = installed ] || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

install="apt-get update -qq && apt-get install -qq -y --no-install-recommends $*"
if [ "$(id -u)" = 0 ]; then
    echo "Installing $*"
    exec env DEBIAN_FRONTEND=noninteractive sh -c "$install"
elif sudo -n true 2>/dev/null; then
    echo "Installing $* with sudo"
    exec sudo env DEBIAN_FRONTEND=noninteractive sh -c "$install"
fi
printf "Some packages are missing. Install them with:\n\n    sudo sh -c '%s'\n\n" "$install" >&2
exit 1
