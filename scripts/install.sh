#!/bin/sh
# Usage: install.sh BUILT PREFIX [TOOL]
# Installs the library and the tool from the directory BUILT, with all that docs/install.md lists.
# TOOL writes the man pages and completions, if this machine cannot run the built one by itself.
set -eu
tool=${3:-$1/xhash}
share=$2/share

install -D -m 755 -t "$2/lib/xhash" "$1/libxhash.so"
install -D -m 755 -t "$2/bin" "$1/xhash"
install -D -m 644 -t "$share/xhash/monitoring" monitoring/*

# The manual and all that it links to, laid out as in the checkout.
for file in ./*.md LICENSE-* redis.conf.example docs/*.md docs/plots/* \
    src/README.md crates/*/README.md clients/*/README.md examples/login/*.md examples/login/*.py \
    testing/README.md testing/bench/*.md testing/bench/plots/* testing/bench/src/probe/probe.c; do
    install -D -m 644 "$file" "$share/doc/xhash/$file"
done

generated=$(mktemp -d)
trap 'rm -rf "$generated"' EXIT
"$tool" man-pages "$generated"
install -D -m 644 -t "$share/man/man1" "$generated"/*.1

completions() {
    "$tool" completions "$1" >"$generated/$1"
    install -D -m 644 "$generated/$1" "$share/$2"
}
completions bash bash-completion/completions/xhash
completions fish fish/vendor_completions.d/xhash.fish
completions zsh zsh/site-functions/_xhash
# Under /usr, Debian's zsh looks only here.
completions zsh zsh/vendor-completions/_xhash
