//! Bad input gets exactly one error, and changes nothing.

use xhash_testkit::calls::{self, both};
use xhash_testkit::{Client, Family, Restate, cases, commands, each_version, plant};

/// A stray or missing part of a reply would put the `PING` out of step.
#[track_caller]
fn one_error(client: &mut Client, command: &str) -> String {
    let replies = client.pipeline([command, "PING"]);
    assert!(replies[0].is_error(), "{command} replied {}", replies[0]);
    assert_eq!(replies[1].to_string(), "PONG", "after {command}");
    replies[0].to_string()
}

fn assert_all_refused(calls: &[String]) {
    let cases = cases(&calls.iter().map(String::as_str).collect::<Vec<_>>());
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        plant(&mut client, &cases, "EX 9000");
        let state = |client: &mut Client| {
            let changes = client.info("rdb_changes_since_last_save");
            (changes, client.text("DEBUG DIGEST"))
        };
        let before = state(&mut client);
        for command in commands(&cases) {
            one_error(&mut client, command);
        }
        assert_eq!(state(&mut client), before);
    });
}

#[test]
fn a_field_count_that_overflows_is_refused() {
    let mut calls = both::all();
    calls.retain(|call| call.contains(" FIELDS 1 ") || call.contains(" MEMBERS 1 "));
    calls.push("XSINTERCARD 1 <key>");
    calls.dedup_by_key(|call| calls::name_of(call));
    // Some of these equal 1 once they are cut to 32 bits, or doubled and cut to 64.
    let counts = [
        "-1",
        "0",
        "2147483647",
        "4294967297",
        "9223372036854775807",
        "-9223372036854775807",
        "18446744073709551617",
    ];
    let with_counts = |call: &&str| counts.map(|n| call.replacen(" 1 ", &format!(" {n} "), 1));
    assert_all_refused(&calls.iter().flat_map(with_counts).collect::<Vec<_>>());
}

#[test]
fn a_time_that_overflows_is_refused() {
    let mut calls = Vec::new();
    for (unit, expire) in [
        ("EX", "XHEXPIRE"),
        ("PX", "XHPEXPIRE"),
        ("EXAT", "XHEXPIREAT"),
        ("PXAT", "XHPEXPIREAT"),
    ] {
        // The last one is a few hundred once it is multiplied by 1,000 in 64 bits.
        for time in [i64::MAX, i64::MIN, 1 << 46, 18_446_744_073_709_552] {
            for family in Family::ALL {
                calls.push(family.restate(format!("{expire} <key> {time} FIELDS 1 n")));
                calls.push(family.restate(format!("XHSETEX <key> {unit} {time} FIELDS 1 n 7")));
            }
            calls.extend([
                format!("XHGETEX <key> {unit} {time} FIELDS 1 n"),
                format!("XHINCREX <key> n {unit} {time}"),
                format!("XHEXPIREALL <key> {unit} {time}"),
                format!("XHOBJSET <key> n 7 {unit} {time}"),
                format!("XHOBJEXPIRE <key> n {unit} {time}"),
            ]);
        }
    }
    assert_all_refused(&calls);
}

#[test]
fn no_reply_is_begun_before_a_wrong_type_error() {
    each_version(|version| {
        let server = version.start();
        for mut client in [server.client(), server.client3()] {
            client.load(["SET string v", "HSET native n 10", "RPUSH list v"]);
            client.load(["SADD set n", "XHSET xhash n 10", "XSADD xset n"]);
            let digest = client.text("DEBUG DIGEST");
            for call in both::all() {
                let other_family = match calls::family_of(call) {
                    Family::Hash => "xset",
                    Family::Set => "xhash",
                };
                for key in ["string", "native", "list", "set", other_family] {
                    let error = one_error(&mut client, &call.replace("<key>", key));
                    assert!(error.starts_with("-WRONGTYPE "), "{call}: {error}");
                }
            }
            assert_eq!(client.text("DEBUG DIGEST"), digest);
        }
    });
}

#[test]
fn a_set_command_with_too_few_words_or_a_bad_option_is_refused() {
    let mut calls: Vec<_> = calls::sets::all().into_iter().map(calls::name_of).collect();
    let more = [
        "XSADD <key>",
        "XSREM <key>",
        "XSISMEMBER <key> n n",
        "XSCARD <key> n",
        "XSADDEX <key> MNX MXX MEMBERS 1 m",
        "XSADDEX <key> FNX MEMBERS 1 m",
        "XSADDEX <key> EX 9 KEEPTTL MEMBERS 1 m",
        "XSADDEX <key> EX 9 FIELDS 1 m",
        "XSADDEX <key> EX 9 MEMBERS 2 m",
        "XSADDEX <key> EX 9 MEMBERS 1 m other",
        "XSEXPIRE <key> 9 FIELDS 1 n",
        "XSEXPIRE <key> 9 NX XX MEMBERS 1 n",
        "XSPERSIST <key> MEMBERS 2 n",
        "XSPOP <key> -1",
        "XSPOP <key> 1 1",
        "XSRANDMEMBER <key> 1 WITHVALUES",
        "XSRANDMEMBER <key> -9223372036854775808",
        "XSSCAN <key> 0 WITHPTTL",
        "XSMOVE <key> to",
        "XSMOVE <key> to n n",
        "XSUNIONSTORE <key>",
        "XSINTERCARD 1",
        "XSINTERCARD 2 <key>",
        "XSINTERCARD +1 <key>",
        "XSINTERCARD 1 <key> LIMIT",
        "XSINTERCARD 1 <key> LIMIT -1",
    ];
    calls.extend(more.map(String::from));
    assert_all_refused(&calls);
}
