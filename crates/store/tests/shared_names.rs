//! Which names are shared. One test, since the table belongs to the process.

use xhash_store::{Deadline, Edit, Hash, shared_name_count};

fn hashes(count: usize, names: &[&str]) -> Vec<Hash> {
    let build = |_| {
        let mut hash = Hash::default();
        for name in names {
            hash.edit(name.as_bytes(), |_| Edit::Put(b"v", Deadline::NEVER));
        }
        hash
    };
    (0..count).map(build).collect()
}

#[test]
fn only_names_that_recur_in_live_keys_are_shared() {
    let many = if cfg!(miri) { 20 } else { 10_000 };
    let unique: Vec<_> = (0..many)
        .map(|n| hashes(1, &[&format!("address:{n}")]))
        .collect();
    assert_eq!(shared_name_count(), 0);

    for number in 0..2 * many {
        drop(hashes(20, &[&format!("device:{number}")]));
    }
    assert_eq!(shared_name_count(), 0);

    let users = hashes(200, &["session_token", "refresh_token"]);
    assert_eq!(shared_name_count(), 2);
    let (first, last) = (&users[0], users[199].clone());
    assert_eq!((first.memory(1), last.memory(1)), (40, 16));
    assert!(first.fields().eq(last.fields()));

    drop(users);
    assert_eq!(last.get(b"refresh_token").unwrap().value.to_vec(), b"v");
    drop((last, unique));
    assert_eq!(shared_name_count(), 0);
}
