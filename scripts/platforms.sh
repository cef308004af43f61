#!/bin/sh
# Builds the packages of each platform into target/platforms, and tests them in that platform's servers.
set -eu
cd "$(dirname "$0")/.."
[ "$(uname -m)" = x86_64 ] || {
    echo "make platforms runs on x86-64. On aarch64, make test covers this machine." >&2
    exit 1
}

scripts/setup.sh
scripts/setup-platforms.sh
for platform in x86_64 aarch64 x86_64-musl; do
    directory=target/platforms/$platform
    rm -rf "$directory"
    scripts/dist.sh "$directory/dist" $platform
    mkdir "$directory/prefix"
    tar --extract --file "$directory"/dist/*.tar.gz --strip-components 1 --directory "$directory/prefix"
done

PATH=$PWD/.cache/nextest/bin:$PATH
failed=0
# Usage: run PLATFORM ARGUMENT...
# The platform's library is the one that a test loads by itself, or into this machine's servers.
run() {
    library=$PWD/target/platforms/$1/prefix/lib/xhash/libxhash.so
    shift
    XHASH_MODULE=$library cargo nextest run --workspace --locked "$@" || failed=1
}
# Usage: suites PLATFORM SERVER FILTER
# The released module is built for this machine only.
suites() {
    echo "== $2 on $1"
    export XHASH_PLATFORM="$1" XHASH_SERVERS="$2"
    run "$1" --test differential --test persistence --test acl --test drop_in \
        -E "($3) and not test(released_module) and
        (binary(differential) + binary(persistence) + test(no_new_power::) + test(resp3))"
}

run x86_64 --test platforms --run-ignored only -E 'not test(foreign::)'
for platform in x86_64-musl aarch64; do
    export XHASH_PLATFORM=$platform
    run x86_64 --test platforms --run-ignored only foreign::
done
suites aarch64 redis-7.0 'all()'
# That test expects SORT to keep elements of equal weight in order, which musl's qsort does not.
suites x86_64-musl redis-7.0 'not test(sort_matches_the_servers_own)'
# Redis 6.0 cannot switch off the checksums of payloads, and aborts on a damaged length in an RDB file.
skipped='(test(damage::) - test(a_truncated_rdb)) + test(the_examples_in_the_manual)'
# Its own SDIFFSTORE, unlike 8.8's, breaks a WATCH even when it changes nothing.
skipped="$skipped + test(any_mix_of_xsets)"
# It has neither ACL rules for channels nor CLIENT PAUSE WRITE.
skipped="$skipped + test(the_same_users) + test(emits_bounded_commands)"
# The hardened round of a test ends with that pause too.
export XHASH_PROFILE=plain
suites aarch64 redis-6.0 "not ($skipped)"
exit $failed
