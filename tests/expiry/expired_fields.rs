//! An expired field is absent for every command, reclaimed or not, and its reclaim is announced once.

use xhash_testkit::calls::{self, both, family_of};
use xhash_testkit::{
    Client, Family, HASH_SIZES, Restate, args, each_version, fresh_key, now_ms,
    start_without_timer, wait_past,
};

/// Calls beyond the examples in the test kit, which these tests run too.
/// Each names the key `<key>`, its expired field `d0`, and perhaps `f0`, which lives if any field does.
const MORE_READS: &[&str] = &[
    "XHGET <key> d0",
    "XHMGET <key> d0 f0 d0",
    "XHEXISTS <key> d0",
    "XHSTRLEN <key> d0",
    "XHLEN <key>",
    "XHKEYS <key>",
    "XHVALS <key>",
    "XHGETALL <key>",
    "XHRANDFIELD <key> 1000",
    "XHRANDFIELD <key> 1000 WITHVALUES",
    "XHSCAN <key> 0 COUNT 100000",
    "XHSCAN <key> 0 COUNT 100000 MATCH d* NOVALUES",
    "XHTTL <key> FIELDS 2 d0 f0",
    "XHPTTL <key> FIELDS 2 d0 f0",
    "XHEXPIRETIME <key> FIELDS 2 d0 f0",
    "XHPEXPIRETIME <key> FIELDS 2 d0 f0",
    "XSMISMEMBER <key> d0 f0 d0",
    "XSPTTL <key> MEMBERS 2 d0 f0",
    // `few` is smaller than most of these sets and `many` is larger. Both have a live `d0`.
    "XSINTER <key> few",
    "XSINTER many <key>",
    "XSINTERCARD 2 few <key>",
    "XSINTERCARD 2 <key> many LIMIT 1",
    "XSDIFF few <key>",
    "XSDIFF many <key>",
    "XSDIFF <key> few",
];

const MORE_WRITES: &[&str] = &[
    "XHSET <key> d0 new",
    "XHSET <key> d0 new d0 newer f0 new",
    "XHSET <key> other new",
    "XHMSET <key> d0 new",
    "XHSETNX <key> d0 new",
    "XHSETEX <key> FIELDS 1 d0 new",
    "XHSETEX <key> KEEPTTL FIELDS 1 d0 new",
    "XHSETEX <key> EXAT 9000000000 FIELDS 1 d0 new",
    "XHSETEX <key> PXAT 1 FIELDS 1 d0 new",
    "XHSETEX <key> FNX FIELDS 1 d0 new",
    "XHSETEX <key> FNX FIELDS 2 d0 new f0 new",
    "XHSETEX <key> FXX FIELDS 1 d0 new",
    "XHSETEX <key> FXX FIELDS 2 f0 new d0 new",
    "XHINCRBY <key> d0 1",
    "XHINCRBYFLOAT <key> d0 1.5",
    "XHDEL <key> d0",
    "XHDEL <key> d0 f0 d0",
    "XHGETDEL <key> FIELDS 2 d0 f0",
    "XHGETEX <key> FIELDS 2 d0 f0",
    "XHGETEX <key> EXAT 9000000000 FIELDS 2 d0 f0",
    "XHGETEX <key> PERSIST FIELDS 2 d0 f0",
    "XHGETEX <key> PX 0 FIELDS 2 d0 f0",
    "XHPERSIST <key> FIELDS 2 d0 f0",
    "XHEXPIRE <key> 1000 FIELDS 1 d0",
    "XHEXPIRE <key> 0 FIELDS 2 d0 f0",
    "XHPEXPIRE <key> 1000000 GT FIELDS 1 d0",
    "XHEXPIREAT <key> 9000000000 XX FIELDS 2 d0 f0",
    "XHPEXPIREAT <key> 9000000000000 NX FIELDS 2 d0 f0",
    "XSADD <key> d0 d0 f0",
    "XSADDEX <key> PXAT 1 MEMBERS 1 d0",
    "XSADDEX <key> MXX MEMBERS 2 f0 d0",
    "XSREM <key> d0 f0 d0",
    "XSPERSIST <key> MEMBERS 2 d0 f0",
    "XSMOVE <key> <key> d0",
    "XSMOVE <key>:from <key> d0",
    "XSINTERSTORE <key>:to many <key>",
    "XSDIFFSTORE <key>:to few <key>",
];

/// The given examples of the test kit, acting on `d0`, and then `more`.
fn calls_on_d0(examples: &[&str], more: &[&str]) -> Vec<String> {
    let examples = examples.iter().map(|call| calls::on_field(call, "d0"));
    examples
        .chain(more.iter().map(|&call| call.to_owned()))
        .collect()
}

/// How many expired and live fields a hash has.
fn mixes() -> impl Iterator<Item = (usize, usize)> {
    let of_size = |size| [(1, size), (size, size), (size, 1), (size, 0)];
    HASH_SIZES.into_iter().flat_map(of_size).chain([(1, 0)])
}

/// Makes `expired:N` for each case, and its twin `twin:N`, which has only the live fields.
fn plant_twins(client: &mut Client, families: &[Family], expired: usize, live: usize) {
    client.fill_as(Family::Set, "few", "d", 2, "");
    client.fill_as(Family::Set, "many", "d", 700, "");
    for (case, &family) in families.iter().enumerate() {
        if live > 0 {
            client.fill_as(family, &format!("twin:{case}"), "f", live, "");
            client.fill_as(family, &format!("expired:{case}"), "f", live, "");
        }
        client.fill_as(family, &format!("expired:{case}"), "d", expired, "PX 1");
    }
    wait_past(now_ms() + 1);
}

