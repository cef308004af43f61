//! A small request on a native hash under `native-names` cannot make the server hold a huge reply.

use std::fs;
use xhash_testkit::{Client, Command, Reply, Server, Version, args, each_version};

const MB: usize = 1 << 20;

/// A server that drops clients at 16 MB of output, with `native` a native hash of such fields.
fn start(version: &'static Version, fields: usize, value_length: usize) -> Server {
    let mut server = version
        .server()
        .without_module()
        .config("client-output-buffer-limit normal 16mb 0 0")
        .start();
    let mut client = server.client();
    client.load((0..fields).map(|n| {
        args![
            "HSET",
            "native",
            format!("f{n}"),
            vec![b'a' + (n % 26) as u8; value_length]
        ]
    }));
    client.ok("SAVE");
    server.restart_with(|builder| builder.module_args("native-names *"));
    server
}

/// The most memory that the process has had.
fn peak(server: &Server) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
}

fn mentions(start: &str, count: usize) -> String {
    format!("{start}{}", " f0".repeat(count))
}

#[track_caller]
fn assert_dropped_within(server: &Server, command: &str, room: usize) {
    let before = peak(server);
    assert!(
        server.client().try_run(command).is_err(),
        "{command} was answered"
    );
    let growth = peak(server).saturating_sub(before);
    assert!(growth < room, "{command} took {} MB", growth / MB);
    server.client().check("TYPE native", "hash");
}

#[test]
fn a_reply_that_repeats_a_field_meets_the_output_limit_as_it_grows() {
    each_version(|version| {
        let server = start(version, 1, 1024);
        assert_dropped_within(&server, "HRANDFIELD native -500000 WITHVALUES", 64 * MB);
        let server = start(version, 1, 4 * MB);
        for command in [
            mentions("HMGET native", 100),
            mentions("HGETEX native FIELDS 100", 100),
        ] {
            assert_dropped_within(&server, &command, 64 * MB);
        }
    });
}

#[test]
fn a_reply_that_lists_a_large_hash_meets_the_output_limit_as_it_grows() {
    each_version(|version| {
        let server = start(version, 1500, 64 * 1024);
        for command in ["HGETALL native", "HVALS native"] {
            assert_dropped_within(&server, command, 48 * MB);
        }
    });
}

#[test]
fn a_command_about_deadlines_copies_no_value() {
    each_version(|version| {
        let server = start(version, 1, 40 * MB);
        // Loading took more than the value, so the peak starts again from here.
        fs::write(format!("/proc/{}/clear_refs", server.pid()), "5").unwrap();
        let (mut client, before) = (server.client(), peak(&server));
        for (command, code) in [
            ("HTTL native", -1),
            ("HPERSIST native", -1),
            ("HEXPIRE native 9 XX", 0),
        ] {
            assert_eq!(
                client.ints(mentions(&format!("{command} FIELDS 20"), 20)),
                [code; 20]
            );
        }
        client.check("HSETEX native FNX EX 9 FIELDS 1 f0 new", "0");
        assert!(peak(&server) < before + 20 * MB);
    });
}

#[test]
fn large_replies_hold_what_the_server_itself_gives() {
    fn sorted(reply: &Reply, in_pairs: bool) -> Vec<Vec<Reply>> {
        let mut rows: Vec<_> = match in_pairs {
            true => reply
                .pairs()
                .into_iter()
                .map(|(name, value)| vec![name.clone(), value.clone()])
                .collect(),
            false => reply
                .items()
                .iter()
                .map(|item| vec![item.clone()])
                .collect(),
        };
        rows.sort();
        rows
    }
    each_version(|version| {
        let mut server = start(version, 3000, 500);
        let ask = |mut client: Client| {
            let all = client.ok("HGETALL native");
            let is_map = matches!(all, Reply::Map(_)) && version.has_module_api_7();
            let lists =
                ["HKEYS native", "HVALS native"].map(|command| sorted(&client.ok(command), false));
            let repeats = client.ok(Command::from(mentions("HMGET native f1 missing", 20)));
            (is_map, sorted(&all, true), lists, repeats)
        };
        let ours = [server.client(), server.client3()].map(ask);
        let drawn = server.client().ok("HRANDFIELD native -4000 WITHVALUES");
        assert_eq!(drawn.pairs().len(), 4000);
        assert!(
            sorted(&drawn, true)
                .iter()
                .all(|pair| ours[0].1.binary_search(pair).is_ok())
        );
        server.restart_with(|builder| builder.without_module());
        assert!(ours == [server.client(), server.client3()].map(ask));
    });
}
