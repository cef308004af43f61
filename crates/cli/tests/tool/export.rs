//! `export`, and whole journeys through `import`.

use std::os::unix::fs::PermissionsExt;

use xhash_testkit::{Version, args, each_version_where};

use crate::support::{FAR, Site, each_site, import, plain};

fn fill(site: &Site) {
    site.load((0..50).map(|n| format!("XHSETEX user:{n} PXAT {} FIELDS 1 otp {n}", FAR + n)));
    site.load((0..1500).map(|n| format!("XHSETEX large PXAT {} FIELDS 1 f{n} {n}", FAR + n)));
    let every_byte: Vec<u8> = (0..=255).collect();
    site.ok(args!["XHSET", every_byte, every_byte, every_byte, "", ""]);
    site.ok(args!["XHSET", "", "é\u{2028}\"\\\0", vec![b'x'; 100_000]]);
    site.ok(format!("PEXPIREAT large {}", FAR + 700));
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn an_export_restores_every_byte_and_deadline() {
    each_site(|site| {
        fill(site);
        site.load(["SET text x", "HSET native a 1"]);
        let expected = site.snapshot();
        let exported = plain(site.first(), "export");
        let summary = "keys 53, fields 1553, native hashes left out 1\n";
        assert_eq!((exported.status, &exported.stderr[..]), (Some(0), summary));
        let key_deadline = format!(r#""key_deadline_ms":{}}}"#, FAR + 700);
        assert_eq!(exported.stdout.matches(&key_deadline).count(), 1500);

        site.on_every_node("FLUSHALL");
        import(site.first(), "--dry-run", &exported.stdout).check(0, "imported 1553");
        assert_eq!(site.count_keys("*"), 0);
        import(site.first(), "", &exported.stdout).check(0, "imported 1553");
        site.snapshot().assert_same(&expected);
        let again = plain(site.first(), "export").stdout;
        assert!(sorted_lines(&again) == sorted_lines(&exported.stdout));
    });
}

#[test]
fn data_moves_to_native_field_expiry_and_back() {
    let site = Site::lone(Version::all()[0].server());
    fill(&site);
    let exported = plain(site.first(), "export").stdout;
    each_version_where(
        |version| version.has_field_expiry(),
        |version| {
            let hosted = Site::lone(version.server().without_module());
            import(hosted.first(), "", &exported).check(0, "imported 1553");
            hosted.check(
                "HPEXPIRETIME user:7 FIELDS 1 otp",
                &format!("[{}]", FAR + 7),
            );
            hosted.check("PEXPIRETIME large", &(FAR + 700).to_string());

            hosted.xhash("export").check_error("--include-native");
            let back = plain(hosted.first(), "export --include-native").stdout;
            assert!(sorted_lines(&back) == sorted_lines(&exported));
        },
    );
}

#[test]
fn version_1_is_still_what_is_written() {
    let site = Site::lone(Version::any().server().module_args("active-expire no"));
    let fixture = include_str!("../fixtures/export-v1.jsonl");
    import(site.first(), "", fixture).check(0, "expired 1, imported 4");
    site.first().client().fill_dead("user:1", "dead", 2);

    let path = site.first().dir().join("out.jsonl");
    let export = format!("export -o {path:?}");
    (site.xhash(&format!("{export} --dry-run"))).check(0, "fields 4, keys 3");
    assert!(!path.exists());
    site.xhash(&export).check(0, "fields 4, keys 3");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let mut expected = sorted_lines(fixture);
    expected.retain(|line| !line.contains("user:2"));
    assert_eq!(
        sorted_lines(&std::fs::read_to_string(&path).unwrap()),
        expected
    );

    (site.xhash(&format!("{export} cart:*"))).check(0, "fields 1, keys 1");
    site.xhash("export -o /dev/full")
        .check_error("cannot write");
}

#[test]
fn a_replica_can_be_exported() {
    xhash_testkit::each_version(|version| {
        let primary = version.start();
        primary.client().fill("h", "f", 3, "EX 1000");
        primary.client().ok("EXPIRE h 2000");
        let replica = primary.start_replica();
        replica.catch_up_with(&primary);
        let [a, b] = [&primary, &replica].map(|server| plain(server, "export").stdout);
        assert_eq!(a.lines().count(), 5);
        assert_eq!(sorted_lines(&a), sorted_lines(&b));
    });
}
