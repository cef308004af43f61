//! `xhash convert`.

use xhash_testkit::{Version, args, each_version, each_version_where, wait_until};

use crate::support::{FAR, Run, Site, each_site, each_site_with, load_sets, spawn, xhash};

#[test]
fn matching_hashes_go_there_and_back() {
    each_site(|site| {
        let has_field_expiry = site.first().version().has_field_expiry();
        site.load((0..50).map(|n| format!("HSET user:{n} a {n} b x")));
        site.ok(args!["HSET", b"user:\xff", b"\0", b"\xfe"]);
        site.load(["HSET cart:1 a 1", "SET user:text x", "EXPIRE user:1 10000"]);
        if has_field_expiry {
            site.ok(format!("HPEXPIREAT user:2 {FAR} FIELDS 1 a"));
        }
        let deadlines = format!("[{}, -1]", if has_field_expiry { FAR } else { -1 });

        let before = site.changes();
        (site.xhash("convert user:* --to xhash --dry-run")).check(0, "converted 51");
        assert_eq!(site.changes(), before);
        (site.xhash("convert user:* --to xhash")).check(0, "converted 51");
        site.xhash("convert user:* --to xhash").check(0, "");
        assert_eq!(site.snapshot().len(), 101);
        site.check("TYPE cart:1", "hash");
        site.check("XHPEXPIRETIME user:2 FIELDS 2 a b", &deadlines);

        site.xhash("convert * --to hash").check(0, "converted 51");
        assert!(site.snapshot().is_empty());
        site.check(args!["HGET", b"user:\xff", b"\0"], r#""\xfe""#);
        assert!(site.ok("TTL user:1").int() > 0);
        if has_field_expiry {
            site.check("HPEXPIRETIME user:2 FIELDS 2 a b", &deadlines);
        }
    });
}

#[test]
fn after_converting_back_the_rdb_loads_without_the_module() {
    each_version(|version| {
        let mut server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        client.ok("SET user:1:name ann");
        xhash(&server, "migrate user:*:*").check(0, "copied 1");
        // The ledger is the only native hash, and must stay one.
        xhash(&server, "convert * --to xhash").check(0, "");
        client.ok("SELECT 5");
        client.fill("large", "f", 300, "");
        client.fill_expired("large", "expired", 3);
        client.fill_expired("all-expired", "f", 3);
        client.load(["XSADD tags a b", "XSADDEX tags PX 1 MEMBERS 1 c"]);
        client.wait_for("XSCARD tags", "2");

        let run = xhash(&server, "convert * --to hash --all-databases");
        assert_eq!(run.status, Some(0), "{run:?}");
        client.ok("SAVE");
        server.restart_with(|builder| builder.without_module());
        let mut client = server.client();
        client.check("HGET user:1 name", r#""ann""#);
        client.ok("SELECT 5");
        client.check("HLEN large", "300");
        client.check("SCARD tags", "2");
        client.check("DBSIZE", "2");
    });
}

#[test]
fn deadlines_are_dropped_only_as_told() {
    each_version_where(
        |version| !version.has_field_expiry(),
        |version| {
            let site = Site::standalone(version.server());
            for key in ["a", "b"] {
                site.ok(format!("XHSET {key} name ann"));
                site.ok(format!("XHSETEX {key} PXAT {FAR} FIELDS 1 otp 1"));
            }
            let before = site.snapshot();
            let run = site.xhash("convert * --to hash");
            (run.check(3, "skipped 2")).check_skipped(&["a has_deadlines", "b has_deadlines"]);
            let delete = "convert a --to hash --expiring delete";
            let counts = "converted 1, fields_deleted 1";
            site.xhash(&format!("{delete} --dry-run")).check(0, counts);
            site.ok("ACL SETUSER half on >pw ~* +@all -xhconvert");
            (site.xhash(&format!("{delete} --user half -a pw"))).check_error("at key a");
            site.snapshot().assert_same(&before);

            site.xhash(delete).check(0, counts);
            site.check("HMGET a name otp", r#"["ann", nil]"#);
            (site.xhash("convert b --to hash --expiring persist"))
                .check(0, "converted 1, fields_persisted 1");
            site.check("HMGET b name otp", r#"["ann", "1"]"#);
        },
    );
}

#[test]
fn a_deadline_that_no_xhash_can_hold_skips_its_key() {
    each_version_where(Version::is_valkey, |version| {
        let site = Site::standalone(version.server());
        site.load(["HSET a f v", "HSET far f v", "HSET z f v"]);
        site.ok("HPEXPIREAT far 99999999999999 FIELDS 1 f");
        for option in ["--dry-run", ""] {
            let run = site.xhash(&format!("convert * --to xhash {option}"));
            (run.check(3, "converted 2, skipped 1")).check_skipped(&["far deadline_too_far"]);
        }
        site.check("HPEXPIRETIME far FIELDS 1 f", "[99999999999999]");
    });
}

#[test]
fn a_deadline_that_is_too_far_hides_no_other_error() {
    each_version_where(Version::is_valkey, |version| {
        let site = Site::standalone(version.server());
        site.load(["HSET far f v", "HPEXPIREAT far 99999999999999 FIELDS 1 f"]);
        site.ok("ACL SETUSER half on >pw ~* +@all -xhconvert");
        (site.xhash("convert * --to xhash --user half -a pw")).check(1, "failed 1");
        site.ok("CONFIG SET maxmemory 1");
        (site.xhash("convert * --to xhash").check(1, "failed 1")).check_error("OOM");
    });
}

#[test]
fn conversions_beside_a_forbidden_key_are_counted() {
    let site = Site::standalone(Version::any().server());
    site.load(["HSET a f v", "HSET b f v", "HSET c f v"]);
    site.ok("ACL SETUSER half on >pw ~b ~c +@all");
    let run = site.xhash("--user half -a pw convert * --to xhash");
    run.check(1, "converted 2, failed 1")
        .check_error("at key a");
}

#[test]
fn the_placeholders_of_native_names_do_not_pass_for_native_field_expiry() {
    each_version_where(
        |version| !version.has_field_expiry(),
        |version| {
            let cluster = version
                .server()
                .module_args("native-names user:")
                .start_cluster(1, 0);
            let node = &cluster.nodes[0];
            node.client().ok("XHSETEX a EX 1000 FIELDS 1 otp 1");
            xhash(node, "convert * --to hash").check(3, "skipped 1");
        },
    );
}

#[test]
fn it_carries_on_after_a_lost_connection() {
    let site = Site::standalone(Version::any().server());
    site.load((0..100).map(|n| format!("HSET {n} f v")));
    let child = spawn(site.first(), "convert * --to xhash --json --rate 100");
    wait_until("the run has begun", || !site.snapshot().is_empty());
    site.ok("CLIENT KILL TYPE normal");
    assert_eq!(Run::of(child).status, Some(0));
    assert_eq!(site.snapshot().len(), 100);
}

#[test]
fn sets_are_converted_only_on_request_and_always_restored() {
    each_site_with("drop-in set:l", |site| {
        load_sets(site);
        let mut expected = site.members();
        let convert = |options: &str| site.xhash(&format!("convert * --to {options}"));
        let run = convert("xhash");
        let events = run.check(3, "sets_left_out 1").events("incomplete");
        assert!(events[0]["message"].to_string().contains("set:native"));
        convert("xhash --sets --dry-run").check(0, "converted 1");
        site.check("XHTYPE set:native", "set");
        convert("xhash --sets").check(0, "converted 1");
        site.check("XHTYPE set:native", "xhash-set");

        for options in ["hash --dry-run", "hash"] {
            let run = convert(options);
            run.check(3, "converted 2, skipped 2");
            assert_eq!(run.events("skipped")[0]["reason"], "has_deadlines");
        }
        site.check_members(&expected);

        site.load(["HSET hash a 1", "XHSET xhash a 1"]);
        convert("xset --sets").check(0, "converted 2");
        (site.xhash("convert set:? --to hash --expiring delete"))
            .check(0, "converted 1, members_deleted 1");
        convert("set --expiring persist").check(0, "converted 3, members_persisted 1300");
        expected.retain(|(_, member), _| member.len() < 256);
        expected.values_mut().for_each(|member| member.0 = -1);
        site.check_members(&expected);
        for node in site.nodes() {
            assert_eq!(node.client().info_int("xhash_sets"), 0);
        }
        site.check("XHTYPE hash", "hash");
        site.check("XHTYPE xhash", "xhash-ttl");
    });
}
