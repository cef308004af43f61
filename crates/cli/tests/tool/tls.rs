//! Connecting with TLS.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use xhash_testkit::{Builder, Port, Version, each_version, wait_until};

use crate::support::{Run, Site, load_codes, process};

/// Gives a server the files ca.pem, cert.pem, key.pem, and stranger.pem from another authority.
fn with_certificates(builder: Builder) -> Builder {
    let authority = |name: &str| {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let (ca, key) = (authority("test CA"), KeyPair::generate().unwrap());
    let params = CertificateParams::new(["127.0.0.1".to_owned(), "db.test".to_owned()]).unwrap();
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
        let site = Site::standalone(builder.config(format!("tls-port {port}")));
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
            format!("-p {port} --tls --cacert ca.pem -h localhost --sni db.test {me}"),
        ] {
            orphans(&options).check(0, "orphans 2");
        }
        for (options, cause) in [
            (format!("--tls --cacert stranger.pem {me}"), "UnknownIssuer"),
            (
                format!("--tls --cacert ca.pem -h localhost {me}"),
                "not valid for name",
            ),
            (format!("--tls --cacert stranger.pem {me}"), "with --cacert"),
            (
                format!("--tls --cacert ca.pem --sni other.test {me}"),
                "names with --sni",
            ),
            (
                "--tls --cacert ca.pem".into(),
                "given with --cert and --key",
            ),
            (
                "--tls --cacert key.pem".into(),
                "key.pem has no PEM certificate",
            ),
            (
                "--tls --cert cert.pem --key cert.pem".into(),
                "cert.pem has no unencrypted PEM key",
            ),
            (String::new(), "if the port uses TLS, give --tls"),
            ("--tls --cacert absent.pem".into(), "cannot read absent.pem"),
        ] {
            orphans(&format!("-p {port} {options}")).check_error(cause);
        }
        orphans(&format!("-p {port} --cacert ca.pem {me}")).check_usage("need --tls");
        orphans(&format!("-p {port} --tls --sni db.test:1")).check_usage("host name");
        orphans(&format!("-p {} --tls -t 1", site.first().port())).check_error("leave out --tls");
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
