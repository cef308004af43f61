#!/bin/sh
# Lints the JavaScript and TypeScript, and checks the Node package's types. Run setup-clients.sh first.
set -eu
cd "$(dirname "$0")/.."

export NODE_PATH="$PWD/.cache/clients/node_modules"
"$NODE_PATH/.bin/eslint" --config tests/clients/eslint.config.js tests/clients
cd clients/node
"$NODE_PATH/.bin/tsc" --noEmit
"$NODE_PATH/.bin/eslint" .
