//! `make demo`: a session store on Redis 6.2 and 7.0, neither of which has field expiry of its own.

mod sessions;

use xhash_testkit::{Version, args};

use sessions::{FIELDS, SessionStore, USERS, bytes_a_user, versions};

fn main() {
    let stores: Vec<_> = versions().into_iter().map(open_store).collect();
    println!("Waiting for the 60-second codes, with no client touching them");
    for mut store in stores {
        store.outlive_the_codes();
    }
}

fn open_store(version: &'static Version) -> SessionStore {
    println!("== {version}");
    let plain = version.server().without_module().start();
    let bytes = bytes_a_user(&plain, |user, (name, value, seconds)| {
        args!["SET", format!("user:{user}:{name}"), value, "EX", seconds]
    });
    println!(
        "{} flat keys: {bytes} bytes a user",
        USERS * FIELDS.len() as i64
    );

    let mut store = SessionStore::fill(version.server());
    store.serve_a_user();
    store.restart();
    println!();
    store
}
