//! `sync --follow` beside writers.

use xhash_testkit::calls;
use xhash_testkit::load::{Ack, Load};
use xhash_testkit::{Version, each_version, wait_until};

use super::follower::Follower;
use super::{assert_same, hashes, hosted, load_users, old_source, run, wait_until_same};
use crate::support::{FAR, Site, each_cluster};

#[test]
fn every_kind_of_write_reaches_the_target() {
    let mut writes = calls::writes();
    writes.extend([
        "DEL <key>",
        "RENAME <key> <key>:renamed",
        "RENAME <key> elsewhere",
        "MOVE <key> 1",
        "SET <key> text",
        "EXPIRE <key> 5000",
        "XHCONVERT <key> TOHASH",
    ]);
    each_version(|version| {
        let (source, target) = (Site::standalone(version.server()), hosted());
        let mut client = source.first().client();
        let (mut setup, mut commands) = (Vec::new(), Vec::new());
        for (number, write) in writes.iter().enumerate() {
            let key = format!("key:{number}");
            setup.push(format!("XHSETEX {key} PXAT {FAR} FIELDS 2 n 10 other 1"));
            commands.push(write.replace("<key>", &key));
            // The same by the native name, which fails where the server lacks it.
            if let Some(native) = write.strip_prefix('X') {
                setup.push(format!("HSET {key}:native n 10 other 1"));
                setup.push(format!("HPEXPIREAT {key}:native {FAR} FIELDS 1 n"));
                commands.push(native.replace("<key>", &format!("{key}:native")));
            }
        }
        client.pipeline(&setup);
        let settings = client.ok("CONFIG GET *").sorted();
        let before = hashes(&source);

        let follower = Follower::start(&source, "key:*", &target);
        client.pipeline(&commands);
        assert_eq!(client.ok("CONFIG GET *").sorted(), settings);
        follower.interrupt();
        let run = follower.wait_for_exit();
        // Only the string is left out.
        assert_eq!((run.status, run.events("incomplete").len()), (Some(3), 1));
        assert!(hashes(&source) != before);
        target.check("EXISTS elsewhere", "0");
        source.ok("DEL elsewhere");
        assert_same(&source, &target);
    });
}

#[test]
fn a_spent_code_goes_and_the_operator_is_told_when_all_is_quiet() {
    let (source, target) = (old_source(), hosted());
    load_users(&source, 3);
    target.ok("HSET user:10 a 1");
    let mut follower = Follower::start(&source, "user:?", &target);
    assert_eq!(target.count_keys("*"), 4);
    source.load(["XHSET user:10 b 2", "XHGETDEL user:1 FIELDS 1 otp"]);
    follower.wait_for(r#""changed_keys":1"#);
    target.check("EXISTS user:1", "0");
    follower.wait_for(r#""changed_keys":0"#);
    (follower.finish()).check(0, "fields_written 3, keys 3, keys_deleted 1");
    target.check("HGETALL user:10", r#"["a", "1"]"#);
}

#[test]
fn ctrl_c_copies_the_last_writes() {
    let (source, target) = (old_source(), hosted());
    let follower = Follower::start(&source, "*", &target);
    follower.unaware_of(|| {
        load_users(&source, 1200);
        source.first().client().fill("large", "f", 700, "EX 5000");
        follower.interrupt();
    });
    follower.wait_for_exit().check(0, "fields_written 1900");
    assert_same(&source, &target);
}

#[test]
fn a_busy_cluster_is_followed() {
    each_cluster(|source| {
        let target = hosted();
        let load = Load::start(source.nodes(), Ack::Primary);
        load.advance();
        let follower = Follower::start(source, "*", &target);
        load.advance();
        load.finish();
        let finished = follower.finish();
        assert!(finished.events("summary")[0]["fields_written"].as_u64() > Some(0));
        assert_eq!(run(source, "diff *", &target).status, Some(0));
        wait_until_same("the short deadlines have passed", source, &target);
    });
}

#[test]
fn another_database_of_the_same_server_can_be_the_target() {
    let server = Site::standalone(Version::any().server());
    let line = format!(
        "sync * --follow --to redis://{}/2",
        server.first().address()
    );
    let follower = Follower::on(server.first(), &line);
    load_users(&server, 2);
    wait_until("both have the fields", || server.snapshot().len() == 4);
    follower.finish().check(0, "fields_written 2");

    // The copy is not taken for keys that were left out.
    for command in ["diff *", "sync * --replace"] {
        let line = format!("{command} --to redis://{}/2", server.first().address());
        server.xhash(&line).check(0, "keys 2");
    }
}
