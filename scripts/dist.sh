#!/bin/sh
# Usage: dist.sh DIRECTORY
# Builds the library and the tool against glibc 2.17, and packs them into the directory as a tarball and a
# Debian package, for this machine's architecture.
set -eu
cd "$(dirname "$0")/.."
umask 022
dist=$1

glibc=2.17
machine=$(uname -m)
case $machine in
x86_64) conda=linux-64 debian=amd64 ;;
aarch64) conda=linux-aarch64 debian=arm64 ;;
*) echo "Packages are built only for x86_64 and aarch64, not $machine" >&2 && exit 1 ;;
esac

sysroot=$PWD/.cache/sysroot/$machine-conda-linux-gnu/sysroot
if [ ! -d "$sysroot" ]; then
    command -v micromamba >/dev/null || {
        echo "make dist needs micromamba, to fetch glibc $glibc" >&2
        exit 1
    }
    echo "Fetching glibc $glibc"
    micromamba create --quiet --yes --prefix "$PWD/.cache/sysroot" --channel conda-forge \
        "sysroot_$conda=$glibc"
fi

# With --target, the flags spare build scripts. -B and -L put the old glibc ahead of the host's,
# and the host's libgcc_s, which is only linked against, needs symbols that the old glibc lacks.
target=$machine-unknown-linux-gnu
flags=$(printf -- '-Clink-arg=%s\037' "--sysroot=$sysroot" "-B$sysroot/usr/lib64" \
    "-L$sysroot/usr/lib64" -Wl,--allow-shlib-undefined)-Cstrip=debuginfo
env CARGO_ENCODED_RUSTFLAGS="$flags" CC_SHELL_ESCAPED_FLAGS=1 \
    "CFLAGS_$target=--sysroot='$sysroot'" \
    cargo build --release --locked --target "$target" --package xhash --package xhash-cli
built=target/$target/release

for file in "$built/libxhash.so" "$built/xhash"; do
    newest=$(readelf --version-info "$file" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
    if [ "$(printf '%s\n' "$newest" "GLIBC_$glibc" | sort -V | tail -n 1)" != "GLIBC_$glibc" ]; then
        echo "$file needs $newest, which is newer than $glibc" >&2
        exit 1
    fi
done

version=$(cargo pkgid --package xhash | sed 's/.*[#@]//')
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"
rm -f "$dist"/xhash-*.tar.gz "$dist"/xhash_*.deb

name=xhash-$version-linux-$machine
scripts/install.sh "$built" "$stage/$name"
tar --create --gzip --owner 0 --group 0 --file "$dist/$name.tar.gz" --directory "$stage" "$name"

scripts/install.sh "$built" "$stage/deb/usr"
mkdir "$stage/deb/DEBIAN"
cat >"$stage/deb/DEBIAN/control" <<EOF
Package: xhash
Version: $version
Architecture: $debian
Maintainer: the xhash authors
Installed-Size: $(du -sk "$stage/deb/usr" | cut -f 1)
Depends: libc6 (>= $glibc), libgcc-s1 | libgcc1
Suggests: redis-server | valkey-server
Section: database
Priority: optional
Description: hash fields that expire, for Redis 6 and later and Valkey
 A server module that gives each field of a hash its own deadline, and a tool
 that moves data into and out of it.
EOF
# Old versions of dpkg cannot read the zstd that Ubuntu's uses by default.
dpkg-deb --root-owner-group -Zgzip --build "$stage/deb" "$dist" >/dev/null
ls "$dist"/*
