//! Drop-in mode on a server where `rename-command` has renamed or disabled commands.

use crate::acl::user;
use crate::{drop_in, plant_xhash};
use xhash_commands::Family;
use xhash_testkit::{Client, Version, calls, each_version, each_version_where};

fn knows(client: &mut Client, name: &str) -> bool {
    !client.ok(["COMMAND", "INFO", name]).items()[0].is_nil()
}

/// Those of the commands that may be rewritten that the server has, and those that it has not.
fn own_and_new(version: &'static Version) -> (Vec<&'static str>, Vec<&'static str>) {
    let server = version.server().without_module().start();
    let mut client = server.client();
    let names = Family::ALL.into_iter().flat_map(calls::native_names_of);
    (names.chain(["type", "scan", "sort", "sort_ro"])).partition(|name| knows(&mut client, name))
}

#[test]
fn every_renamed_command_stays_unknown_and_only_new_ones_get_a_placeholder() {
    each_version(|version| {
        let (own, mut new) = own_and_new(version);
        new.retain(|&name| name != "sort_ro");
        let renames: Vec<_> = (own.iter())
            .map(|name| format!("rename-command {name} secret-{name}"))
            .collect();
        let mut all = calls::under_native_names(&calls::all());
        all.extend([
            "SADD <key> n",
            "SUNION other <key>",
            "TYPE <key>",
            "SCAN 0 TYPE hash",
            "SORT <key> BY user:*->n",
            "SORT_RO <key> BY user:*->n",
        ]);
        all.retain(|call| own.contains(&&*calls::name_of(call)));
        for builder in [
            drop_in(version).config(renames.join("\n")),
            drop_in(version).without_commands(&own),
            drop_in(version)
                .without_commands(&own)
                .without_commands(&["ACL"]),
        ] {
            let server = builder.start();
            let mut client = server.client();
            plant_xhash(&mut client, "user:xhash");
            assert!(own.iter().all(|name| !knows(&mut client, name)));
            assert!(new.iter().all(|name| knows(&mut client, name)));
            for call in &all {
                for key in ["user:xhash", "user:missing"] {
                    let error = client.error(call.replace("<key>", key));
                    assert!(error.starts_with("ERR unknown command"), "{call}: {error}");
                }
            }
            assert_eq!(
                server.log().contains("HRANDFIELD is renamed"),
                own.contains(&"hrandfield")
            );
        }
    });
}

#[test]
fn a_cluster_node_with_native_names_starts_with_every_command_renamed() {
    each_version(|version| {
        let (own, _) = own_and_new(version);
        let builder = version.server().module_args("native-names *");
        let builder = builder.without_commands(&own).config("cluster-enabled yes");
        let server = builder.start_alone();
        let mut client = server.client();
        assert!(own.iter().all(|name| !knows(&mut client, name)));
        assert_eq!(knows(&mut client, "hsetex"), !own.contains(&"hsetex"));
    });
}

#[test]
fn a_running_server_with_a_disabled_command_survives_the_load() {
    each_version_where(Version::has_module_api_7, |version| {
        let builder = version.server().without_module();
        let builder = builder.config("enable-module-command yes");
        let server = builder.without_commands(&["HRANDFIELD"]).start();
        let (mut client, path) = (server.client(), xhash_testkit::module_path());
        client.ok(["MODULE", "LOAD", &path.to_string_lossy(), "drop-in", "*"]);
        let error = client.error("HRANDFIELD user:1");
        assert!(error.starts_with("ERR unknown command"), "{error}");
    });
}

#[test]
fn xhtype_does_without_type() {
    each_version(|version| {
        let server = drop_in(version).without_commands(&["TYPE"]).start();
        let mut client = server.client();
        client.load([
            "SET string v",
            "RPUSH list v",
            "HSET hash f v",
            "SADD set v",
            "ZADD zset 1 v",
            "XADD stream * f v",
            "XHSET xhash-ttl f v",
        ]);
        for name in "none string list hash set zset stream xhash-ttl".split(' ') {
            client.check(["XHTYPE", name], name);
        }
    });
}

fn needs_stand_ins(version: &Version) -> bool {
    version.has_module_api_7() && !version.has_field_expiry()
}

#[test]
fn a_relative_stands_in_for_a_renamed_stand_in() {
    each_version_where(needs_stand_ins, |version| {
        let renamed = ["HSET", "HGET", "HDEL"];
        let server = drop_in(version).without_commands(&renamed).start();
        plant_xhash(&mut server.client(), "user:1");
        for (call, relative) in [
            ("HTTL user:1 FIELDS 1 n", "hmget"),
            ("HEXPIRE user:1 9000 FIELDS 1 n", "hmset"),
            ("HSETEX user:1 FIELDS 1 f v", "hmset"),
            ("HGETEX user:1 FIELDS 1 n", "hmget"),
            ("HGETDEL user:1 FIELDS 1 f", "hmset"),
        ] {
            user(&server, "~* +@all").ok(call);
            let error = user(&server, &format!("~* +@all -{relative}")).error(call);
            assert!(error.starts_with("NOPERM"), "{call}: {error}");
        }
    });
}

#[test]
fn with_no_stand_in_left_the_error_and_the_log_say_so() {
    each_version_where(needs_stand_ins, |version| {
        let renamed = ["HGET", "HMGET", "HGETALL"];
        let server = drop_in(version).without_commands(&renamed).start();
        let cause = "the right to run 'httl' cannot be checked, as these are all renamed or \
                     disabled: hget, hmget, hgetall";
        let error = server.client().error("HTTL user:1 FIELDS 1 n");
        assert_eq!(error, format!("ERR {cause}"));
        assert!(server.log().contains(cause));
    });
}
