//! What `diff` lists.

use xhash_testkit::{Version, now_ms, wait_until};

use super::{hosted, load_users, old_source, run, to};
use crate::support::{FAR, Site, plain};

#[test]
fn each_kind_of_difference_is_one_line_without_values() {
    let (source, target) = (old_source(), hosted());
    load_users(&source, 6);
    for key in ["large:1", "large:2", "large:3"] {
        source.first().client().fill(key, "f", 700, "");
    }
    run(&source, "sync *", &target).check(0, "fields_written 2106, keys 9");
    target.load(["SET user:5 text", "DEL large:3"]);
    source.load([
        "DEL user:0",
        "XHSETEX user:1 KEEPTTL FIELDS 1 otp secret",
        "XHPERSIST user:2 FIELDS 1 otp",
        "XHSET user:3 name secret",
        "XHDEL user:3 otp",
        "XHSET user:new a 1 b 2",
        &format!("PEXPIREAT large:1 {FAR}"),
        "XHDEL large:1 f7",
        "DEL large:2",
    ]);
    let listed = plain(source.first(), &format!("diff * {}", to(&target)));
    assert_eq!(listed.status, Some(3));
    let mut lines: Vec<_> = listed.stdout.lines().collect();
    lines.retain(|line| !line.starts_with("user:5: type string on the target, not "));
    lines.sort_unstable();
    let expected = [
        "differences 11, keys 8",
        "large:1 field f7: only on the target",
        &format!("large:1: key expiry {FAR} on the source, none on the target"),
        "large:2: only on the target",
        "large:3: only on the source",
        "user:0: only on the target",
        "user:1 field otp: the values differ",
        &format!(
            "user:2 field otp: deadline none on the source, {} on the target",
            FAR + 2
        ),
        "user:3 field name: only on the source",
        "user:3 field otp: only on the target",
        "user:new: only on the source",
    ];
    assert_eq!(lines, expected);

    let event = &run(&source, "diff user:1", &target).events("difference")[0];
    let members = ["key", "field", "kind"].map(|name| &event[name]);
    assert_eq!(members, ["user:1", "otp", "value"]);
}

#[test]
fn a_hash_whose_name_has_another_type_on_the_source_is_listed_once() {
    let (source, target) = (old_source(), hosted());
    source.ok("SET user:1 text");
    target.ok("HSET user:1 f v");
    let listed = run(&source, "diff *", &target);
    assert_eq!(listed.events("difference").len(), 1);
}

#[test]
fn fields_that_expire_during_the_run_are_not_listed() {
    let (source, target) = (old_source(), Site::standalone(Version::any().server()));
    // Small keys and a large one each lose a field every millisecond.
    let start = now_ms() + 300;
    let fields = (0..1500).flat_map(|n| {
        let set = |key| format!("XHSETEX {key} PXAT {} FIELDS 1 f{n} v", start + n);
        [set("large".into()), set(format!("small:{}", n / 3))]
    });
    let fields: Vec<_> = fields.collect();
    source.load(&fields);
    target.load(&fields);
    wait_until("the fields have expired", || {
        let diffed = run(&source, "diff *", &target);
        assert_eq!(diffed.status, Some(0), "{diffed:?}");
        now_ms() > start + 1500
    });
}
