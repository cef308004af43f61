#!/bin/sh
# The build reads the server's C header with libclang. Where that is missing, installs it on Debian and
# Ubuntu, and elsewhere says what to install. XHASH_USR is searched in place of /usr.
set -eu

[ -z "${LIBCLANG_PATH:-}" ] || exit 0
usr=${XHASH_USR:-/usr}
for library in "$usr"/lib*/libclang.so* "$usr"/local/lib*/libclang.so* \
    "$usr"/lib*/llvm*/lib*/libclang.so "$usr"/lib/llvm/*/lib*/libclang.so; do
    [ ! -e "$library" ] || exit 0
done

if command -v dpkg-query >/dev/null; then
    exec "$(dirname "$0")/need-packages.sh" gcc libc6-dev libclang-dev
fi
cat >&2 <<EOF
The build needs libclang. Install it with one of:

    dnf install clang-devel
    apk add clang-dev
    pacman -S clang

If you have it already, set LIBCLANG_PATH to its directory.
EOF
exit 1
