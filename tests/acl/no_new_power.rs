//! Loading the module gives no user a new power. The calls are checked against the server's own list of
//! commands, so a new one cannot be left out.

use std::collections::BTreeSet;

use xhash_testkit::calls::{self, both, name_of};
use xhash_testkit::{Client, Reply, Server, Version, each_version, each_version_where};

const OTHER_READS: &[&str] = &[
    "XHTYPE <key>",
    "XHTTLFOLLOWS <key>",
    "XHSTREAMS gone 0",
    "XHASH.TYPE <key>",
    "XHASH.SCAN 0 TYPE hash",
    "XHASH.CLUSTERSCAN 0 TYPE hash",
    "XHASH.SORT_RO <key>",
];
const OTHER_WRITES: &[&str] = &[
    "XHCONVERT <key> FROMHASH",
    "XHCONVERT <key> FROMSET",
    "XHCONVERT <key> TOHASH",
    "XHCONVERT <key> TOSET",
    "XHASH.EXPIRE <key> 9000 NX",
    "XHASH.PEXPIRE <key> 9000000 NX",
    "XHASH.EXPIREAT <key> 9000000000 NX",
    "XHASH.PEXPIREAT <key> 9000000000000 NX",
    "XHASH.SORT <key>",
    "XHASH.SORT_STORE <key> string",
];
const ADMINISTRATION: &[&str] = &[
    "XHCONFIG SET active-expire no",
    "XHCONFIG GET *",
    "XHCONFIG LOCKOUTS",
];
const KEYS: [&str; 5] = ["hash", "xhash", "set", "xset", "missing"];

fn commands_of(server: &Server) -> BTreeSet<String> {
    let all = server.client().ok("COMMAND");
    let names = all.items().iter().map(|it| it.items()[0].text());
    names.map(|name| name.to_lowercase()).collect()
}

