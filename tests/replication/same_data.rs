//! Replicas and the AOF end with the primary's fields, values and deadlines, however late they run.

use xhash_testkit::calls::{self, KEEPING, both, sets};
use xhash_testkit::{
    Case, Copies, Field, HASH_SIZES, Snapshot, cases, commands, each_version, let_fields_expire,
    now_ms, plant, run_timer, wait_past,
};

fn field_n<'s>(snapshot: &'s Snapshot, case: &Case) -> Option<&'s Field> {
    snapshot.0.get(&(0, case.key.clone().into(), b"n".into()))
}

#[test]
fn a_write_that_keeps_the_deadline_keeps_it_everywhere() {
    each_version(|version| {
        let (mut copies, cases) = (Copies::start(version), cases(KEEPING));
        plant(&mut copies.client, &cases, "PXAT 9000000000123");
        copies.client.load(commands(&cases));
        let snapshot = copies.assert_same();
        for case in &cases {
            let field = field_n(&snapshot, case).expect(&case.command);
            assert_ne!(field.value, b"10", "{}", case.command);
            assert_eq!(field.deadline, 9_000_000_000_123, "{}", case.command);
        }
    });
}

#[test]
fn a_write_over_an_expired_field_starts_afresh_everywhere() {
    each_version(|version| {
        let (mut copies, cases) = (Copies::start(version), cases(&both::writes()));
        plant(&mut copies.client, &cases, "PX 1");
        let_fields_expire();
        copies.client.load(commands(&cases));
        let snapshot = copies.assert_same();
        for case in &cases {
            let is_among = |calls: &[&str]| calls.iter().any(|c| case.call(c) == case.command);
            let field = field_n(&snapshot, case);
            if is_among(KEEPING) {
                let field = field.expect(&case.command);
                let fresh = [&b"1"[..], b"0.1", b"7"].contains(&&*field.value);
                assert!(fresh && field.deadline == -1, "{}: {field:?}", case.command);
            } else if !is_among(&both::growing()) {
                assert_eq!(field, None, "{}", case.command);
            }
        }
    });
}

#[test]
fn an_expired_field_named_beside_a_live_one_is_not_revived() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let with_both = |call: &&str| call.replace("S 1 n", "S 2 expired n");
        let calls: Vec<_> = both::retiming().iter().map(with_both).collect();
        let calls = calls.iter().map(|call| call.replace("> n ", "> $ "));
        let calls: Vec<_> = calls.collect();
        let cases = cases(&calls.iter().map(String::as_str).collect::<Vec<_>>());
        plant(&mut copies.client, &cases, "EX 5000");
        let kill = |case: &Case| case.call("XHSETEX <key> PX 1 FIELDS 1 expired v");
        copies.client.load(cases.iter().map(kill));
        let_fields_expire();
        for case in &cases {
            let expected = match calls::name_of(&case.command).as_str() {
                "xhgetex" => r#"[nil, "10"]"#.to_owned(),
                "xhexpireall" => "1".to_owned(),
                "xhobjexpire" if case.command.ends_with("PERSIST") => "1".to_owned(),
                "xhobjexpire" => (case.others + 1).to_string(),
                _ => "[-2, 1]".to_owned(),
            };
            copies.client.check(&case.command, expected);
        }
        let snapshot = copies.assert_same();
        assert!(cases.iter().all(|case| field_n(&snapshot, case).is_some()));
        assert!(snapshot.0.keys().all(|(_, _, name)| name != b"expired"));
    });
}

#[test]
fn a_lagging_replica_gets_deadlines_to_the_millisecond() {
    each_version(|version| {
        let (mut copies, cases) = (Copies::start(version), cases(&both::writes()));
        copies.replica.suspend();
        plant(&mut copies.client, &cases, "EX 5000");
        copies.client.load(commands(&cases));
        wait_past(now_ms() + 20);
        copies.replica.resume();
        let snapshot = copies.assert_same();
        let timed = snapshot.0.values().filter(|field| field.deadline > 0);
        assert!(timed.count() > cases.len() / 2);
    });
}

/// The replica and both AOFs replay each write after the field's first deadline has passed.
#[test]
fn a_late_replay_does_not_read_the_clock() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let cases = cases(&[both::growing(), both::retiming()].concat());
        copies.replica.suspend();
        plant(&mut copies.client, &cases, "");
        // In a transaction the primary's clock stands still, so it sees a live field throughout.
        let steps = |case: &Case| {
            let persist = case.call("XHPERSIST <key> FIELDS 1 n");
            [case.set_n("PX 1"), case.command.clone(), persist]
        };
        copies.client.transaction(cases.iter().flat_map(steps));
        wait_past(now_ms() + 20);
        copies.replica.resume();
        let snapshot = copies.assert_same();
        for case in cases.iter().filter(|case| !case.command.contains('{')) {
            let deadline = field_n(&snapshot, case).map(|field| field.deadline);
            assert_eq!(deadline, Some(-1), "{}", case.command);
        }
    });
}

