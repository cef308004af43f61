//! Addresses, passwords, ACL users and TLS.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use xhash_testkit::{Builder, Port, Version, each_version, wait_until};

use crate::support::{Run, Site, each_site, import, load_codes, plain, process};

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

#[test]
fn the_documented_acl_rules_are_enough() {
    let page = include_str!("../../../../docs/migrating.md");
    let (_, rest) = page.split_once("ACL SETUSER mover").unwrap();
    let rules = rest
        .split("```")
        .next()
        .unwrap()
        .replace(['\\', '\n', '\''], " ");
    let in_cluster = "+cluster|slots +cluster|nodes +asking";
    assert!(page.contains(in_cluster));
    each_site(|site| {
        let expected = load_codes(site, 3);
        let more = if site.nodes().len() > 1 {
            in_cluster
        } else {
            ""
        };
        site.on_every_node(&format!("ACL SETUSER mover {rules} {more}"));
        let login = "--user mover -a secret";
        let mover = |line: &str| site.xhash(&format!("{login} {line}"));

        mover("orphans user:*:*").check(0, "orphans 3");
        mover("migrate user:*:* --delete-source").check(0, "copied 3, deleted 3");
        mover("migrate --forget").check(0, &format!("ledger_keys_deleted {}", site.nodes().len()));
        mover("inspect --pattern user:*").check(0, "fields 3, keys 3");
        let exported = plain(site.first(), &format!("{login} export user:*")).stdout;
        site.on_every_node("FLUSHALL");
        import(site.first(), login, exported).check(0, "imported 3");
        site.snapshot().assert_same(&expected);

        site.ok("XHSET private a 1");
        mover("export --dry-run").check_error("at key private");
        let converted = mover("convert user:* --to hash --expiring persist");
        assert_eq!(converted.status, Some(0), "{converted:?}");
    });
}

/// Gives a server the files ca.pem, cert.pem, key.pem, and stranger.pem from another authority.
fn with_certificates(builder: Builder) -> Builder {
    let authority = |name: &str| {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let (ca, key) = (authority("test CA"), KeyPair::generate().unwrap());
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    builder
        .file("ca.pem", ca.pem())
        .file("cert.pem", params.signed_by(&key, &ca).unwrap().pem())
        .file("key.pem", key.serialize_pem())
        .file("stranger.pem", authority("another CA").pem())
        .config("tls-ca-cert-file ca.pem\ntls-cert-file cert.pem\ntls-key-file key.pem")
}

#[test]
fn tls_checks_both_sides() {
    each_version(|version| {
        let reserved = Port::reserve();
        let port = reserved.number();
        let builder = with_certificates(version.server().without_module());
        let site = Site::lone(builder.config(format!("tls-port {port}")));
        load_codes(&site, 2);
        let dir = site.first().dir();
        let orphans = |options: &str| {
            let mut process = process(&format!("orphans user:*:* --json {options}"));
            Run::of(process.current_dir(dir).spawn().unwrap())
        };

        let me = "--cert cert.pem --key key.pem";
        for options in [
            format!("-p {port} --tls --cacert ca.pem {me}"),
            format!("-u rediss://127.0.0.1:{port} --cacert ca.pem {me}"),
            format!("-p {port} --tls --cacert stranger.pem --insecure {me}"),
        ] {
            orphans(&options).check(0, "orphans 2");
        }
        for (options, cause) in [
            (format!("--tls --cacert stranger.pem {me}"), "UnknownIssuer"),
            (
                format!("--tls --cacert ca.pem -h localhost {me}"),
                "not valid for name",
            ),
            ("--tls --cacert ca.pem".into(), "127.0.0.1"),
            ("--tls --cacert absent.pem".into(), "cannot read absent.pem"),
        ] {
            orphans(&format!("-p {port} {options}")).check_error(cause);
        }
        orphans(&format!("-p {port} --cacert ca.pem {me}")).check_usage("need --tls");
    });
}

#[test]
fn every_node_of_a_cluster_is_reached_over_tls() {
    let Some(version) = Version::named("redis-7.2") else {
        return;
    };
    let ports = [(); 3].map(|()| Port::reserve());
    let site = Site::Cluster(with_certificates(version.server()).start_cluster(3, 0));
    let expected = load_codes(&site, 30);
    for (node, port) in site.nodes().iter().zip(&ports) {
        (node.client()).ok(format!("CONFIG SET tls-port {}", port.number()));
    }
    wait_until("the first node knows the TLS ports", || {
        let shards = site.ok("CLUSTER SHARDS").to_string();
        let known = |port: &Port| shards.contains(&format!(r#""tls-port", {}"#, port.number()));
        ports.iter().all(known)
    });

    let tls = "--tls --cacert ca.pem --cert cert.pem --key key.pem";
    let mut migrate = process(&format!(
        "-p {} {tls} migrate user:*:* --json",
        ports[0].number()
    ));
    Run::of(migrate.current_dir(site.first().dir()).spawn().unwrap()).check(0, "copied 30");
    site.snapshot().assert_same(&expected);
}

#[test]
fn bad_usage_has_its_own_status() {
    let server = Version::any().start();
    for (line, cause) in [
        ("migrate user:*", "same parent"),
        ("migrate user:?:*", "only wildcard"),
        ("orphans user", "no separator"),
        ("convert * --to xhash --expiring delete", "--to hash"),
    ] {
        plain(&server, line).check_usage(cause);
    }
    run("-u nonsense inspect").check_usage("bad server address");
}
