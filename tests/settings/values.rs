//! Loading the module, and its settings: as load arguments, by XHCONFIG and by CONFIG.

use xhash_testkit::{Client, args, each_version, each_version_where, module_path};

const BAD_SETTINGS: &[(&str, &str)] = &[
    ("no-such-setting", "yes"),
    ("active-expire", "maybe"),
    ("active-expire-slice-us", "0"),
    ("active-expire-slice-us", "1ms"),
    ("active-expire-share", "101"),
    ("active-expire-share", "99999999999999999999"),
];

#[track_caller]
fn assert_setting(client: &mut Client, name: &str, value: &str) {
    client.check(["XHCONFIG", "GET", name], format!("[{name:?}, {value:?}]"));
}

#[test]
fn xhconfig_reads_by_pattern_and_sets_by_name() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        assert_setting(&mut client, "active-expire", "yes");
        client.check("xhconfig set ACTIVE-EXPIRE No", "OK");
        client.check("XHCONFIG SET active-expire-share 40", "OK");
        assert_setting(&mut client, "active-expire", "no");

        let matching = client.ok("XHCONFIG GET active-*");
        assert_eq!(matching.pairs().len(), 3);
        assert_eq!(matching.get("active-expire-share").unwrap().text(), "40");
        client.check("XHCONFIG GET nothing*", "[]");
        if version.has_module_api_7() {
            server
                .client3()
                .check("XHCONFIG GET active-expire", r#"{"active-expire": "no"}"#);
        }
    });
}

#[test]
fn xhconfig_refuses_bad_input_and_changes_nothing() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let before = client.ok("XHCONFIG GET *");
        for (name, value) in BAD_SETTINGS {
            let refusal = client.error(["XHCONFIG", "SET", name, value]);
            assert!(
                refusal.starts_with("ERR ") && refusal.contains(name),
                "{refusal}"
            );
        }
        for rest in [
            "",
            "GET",
            "SET active-expire",
            "SET active-expire no extra",
            "RESET x",
        ] {
            assert!(client.error(format!("XHCONFIG {rest}")).starts_with("ERR "));
        }
        client.error(args!["XHCONFIG", "SET", b"\xff\0%s\r\n+OK", "yes"]);
        client.error(args![
            "XHCONFIG",
            "SET",
            "active-expire",
            b"\xff\0%s\r\n+OK"
        ]);
        let in_script = "return redis.call('XHCONFIG', 'SET', 'active-expire', 'no')";
        assert!(
            client
                .error(["EVAL", in_script, "0"])
                .contains("not allowed from script")
        );
        assert_eq!(client.ok("XHCONFIG GET *"), before);
    });
}

#[test]
fn load_arguments_hold_and_xhconfig_is_not_saved() {
    each_version(|version| {
        let arguments = "active-expire no active-expire-slice-us 250";
        let mut server = version.server().module_args(arguments).start();
        assert_setting(&mut server.client(), "active-expire-slice-us", "250");
        server
            .client()
            .load(["XHCONFIG SET active-expire yes", "SAVE"]);
        server.restart();
        assert_setting(&mut server.client(), "active-expire", "no");
    });
}

#[test]
fn a_bad_load_argument_fails_the_load_and_is_named_in_the_log() {
    each_version(|version| {
        let without_value = ("active-expire", "");
        let format_string = ("%s%s%n", "yes");
        for (name, value) in BAD_SETTINGS.iter().chain(&[without_value, format_string]) {
            let log = version
                .server()
                .module_args(format!("{name} {value}"))
                .start_fails();
            let names_it = |line: &str| line.contains("xhash: ") && line.contains(name);
            assert!(log.lines().any(names_it), "{name} {value}:\n{log}");
        }
    });
}

#[test]
fn config_and_xhconfig_show_the_same_settings() {
    each_version_where(
        |version| version.has_module_api_7(),
        |version| {
            let builder = version.server().module_args("active-expire no");
            let mut server = builder.config("xhash.active-expire-share 30").start();
            let mut client = server.client();
            assert_setting(&mut client, "active-expire-share", "30");
            client.ok("XHCONFIG SET active-expire-slice-us 250");
            for (name, value) in client.ok("XHCONFIG GET *").pairs() {
                let name = format!("xhash.{}", name.text());
                assert_eq!(client.ok(["CONFIG", "GET", &name]).get(&name), Some(value));
            }
            for (name, value) in BAD_SETTINGS {
                client.error(["CONFIG", "SET", &format!("xhash.{name}"), value]);
            }

            assert_setting(&mut client, "active-expire", "no");
            client.fill_expired("h", "d", 1);
            client.ok("CONFIG SET xhash.active-expire yes");
            client.wait_for("DBSIZE", "0");

            // What CONFIG REWRITE writes has to load again.
            client.ok("CONFIG REWRITE");
            let rewritten = std::fs::read(server.dir().join("redis.conf")).unwrap();
            server.restart_with(|same| same.file("redis.conf", rewritten));
            assert_setting(&mut server.client(), "active-expire-slice-us", "250");
        },
    );
}

#[test]
fn module_load_works_after_a_failed_attempt_and_cannot_be_undone() {
    each_version(|version| {
        let server = version.server().without_module().start();
        let mut client = server.client();
        let path = module_path().display().to_string();
        client.error(["MODULE", "LOAD", &path, "active-expire", "maybe"]);
        assert!(client.error("XHLEN h").contains("unknown command"));

        client.check(["MODULE", "LOAD", &path, "active-expire-share", "40"], "OK");
        assert_setting(&mut client, "active-expire-share", "40");
        client.error(["MODULE", "LOAD", &path, "active-expire", "no"]);
        assert!(client.error("MODULE UNLOAD xhash").contains("data types"));

        assert_setting(&mut client, "active-expire", "yes");
        client.fill("h", "f", 3, "PX 5");
        client.wait_for("DBSIZE", "0");
    });
}

#[test]
fn nothing_is_logged_where_nothing_is_renamed() {
    each_version(|version| assert!(!version.start().log().contains("xhash: ")));
}
