//! The server's own key commands on an xhash or xset. Deadlines follow the value, wherever it goes.

use xhash_testkit::{Family, HASH_SIZES, Restate, args, each_version};

/// Makes `h` in database 0 with one lasting field and some expired ones, runs `commands`, and turns the
/// timer on. It must reclaim the expired fields at each of `keys`, a database and a key, and only there.
fn assert_deadlines_end_up(commands: &[&str], keys: &[(u32, &str)]) {
    each_version(|version| {
        let [small, large] = HASH_SIZES;
        for (family, size) in [
            (Family::Hash, small),
            (Family::Hash, large),
            (Family::Set, large),
        ] {
            let server = version.server().module_args("active-expire no").start();
            let mut client = server.client();
            client.ok(family.restate("XHSET h lasting v"));
            client.fill_expired_as(family, "h", "d", size);
            client.load(commands.iter().map(|command| family.restate(command)));

            // If the old name is free, a new hash with the same field names takes it.
            let mut client = server.client();
            let successor_size = if client.int("EXISTS h") == 0 { size } else { 0 };
            if successor_size > 0 {
                client.fill_as(family, "h", "d", size, "");
            }
            let mut subscriber = server.key_events();
            // Its deadline is the last, so the timer has made every other visit once this is gone.
            client.fill_expired("last", "d", 1);
            client.ok("XHCONFIG SET active-expire yes");
            client.wait_for_info("xhash_expired_by_timer", keys.len() * size + 1);
            client.wait_for_info("xhash_indexed_keys", 0);

            let mut announced: Vec<_> = subscriber.drain().iter().map(|m| m.to_string()).collect();
            announced.retain(|event| !event.ends_with(" last"));
            announced.sort();
            announced.dedup();
            let expected = keys
                .iter()
                .map(|(db, key)| format!("__keyevent@{db}__:{} {key}", family.expired_event()));
            assert_eq!(announced, expected.collect::<Vec<_>>());
            assert_eq!(server.snapshot().len(), keys.len() + successor_size);
        }
    });
}

#[test]
fn rename_takes_deadlines_along() {
    let long = "a-name-that-is-far-too-long-to-be-kept-inline-in-the-index";
    assert_deadlines_end_up(&["RENAME h a", &format!("RENAMENX a {long}")], &[(0, long)]);
}

#[test]
fn rename_over_another_hash_drops_the_deadlines_of_that_one() {
    assert_deadlines_end_up(
        &["XHSETEX a PX 1 FIELDS 1 lasting v", "RENAME h a"],
        &[(0, "a")],
    );
}

#[test]
fn move_takes_deadlines_along() {
    assert_deadlines_end_up(&["MOVE h 5"], &[(5, "h")]);
}

#[test]
fn copy_gives_the_copy_deadlines_of_its_own() {
    assert_deadlines_end_up(
        &["COPY h a", "COPY h b DB 2"],
        &[(0, "a"), (0, "h"), (2, "b")],
    );
}

#[test]
fn a_copy_outlives_its_source() {
    assert_deadlines_end_up(&["SET a v", "COPY h a REPLACE", "DEL h"], &[(0, "a")]);
}

#[test]
fn swapdb_takes_deadlines_along() {
    assert_deadlines_end_up(&["SWAPDB 0 1", "SWAPDB 1 7"], &[(7, "h")]);
}

#[test]
fn flushdb_spares_other_databases() {
    assert_deadlines_end_up(&["COPY h a DB 1", "FLUSHDB ASYNC"], &[(1, "a")]);
}

#[test]
fn removing_a_key_removes_its_deadlines() {
    for command in [
        "DEL h",
        "UNLINK h",
        "FLUSHDB",
        "FLUSHALL",
        "FLUSHALL ASYNC",
        "PEXPIRE h 0",
    ] {
        assert_deadlines_end_up(&[command], &[]);
    }
}

#[test]
fn overwriting_a_key_removes_its_deadlines() {
    assert_deadlines_end_up(&["SET h v"], &[]);
}

#[test]
fn a_copy_is_independent_of_its_source() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let long = "x".repeat(500);
        for size in HASH_SIZES {
            client.ok("FLUSHALL");
            client.fill("h", "f", size, "EX 9000");
            client.ok(args!["XHSET", "h", long, long]);
            let original = server.snapshot();
            client.check("COPY h copy", "1");
            client.load(["XHSET h f0 changed", "XHPERSIST h FIELDS 1 f1"]);
            client.ok(args!["XHDEL", "h", long]);
            client.ok("RENAME copy h");
            server.snapshot().assert_same(&original);
        }
    });
}

#[test]
fn the_expired_fields_of_a_restored_hash_are_reclaimed_untouched() {
    each_version(|version| {
        let source = version.server().module_args("active-expire no").start();
        let target = version.start();
        let mut client = target.client();
        client.load(["SELECT 4", "XHSETEX h EX 9000 FIELDS 1 replaced v"]);
        for (family, size) in Family::ALL
            .map(|f| HASH_SIZES.map(|size| (f, size)))
            .concat()
        {
            source.client().ok("DEL h");
            source.client().fill_expired_as(family, "h", "d", size);
            let dump = source.client().ok("DUMP h");
            client.ok(args!["RESTORE", "h", 0, dump.bytes(), "REPLACE"]);
            client.wait_for("DBSIZE", "0");
            client.wait_for_info("xhash_indexed_keys", 0);
        }
    });
}
