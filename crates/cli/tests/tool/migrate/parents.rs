//! Parents that are native hashes, have a TTL, or are not hashes.

use xhash_testkit::{Version, each_version_where};

use crate::support::{FAR, Site, each_site};

#[test]
fn awkward_parents_are_skipped_unless_a_flag_allows_them() {
    each_site(|site| {
        site.load([
            &format!("SET u:native:otp 1 PXAT {FAR}"),
            "HSET u:native name ann",
            &format!("PEXPIREAT u:native {FAR}"),
            "SET u:list:otp 2",
            "RPUSH u:list x",
            &format!("SET u:short:otp 3 PXAT {}", FAR + 1),
            &format!("SET u:short:fits 4 PXAT {FAR}"),
            "SET u:short:lasting 5",
            "XHSET u:short name bob",
            &format!("PEXPIREAT u:short {FAR}"),
            &format!("SET u:far:otp 6 PXAT {}", 1i64 << 46),
        ]);
        let run = site.xhash("migrate u:*:* --delete-source");
        run.check(3, "copied 1, deleted 1, skipped 5")
            .check_skipped(&[
                "u:far:otp deadline_too_far",
                "u:list:otp wrong_type",
                "u:native:otp native_parent",
                "u:short:lasting parent_ttl",
                "u:short:otp parent_ttl",
            ]);
        assert_eq!(site.count_keys("u:*:*"), 5);

        let allow = "migrate u:*:* --convert-parents --allow-parent-ttl";
        (site.xhash(&format!("{allow} --dry-run"))).check(3, "copied 3, skipped 2");
        site.check("TYPE u:native", "hash");
        site.xhash(allow).check(3, "copied 3, skipped 2");
        site.check("XHMGET u:native name otp", r#"["ann", "1"]"#);
        site.check("XHMGET u:short otp fits lasting", r#"["3", "4", "5"]"#);
        assert!(site.ok("PTTL u:native").int() > 0);
        assert!(site.ok("PTTL u:short").int() > 0);
    });
}

#[test]
fn a_source_is_kept_if_its_copys_parent_has_got_a_ttl_since() {
    each_site(|site| {
        site.ok("SET u:1:name ann");
        site.xhash("migrate u:*:*").check(0, "copied 1");
        site.ok("EXPIRE u:1 9000");
        let run = site.xhash("migrate u:*:* --delete-source");
        (run.check(3, "skipped 1")).check_skipped(&["u:1:name parent_ttl"]);
        site.check("GET u:1:name", r#""ann""#);
    });
}

#[test]
fn a_parent_is_converted_even_if_nothing_is_written() {
    each_site(|site| {
        site.load([
            "SET u:1:otp a",
            "HSET u:1 otp a",
            "SET u:2:otp a",
            "HSET u:2 otp b",
        ]);
        let line = "migrate u:*:* --convert-parents --delete-source --delete-superseded";
        let counts = "deleted 2, present 1, superseded 1";
        site.xhash(&format!("{line} --dry-run")).check(0, counts);
        site.check("TYPE u:1", "hash");
        site.xhash(line).check(0, counts);
        site.check("XHGET u:1 otp", r#""a""#);
        site.check("XHGET u:2 otp", r#""b""#);
    });
}

#[test]
fn the_deadlines_of_a_native_parent_count() {
    each_version_where(Version::has_field_expiry, |version| {
        let site = Site::standalone(version.server());
        site.load(["SET u:1:otp a", &format!("SET u:2:otp a PXAT {FAR}")]);
        for parent in ["u:1", "u:2"] {
            site.ok(format!("HSET {parent} otp a"));
            site.ok(format!("HPEXPIREAT {parent} {FAR} FIELDS 1 otp"));
        }
        let line = "migrate u:*:* --convert-parents --delete-source";
        (site.xhash(line)).check(3, "deleted 1, present 1, superseded 1");
        site.check("KEYS u:*:*", r#"["u:1:otp"]"#);

        if version.is_valkey() {
            site.load(["SET u:3:otp a", "HSET u:3 f v"]);
            site.ok("HPEXPIREAT u:3 99999999999999 FIELDS 1 f");
            (site.xhash(line).check(3, "skipped 1, superseded 1"))
                .check_skipped(&["u:3:otp deadline_too_far"]);
        }
    });
}