#[test]
fn a_time_of_zero_deletes_and_leaves_no_empty_key() {
    let calls = [
        "XHSETEX <key> PXAT 0 FIELDS 1 n 7",
        "XHSETEX <key> EXAT 0 FIELDS 1 n 7",
        "XHSETEX <key> EX 0 FIELDS 1 n 7",
        "XHSETEX <key> PX 0 FIELDS 1 n 7",
        "XHGETEX <key> PXAT 0 FIELDS 1 n",
        "XHGETEX <key> EXAT 0 FIELDS 1 n",
        "XHEXPIRE <key> 0 FIELDS 1 n",
        "XHPEXPIRE <key> 0 FIELDS 1 n",
        "XHEXPIREAT <key> 0 FIELDS 1 n",
        "XHPEXPIREAT <key> 0 FIELDS 1 n",
        "XSADDEX <key> PXAT 0 MEMBERS 1 n",
        "XSADDEX <key> EX 0 MEMBERS 1 n",
        "XSEXPIRE <key> 0 MEMBERS 1 n",
        "XSPEXPIREAT <key> 0 MEMBERS 1 n",
        "XHINCREX <key> n PXAT 1",
        "XHOBJSET <key> n 7 PXAT 0",
        "XHOBJEXPIRE <key> n PXAT 0",
    ];
    each_version(|version| {
        let (mut copies, cases) = (Copies::start(version), cases(&calls));
        let client = &mut copies.client;
        client.check("XHSETEX h PXAT 0 FIELDS 1 f v", "1");
        client.load(commands(&cases));
        client.check("DBSIZE", "0");

        plant(client, &cases, "");
        client.load(commands(&cases));
        let lasting = cases.iter().filter(|case| case.others > 0);
        client.check("DBSIZE", lasting.count().to_string());
        let snapshot = copies.assert_same();
        assert_eq!(snapshot.len(), cases.iter().map(|case| case.others).sum());
    });
}

/// Setting a module value drops the key's TTL, and a hash moves whenever it changes size.
#[test]
fn a_key_ttl_outlasts_every_write_and_reclaim_and_an_aof_rewrite() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        let mut cases = cases(&both::writes());
        cases.retain(|case| case.others > 0 && case.command != case.call(sets::POP_ALL));
        plant(client, &cases, "EX 5000");
        let expire = |case: &Case| case.call("PEXPIREAT <key> 9000000000000");
        client.load(cases.iter().map(expire));
        client.load(commands(&cases));
        for case in &cases {
            client.fill_as(case.family, &case.key, "d", HASH_SIZES[1], "PX 1");
        }
        let_fields_expire();
        run_timer(client);
        client.rewrite_aof();
        for ttl in client.pipeline(cases.iter().map(|case| case.call("TTL <key>"))) {
            assert!(ttl.int() > 1_000_000);
        }
        copies.assert_same();
    });
}

/// Opening a key that is past its own TTL frees the hash, in the middle of a command or a tick.
#[test]
fn a_key_past_its_own_ttl_is_missing_for_every_command_and_the_timer() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        client.ok("DEBUG SET-ACTIVE-EXPIRE 0");
        let untouched = "ECHO <key>";
        let cases = cases(&[both::all(), vec![untouched]].concat());
        plant(client, &cases, "PX 1");
        // Before 7.2, a TTL of 1 ms can run out within PEXPIRE, which then deletes the key itself.
        client.load(cases.iter().map(|case| case.call("PEXPIRE <key> 100")));
        wait_past(now_ms() + 100);
        client.load(commands(&cases));
        run_timer(client);
        assert_eq!(client.info_int("expired_keys"), cases.len() as i64);
        assert!(client.info("db0").contains("expires=0"));
        let snapshot = copies.assert_same();
        assert!(!snapshot.is_empty());
        assert!(snapshot.0.keys().all(|(_, _, name)| name[0] == b'n'));
    });
}

/// On Valkey 9 this breaks, for keys of any type, once a module subscribes to generic events.
#[test]
fn move_and_copy_leave_the_client_in_its_database() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        client.load(["SET string v", "XHSETEX h EX 9000 FIELDS 1 f v"]);
        for key in ["string", "h"] {
            for command in [format!("COPY {key} {key} DB 1"), format!("MOVE {key} 2")] {
                client.check(&command, "1");
                assert!(client.text("CLIENT INFO").contains(" db=0 "), "{command}");
                client.ok("XHINCRBY after n 1");
            }
        }
        client.check("KEYS *", r#"["after"]"#);
        copies.assert_same();
    });
}

#[test]
fn a_read_changes_and_replicates_nothing_by_itself() {
    each_version(|version| {
        let (mut copies, cases) = (Copies::start(version), cases(&both::reads()));
        let client = &mut copies.client;
        plant(client, &cases, "PX 1");
        let_fields_expire();
        let changes = client.info("rdb_changes_since_last_save");
        let digest = client.ok("DEBUG DIGEST");
        let checks = ["DEBUG DIGEST", "INFO persistence"];
        let replies = client.transaction(commands(&cases).map(String::as_str).chain(checks));
        let [.., digest_after, info] = replies.items() else {
            panic!("{replies}");
        };
        assert_eq!(*digest_after, digest);
        let unchanged = format!("rdb_changes_since_last_save:{changes}\r");
        assert!(info.text().contains(&unchanged));

        client.wait_for_info("xhash_expired_by_access", cases.len());
        copies.assert_same();
    });
}
