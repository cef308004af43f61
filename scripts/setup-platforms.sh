#!/bin/sh
# Gets the servers for `make platforms` into .cache/platforms/PLATFORM/SERVER/bin, and Debian's unit.
set -eu
cd "$(dirname "$0")/.."
cache=$PWD/.cache/platforms

scripts/need-packages.sh qemu-user musl-tools make gcc-aarch64-linux-gnu libc6-dev-arm64-cross

# Usage: emulated RELEASE PACKAGE...
# Debian's arm64 server and the libraries that it needs, behind scripts that run it under qemu.
emulated() {
    release=$1 root=$cache/$1-arm64
    shift
    scripts/debian-fetch.sh "$release" arm64 "$root" redis-server redis-tools libc6 libgcc-s1 libstdc++6 \
        libatomic1 libjemalloc2 liblzf1 libsystemd0 libgcrypt20 libgpg-error0 liblz4-1 liblzma5 libzstd1 "$@"
    mkdir -p "$cache/aarch64/$release/bin"
    for program in "$root"/usr/bin/redis-*; do
        wrapper=$cache/aarch64/$release/bin/${program##*/}
        printf '#!/bin/sh\nexec qemu-aarch64 -L "%s" "%s" "$@"\n' "$root" "$program" >"$wrapper"
        chmod +x "$wrapper"
    done
}
emulated bullseye libssl1.1 liblua5.1-0 lua-bitop lua-cjson # Redis 6.0
emulated bookworm libssl3 libcap2                           # Redis 7.0

# Usage: compile SOURCE PREFIX COMPILER
compile() {
    [ ! -x "$2/bin/redis-server" ] || return 0
    echo "Building Redis with $3"
    make -C "$1/src" -j "$(nproc)" CC="$3" MALLOC=libc OPTIMIZATION=-O0 DEBUG= USE_SYSTEMD=no \
        PREFIX="$2" install >"$1/build.log" 2>&1 || {
        tail "$1/build.log" >&2
        exit 1
    }
}
scripts/debian-fetch.sh bookworm source "$cache/redis-source" redis
compile "$cache/redis-source" "$cache/x86_64-musl/bookworm" musl-gcc

# A Redis 6 whose clients keep their user where the module does not look.
for machine in x86_64 aarch64; do
    fork=$cache/fork-$machine
    scripts/debian-fetch.sh bullseye source "$fork" redis
    sed -i 's/^    user \*user;/    void *moved[8]; user *user;/' "$fork/src/server.h"
    compile "$fork" "$fork" $machine-linux-gnu-gcc
done
