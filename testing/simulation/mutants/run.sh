#!/usr/bin/env bash
# Applies each patch here to a copy of the source, and expects the simulation's tests to fail.
# With arguments, only the patches of those names.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$root"/{Cargo.toml,Cargo.lock,src,crates,testing} "$copy"
cd "$copy"
export CARGO_TARGET_DIR=$copy/target RUST_BACKTRACE=0

simulate() {
    cargo test --quiet --locked -p xhash-simulation --tests "$@" -- --skip a_seed_decides >log 2>&1
}

give_up() {
    cat log >&2
    echo "$1" >&2
    exit 2
}

if [ $# -eq 0 ]; then
    for patch in "$here"/*.patch; do
        set -- "$@" "$(basename "$patch" .patch)"
    done
fi

simulate || give_up "The simulation fails with no patch."
status=0
for name; do
    git apply "$here/$name.patch" >log 2>&1 || give_up "$name no longer applies."
    simulate --no-run || give_up "$name does not compile."
    # A panic in the engine itself is not the work of a check.
    if ! simulate && grep -q 'panicked at testing/simulation' log; then
        echo "caught  $name: $(sed -n '/panicked at/{n;p;q;}' log | cut -c1-100)"
    else
        echo "MISSED  $name"
        status=1
    fi
    git apply --reverse "$here/$name.patch"
done
exit $status