/// The twins run a call at different moments, so a relative time would give them different deadlines.
fn at_fixed_time(call: &str) -> String {
    call.replace(" EX 9000", " EXAT 9000000000")
        .replace(" PX 9000000", " PXAT 9000000000000")
}

fn assert_twins_agree(client: &mut Client, case: usize, command: &str) {
    let [expired, twin] = ["expired", "twin"].map(|kind| {
        let key = format!("{kind}:{case}");
        if command.contains("<key>:from") {
            client.ok(format!("XSADDEX {key}:from EXAT 9000000000 MEMBERS 1 d0"));
        }
        let reply = client.ok(at_fixed_time(command).replace("<key>", &key));
        let has_order = !["XHKEYS", "XHVALS", "XHGETALL", "XHRANDFIELD", "XHSCAN"]
            .iter()
            .chain(&["XSMEMBERS", "XSRANDMEMBER", "XSSCAN", "XSPOP"])
            .chain(&["XSINTER ", "XSUNION ", "XSDIFF "])
            .any(|name| command.starts_with(name))
            && !command.contains(" EVICT ");
        if has_order { reply } else { reply.sorted() }
    });
    assert_eq!(expired, twin, "{command}, with and without expired fields");
}

#[test]
fn every_command_treats_an_expired_field_as_one_that_never_was() {
    each_version(|version| {
        for (expired, live) in mixes() {
            let server = start_without_timer(version);
            let mut client = server.client();
            let commands = calls_on_d0(&both::all(), &[MORE_READS, MORE_WRITES].concat());
            let families: Vec<_> = commands.iter().map(|call| family_of(call)).collect();
            plant_twins(&mut client, &families, expired, live);
            assert_eq!(client.info_int("xhash_expired_fields"), 0);
            let mut subscriber = server.key_events();

            for (case, command) in commands.iter().enumerate() {
                assert_twins_agree(&mut client, case, command);
                for read in [
                    "XHGETALL <key>",
                    "XHLEN <key>",
                    "XHPEXPIRETIME <key> FIELDS 2 d0 f0",
                ] {
                    assert_twins_agree(&mut client, case, &families[case].restate(read));
                }
                assert_twins_agree(&mut client, case, "XSMEMBERS <key>:to");
            }

            client.ok("XHCONFIG SET active-expire yes");
            client.wait_for_info("xhash_expired_fields", commands.len() * expired);
            let events = subscriber.events();
            for (case, command) in commands.iter().enumerate() {
                assert_twins_agree(&mut client, case, "EXISTS <key>");
                let announcement = format!("{} expired:{case}", families[case].expired_event());
                let count = events
                    .iter()
                    .filter(|event| **event == announcement)
                    .count();
                assert!(
                    (1..=expired).contains(&count),
                    "{command}: {count} events for {expired} fields"
                );
            }
        }
    });
}

#[test]
fn a_replica_hides_expired_fields_and_reclaims_none() {
    each_version(|version| {
        let primary = start_without_timer(version);
        let replica = primary.start_replica();
        let mut client = replica.client();
        for (expired, live) in mixes() {
            primary.client().ok("FLUSHALL");
            plant_twins(&mut primary.client(), &Family::ALL, expired, live);
            replica.catch_up_with(&primary);
            let digest = client.ok("DEBUG DIGEST");
            for command in calls_on_d0(&both::reads(), MORE_READS) {
                assert_twins_agree(&mut client, family_of(&command) as usize, &command);
            }
            for sample in ["XHRANDFIELD expired:0 -100", "XSRANDMEMBER expired:1 -100"] {
                let sampled = client.ok(sample).texts();
                assert_eq!(sampled.len(), if live > 0 { 100 } else { 0 });
                assert!(
                    sampled.iter().all(|name| name.starts_with('f')),
                    "{sampled:?}"
                );
            }
            assert_eq!(client.ok("DEBUG DIGEST"), digest);
            client.check("EXISTS expired:0 expired:1", "2");
        }
    });
}

#[test]
fn the_cases_where_native_differs_have_the_documented_replies() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        for (command, reply, value, ttl) in [
            ("XHEXPIRE <key> 100 FIELDS 1 d0", "[-2]", "nil", "[-2]"),
            (
                "XHSETEX <key> KEEPTTL FIELDS 1 d0 new",
                "1",
                r#""new""#,
                "[-1]",
            ),
            ("XHDEL <key> d0", "0", "nil", "[-2]"),
            ("XHSET <key> d0 new", "1", r#""new""#, "[-1]"),
            ("XHLEN <key>", "1", "nil", "[-2]"),
            ("XHRANDFIELD <key>", r#""live""#, "nil", "[-2]"),
        ] {
            let key = fresh_key("h");
            client.ok(["XHSET", &key, "live", "v"]);
            client.fill_expired(&key, "d", 1);
            client.check(command.replace("<key>", &key), reply);
            client.check(["XHGET", &key, "d0"], value);
            client.check(format!("XHTTL {key} FIELDS 1 d0"), ttl);
        }
    });
}

#[test]
fn the_server_sees_a_hash_of_expired_fields_and_a_write_keeps_its_key_and_ttl() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        for size in HASH_SIZES {
            for write in [
                "XHSET <key> d0 new",
                "XHINCRBY <key> d0 1",
                "XHSETNX <key> other new",
            ] {
                let key = fresh_key("h");
                client.ok("FLUSHALL");
                client.fill_expired(&key, "d", size);
                client.check(["TYPE", &key], "xhash-ttl");
                client.check("KEYS *", format!("[{key:?}]"));
                client.check(args!["EXPIRE", key, 100_000], "1");
                client.check(write.replace("<key>", &key), "1");
                client.check(["XHLEN", &key], "1");
                assert!(
                    client.int(["TTL", &key]) > 90_000,
                    "{write} dropped the key's TTL"
                );
            }
        }
    });
}
