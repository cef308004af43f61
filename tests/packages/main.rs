//! What a newcomer meets: the build, the README, the packages and the session store that `make demo`
//! shows. That store runs without its minute of waiting, on the built library and on what `make dist` packs.

mod dist;
mod files;
mod libclang;
mod links;
mod readme;
#[path = "../../examples/demo/sessions.rs"]
mod sessions;

use sessions::{SessionStore, USERS, versions};
use xhash_testkit::Builder;

fn run_example(server: Builder) -> SessionStore {
    let mut store = SessionStore::fill(server);
    store.serve_a_user();
    // The setting ends with this process, so it is the next one that has to reclaim the codes.
    store.client.ok("XHCONFIG SET active-expire no");
    let shorten = |user| format!("XHPEXPIRE user:{user} 1500 FIELDS 1 otp");
    store.client.load((0..USERS).map(shorten));
    store.restart();
    store.outlive_the_codes();
    store
}

#[test]
fn a_session_store_survives_a_restart_and_its_codes_expire() {
    for version in versions() {
        println!("== {version}");
        run_example(version.server());
    }
}