/// The calls under each name that the server knows, and the `others` that it knows.
fn under_every_name(server: &Server, rows: &[&'static str], others: &[&str]) -> Vec<String> {
    let known = commands_of(server);
    let names = |call: &&str| {
        let twin = format!("XHASH.{}", &call[1..]);
        let native = known.contains(&name_of(&twin)).then(|| call[1..].into());
        [call.to_string(), twin].into_iter().chain(native)
    };
    let all = (rows.iter().flat_map(names)).chain(others.iter().map(|call| call.to_string()));
    // Such a name works only where the server has the command behind it.
    let is_idle = |name: &str| name == "xhash.sort_ro" && !known.contains("sort_ro");
    let works = |call: &String| known.contains(&name_of(call)) && !is_idle(&name_of(call));
    all.filter(works).collect()
}

fn start(version: &'static Version) -> Server {
    let builder = version.server();
    let server = builder
        .module_args("drop-in * expiry-stream *=gone")
        .start();
    server.client().load([
        "HSET hash n 10",
        "XHSETEX xhash EX 9000 FIELDS 1 n 10",
        "SADD set n",
        "XSADDEX xset EX 9000 MEMBERS 1 n",
        "SET string 1",
    ]);
    server
}

fn user(server: &Server, rules: &str) -> Client {
    let mut client = server.client();
    let create = format!("ACL SETUSER someone reset on nopass {rules}");
    client.load([&*create, "AUTH someone any"]);
    client
}

fn is_refusal(reply: &Reply) -> bool {
    let text = reply.to_string();
    [
        "NOPERM",
        "no permissions",
        "can't run this command",
        "not allowed from script",
    ]
    .iter()
    .any(|part| text.contains(part))
}

/// Each call is refused for each kind of key: directly, in a transaction and in a script.
#[track_caller]
fn assert_refused(client: &mut Client, calls: &[String]) {
    for (call, key) in calls.iter().flat_map(|call| KEYS.map(|key| (call, key))) {
        let call = call.replace("<key>", key);
        let script = format!("EVAL 'return redis.call(unpack(ARGV))' 0 {call}");
        let replies = client.pipeline([&*call, &script, "MULTI", &call, "EXEC"]);
        let [direct, scripted, _, queued, executed] = &replies[..] else {
            unreachable!()
        };
        let in_transaction = if queued.is_error() { queued } else { executed };
        let is_refused = [direct, scripted, in_transaction].map(is_refusal);
        assert_eq!(is_refused, [true; 3], "{call}: {replies:?}");
    }
}

#[test]
fn every_command_of_the_module_is_among_the_calls() {
    each_version(|version| {
        let (server, bare) = (start(version), version.server().without_module().start());
        let others = [OTHER_READS, OTHER_WRITES, ADMINISTRATION].concat();
        let calls = under_every_name(&server, &both::all(), &others);
        let mut added = &commands_of(&server) - &commands_of(&bare);
        added.retain(|name| !calls.iter().any(|call| name_of(call) == *name));
        added.retain(|name| name != "xhash.sort_ro" || version.at_least(7, 0));
        assert_eq!(added, BTreeSet::new());
    });
}

#[test]
fn a_user_who_is_denied_a_kind_of_native_command_is_denied_ours() {
    each_version(|version| {
        let server = start(version);
        let digest = server.client().ok("DEBUG DIGEST");
        let of = |family| {
            both::all()
                .into_iter()
                .filter(move |it| calls::family_of(it) == family)
        };
        let [hash, set] = xhash_testkit::Family::ALL.map(|family| Vec::from_iter(of(family)));
        for (denied, rows, others) in [
            ("write", both::writes(), OTHER_WRITES),
            ("read", both::reads(), OTHER_READS),
            ("admin", vec![], ADMINISTRATION),
            ("dangerous", vec![], ADMINISTRATION),
            ("hash", hash, &["XHCONVERT <key> FROMHASH"]),
            ("set", set, &["XHCONVERT <key> FROMSET"]),
        ] {
            // A rule for some keys makes the server look for the keys of each call.
            let mut client = user(&server, &format!("~?* +@all -@{denied}"));
            assert_refused(&mut client, &under_every_name(&server, &rows, others));
            assert_eq!(server.client().ok("DEBUG DIGEST"), digest, "-@{denied}");
        }
    });
}

#[test]
fn a_native_command_that_is_denied_by_name_is_denied_under_its_x_name() {
    each_version(|version| {
        let server = start(version);
        let mut client = user(&server, "~* +@all -hget -hgetall -hset -hdel -config");
        let calls = [
            "XHGETALL <key>",
            "XHSET <key> n 1",
            "XHDEL <key> n",
            "XHINCREX <key> n",
            "XHOBJGET <key>",
            ADMINISTRATION[0],
        ];
        assert_refused(&mut client, &calls.map(String::from));
        if !version.has_field_expiry() {
            let mut client = user(&server, "~* +@all -@read");
            let calls = ["XHGETEX <key> FIELDS 1 n", "XHGETDEL <key> FIELDS 1 n"];
            assert_refused(&mut client, &calls.map(String::from));
        }
        let mut client = user(&server, "~* +xhconfig|get +xhget|xhash");
        client.load(["XHCONFIG GET *", "XHGET xhash n"]);
    });
}

#[test]
fn a_right_that_a_renamed_acl_takes_away_is_gone() {
    each_version(|version| {
        let builder = version.server().module_args("drop-in *");
        let server = builder.config("rename-command ACL rules").start();
        let mut client = server.client();
        client.load(["XHSET xhash n 1", "HSET xhash n 2", "HSET xhash n 3"]);
        client.ok("rules SETUSER default -hset");
        assert!(is_refusal(&client.run("HSET xhash n 4")));
    });
}

#[test]
fn a_user_keeps_what_its_rules_allow() {
    each_version(|version| {
        let server = start(version);
        let is_allowed = |client: &mut Client, call: &str| {
            let call = call.replace("<key>", "xhash");
            let script = format!("EVAL 'return redis.call(unpack(ARGV))' 0 {call}");
            let [direct, scripted] = [&call, &script].map(|call| client.run(call));
            let is_for_scripts = !scripted.to_string().contains("not allowed from script");
            !(is_refusal(&direct) || (is_for_scripts && is_refusal(&scripted)))
        };
        for (rules, rows, others) in [
            ("+@all -@write", both::reads(), OTHER_READS),
            ("+@all -@admin", both::all(), OTHER_WRITES),
            ("+@all -@hash -@set", vec![], ADMINISTRATION),
        ] {
            let mut client = user(&server, &format!("~?* {rules}"));
            for call in under_every_name(&server, &rows, others) {
                assert!(is_allowed(&mut client, &call), "{rules}: {call}");
            }
        }
        let by_name = [&both::all()[..], &OTHER_READS[..3], &OTHER_WRITES[..4]].concat();
        for call in by_name.iter().chain(&ADMINISTRATION[..2]) {
            let rules = format!("~* +eval +xhget +{}", name_of(call));
            assert!(is_allowed(&mut user(&server, &rules), call), "{call}");
        }
    });
}

#[test]
fn a_grant_by_name_holds_only_for_the_keys_of_its_selector() {
    each_version_where(Version::has_module_api_7, |version| {
        let server = start(version);
        let mut client = user(&server, "~* +@all -@write '(~tmp:* +xhset)'");
        client.ok("XHSET tmp:1 f v");
        assert!(is_refusal(&client.run("XHSET xhash f v")));
        let mut client = user(&server, "~tmp:* +xhset '(~* +@all -@write)'");
        client.ok("XHSET tmp:1 f v");
        assert!(is_refusal(&client.run("XHSET xhash f v")));
        if version.is_valkey() {
            let mut client = user(&server, "~* +@all -hset '(~* resetdbs +xhset)'");
            assert!(is_refusal(&client.run("XHSET xhash f v")));
        }
    });
}

#[test]
fn a_grant_of_an_x_name_is_none_of_the_native_name_and_ends_with_its_rule() {
    each_version_where(Version::has_module_api_7, |version| {
        let builder = version.server().module_args("drop-in *");
        let rules = "user app on nopass ~* +xhset +xhincrex +xhash.hset";
        // Rights are remembered from the start only for the users of the configuration.
        let server = builder.config(rules).start();
        let mut client = server.client();
        client.ok("AUTH app any");
        let calls = ["XHSET h n 1", "XHINCREX h n"];
        client.load(calls.repeat(2));
        assert!(is_refusal(&client.run("HSET h n 2")));
        server.client().ok("ACL SETUSER app +@all -hset");
        assert!(client.pipeline(calls).iter().all(is_refusal));
    });
}

#[test]
fn rights_hold_for_users_who_were_there_first_and_with_commands_renamed() {
    each_version(|version| {
        let builder = version.server().without_module();
        let builder = builder.config("user reader on nopass ~* +@all -@write -@admin");
        let server = builder
            .without_commands(&["ACL", "CONFIG", "HSET", "HELLO"])
            .start();
        let (mut admin, mut client) = (server.client(), server.client());
        client.ok("AUTH reader any");
        admin.ok([
            "MODULE",
            "LOAD",
            xhash_testkit::module_path().to_str().unwrap(),
        ]);
        admin.load(["XHSET xhash n 10", "XHCONFIG SET active-expire yes"]);
        client.check("XHGET xhash n", r#""10""#);
        let calls = ["XHSET <key> n 1", "XHDEL <key> n", ADMINISTRATION[0]];
        assert_refused(&mut client, &calls.map(String::from));
    });
}
