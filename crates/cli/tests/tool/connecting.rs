//! Addresses, passwords and permissions.

use xhash_testkit::{Version, each_version};

use crate::support::{Run, import, plain, process, xhash};

fn run(line: &str) -> Run {
    Run::of(process(&format!("{line} --json")).spawn().unwrap())
}

#[test]
fn every_form_of_address_and_password_works() {
    let builder = Version::any().server().without_module();
    let server = builder.config("unixsocket redis.sock").start();
    server.client().load([
        "SELECT 3",
        "SET user:1:otp x",
        "ACL SETUSER ann on >p@ss ~* +@all",
        "CONFIG SET requirepass secret",
    ]);
    let (port, socket) = (server.port(), server.dir().join("redis.sock"));
    for address in [
        format!("-h localhost -p {port} -n 3 -a secret -c"),
        format!("-s {socket:?} -n 3 --user ann --pass p@ss"),
        format!("-u redis://ann:p%40ss@127.0.0.1:{port}/3"),
        format!("-u redis://secret@127.0.0.1:{port}/3"),
        format!("-u redis://:secret@127.0.0.1:{port} -n 3"),
    ] {
        run(&format!("{address} orphans user:*:*")).check(0, "orphans 1");
        run(&format!("orphans user:*:* {address}")).check(0, "orphans 1");
    }

    let orphans = format!("-p {port} -n 3 orphans user:*:* --json");
    let mut with_variable = process(&orphans);
    with_variable
        .env("REDISCLI_AUTH", "p@ss")
        .args(["--user", "ann"]);
    Run::of(with_variable.spawn().unwrap()).check(0, "orphans 1");

    let orphans = format!("-p {port} orphans user:*:*");
    run(&orphans).check_error("NOAUTH it needs a password: give it with -a or REDISCLI_AUTH");
    run(&format!("{orphans} --user ann")).check_usage("needs a password");
    let wrong = run(&format!("{orphans} -a mistaken"));
    wrong.check(1, "").check_error("WRONGPASS");
    assert!(!format!("{wrong:?}").contains("mistaken"));
}

#[test]
fn a_server_that_is_away_or_silent_is_an_error() {
    let mut server = Version::any().server().without_module().start();
    server.suspend();
    plain(&server, "-t 1 orphans a:*:*").check_error(&server.address());
    server.kill();
    plain(&server, "orphans a:*:*").check_error("cannot connect");
}

#[test]
fn a_needless_password_or_a_missing_database_is_named() {
    each_version(|version| {
        let server = version.server().without_module().start();
        plain(&server, "orphans a:*:* -a secret").check_error("it has no password");
        plain(&server, "orphans a:*:* -n 99").check_error("cannot select database 99");
        let server = version.server().without_commands(&["AUTH"]).start();
        let run = plain(&server, "orphans a:*:* -a secret");
        run.check_error("unknown command");
        assert!(!run.stderr.contains("secret"), "{run:?}");
    });
}

#[test]
fn writing_to_a_replica_points_to_the_primary() {
    each_version(|version| {
        let primary = version.start();
        primary.client().load(["SET user:1:a x", "HSET h f v"]);
        let replica = primary.start_replica();
        for run in [
            xhash(&replica, "migrate user:*:* --force"),
            xhash(&replica, "orphans user:*:* --delete --force"),
            xhash(&replica, "convert h --to xhash --force"),
            import(
                &replica,
                "--force",
                r#"{"key":"k","field":"f","value":"v"}"#,
            ),
        ] {
            run.check_error("READONLY the server is a replica: connect to its primary");
            assert!(!run.stderr.contains("script"), "{run:?}");
        }
    });
}

#[test]
fn reading_needs_neither_dbsize_nor_the_right_to_write() {
    each_version(|version| {
        let server = version.server().without_commands(&["DBSIZE"]).start();
        server.client().ok("XHSETEX h EX 100 FIELDS 1 f v");
        // Before 7.0 a key pattern cannot be limited to reads.
        let keys = if version.at_least(7, 0) { "%R~*" } else { "~*" };
        (server.client()).ok(format!(
            "ACL SETUSER reader on >secret {keys} +@all -@write"
        ));
        let reader = |line: &str| xhash(&server, &format!("--user reader -a secret {line}"));
        reader("inspect").check(0, "fields 1, keys 1");
        reader("inspect h").check(0, "");
        reader("export --dry-run").check(0, "fields 1, keys 1");
    });
}
