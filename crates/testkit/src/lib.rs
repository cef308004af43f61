//! Starts real servers for the tests and the benchmark, and talks to them.
//!
//! ```no_run
//! use xhash_testkit::{args, each_version, wait_until};
//!
//! each_version(|version| {
//!     let server = version.server().config("appendonly yes").start();
//!     let mut client = server.client();
//!     client.check("XHSETEX h PX 50 FIELDS 1 f 'two words'", "1");
//!     client.check("XHTTL h FIELDS 1 other", "[-2]");
//!     assert!(client.run(args!["XHGET", "h", b"\xff", 7]).is_error());
//!     wait_until("the hash is reclaimed", || client.int("DBSIZE") == 0);
//! });
//! ```
//!
//! Everything here panics when it fails, with a message that says what was expected.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `XHASH_SERVERS=6.2,valkey` | Use only the servers whose names contain one of these. |
//! | `XHASH_PROFILE=plain` | Run [`each_profile`] under one profile only, `plain` or `hardened`. |
//! | `XHASH_MODULE=PATH` | Load this library instead of `target/release/libxhash.so`. |
//! | `CI=true` | A missing server is a failure. |

mod builder;
mod client;
mod cluster;
mod command;
mod copies;
mod hardened;
mod hashes;
mod port;
mod replication;
mod reply;
mod server;
mod snapshot;
mod subscriber;
mod version;
mod wait;
mod witness;

use std::path::{Path, PathBuf};

pub use builder::Builder;
pub use client::Client;
pub use cluster::Cluster;
pub use command::{Arg, Command};
pub use hardened::Hardened;
pub use hashes::{HASH_SIZES, fresh_key};
pub use port::Port;
pub use reply::Reply;
pub use server::Server;
pub use snapshot::{Field, Snapshot};
pub use subscriber::{Message, Subscriber};
pub use version::{
    Version, each_profile, each_profile_where, each_version, each_version_where, report_skip,
};
pub use wait::{PATIENCE, now_ms, wait_past, wait_until};

/// The root of the checkout.
pub fn repo_root() -> &'static Path {
    let manifest_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest_dir.ancestors().nth(2).expect("crates/testkit")
}

/// The library under test. `cargo test` does not build it: run `make` first.
pub fn module_path() -> PathBuf {
    let path = std::env::var_os("XHASH_MODULE").map_or_else(
        || repo_root().join("target/release/libxhash.so"),
        PathBuf::from,
    );
    path.canonicalize()
        .unwrap_or_else(|error| panic!("{}: {error}; run `make` first", path.display()))
}
