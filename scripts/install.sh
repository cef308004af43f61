#!/bin/sh
# Usage: install.sh BUILT PREFIX
# Installs the library and the tool from the directory BUILT, with the example and the licences.
set -eu

install -D -m 755 -t "$2/lib/xhash" "$1/libxhash.so"
install -D -m 755 -t "$2/bin" "$1/xhash"
install -D -m 644 -t "$2/share/doc/xhash" redis.conf.example LICENSE-APACHE LICENSE-MIT
