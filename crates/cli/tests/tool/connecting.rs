//! Addresses and passwords.

use xhash_testkit::Version;

use crate::support::{Run, plain, process};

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
    run(&orphans).check_error("NOAUTH");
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
