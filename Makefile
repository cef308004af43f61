LIBRARY := $(CURDIR)/target/release/libxhash.so
BUILD := cargo build --release --locked

# For `make run`. The port is not 6379, where a system's own Redis listens.
PORT ?= 6380
SERVER ?= redis-7.2.11

# Tests spend most of their time waiting for servers.
export RUST_TEST_THREADS ?= 4

.PHONY: build run test demo bench lint

build:
	$(BUILD)

run:
	@scripts/setup.sh $(SERVER)
	$(BUILD)
	@scripts/run-server.sh $(SERVER) $(PORT) "$(LIBRARY)"

test:
	@scripts/setup.sh
	$(BUILD)
	cargo test --workspace --locked --no-fail-fast

demo:
	@scripts/setup.sh redis-6.2.6 redis-7.0.12
	$(BUILD)
	cargo run --quiet --locked --example demo

# Options go in ARGS: `make bench ARGS=--help`.
bench:
	@scripts/setup.sh redis-7.2.11 redis-8.8.0 valkey-9.1.0
	$(BUILD)
	cargo run --profile bench-client --locked -p xhash-bench -- $(ARGS)

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
