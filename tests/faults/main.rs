//! The ways in which field expiry is known to go wrong. Each test covers a whole kind of fault:
//! every command it could apply to, on a one-page and a many-page hash.

mod acl;
mod bad_input;
mod commands;
mod copies;
mod crowds;
mod defrag;
mod index;
mod maxmemory;
mod memcheck;
mod observers;
mod pauses;
mod propagation;
mod server_api;

use xhash_testkit::{Client, Server, Version, now_ms, wait_past};

fn start_without_timer(version: &'static Version) -> Server {
    version.server().module_args("active-expire no").start()
}

/// Returns once every field set so far with `PX 1` is dead.
fn let_fields_die() {
    wait_past(now_ms() + 1);
}

/// Turns the timer on, and returns once it has visited every key that is due.
fn run_timer(client: &mut Client) {
    client.ok("XHCONFIG SET active-expire yes");
    client.wait_for_info("xhash_expire_backlog_keys", 0);
}
