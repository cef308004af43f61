//! Command lines that are refused before any work is done.

use xhash_testkit::Version;

use crate::support::{Run, Site, plain, process};

#[test]
fn bad_usage_has_its_own_status() {
    let server = Version::any().start();
    for (line, cause) in [
        ("migrate user:*", "same parent"),
        ("migrate user:?:*", "only wildcard"),
        ("orphans user", "no separator"),
        ("convert * --to xhash --expiring delete", "--to hash"),
        ("convert * --to xset", "--scores seconds"),
        ("convert * --to zset --sets", "--scores seconds"),
        ("convert * --to hash --scores ms", "--to xset"),
        ("convert * --to xset --sets --never 0", "--scores"),
        ("convert * --to xset --scores s --never nan", "a number"),
        (
            "convert * --to zset --scores s --delete-expired-keys",
            "--to xset",
        ),
    ] {
        plain(&server, line).check_usage(cause);
    }
    Run::of(process("-u nonsense inspect --json").spawn().unwrap())
        .check_usage("bad server address");
}

#[test]
fn migrate_needs_a_usable_pattern_and_the_module() {
    let site = Site::standalone(Version::any().server());
    site.xhash("migrate u:*").check_usage("same parent");
    assert_eq!(site.xhash("migrate").status, Some(2));
    let bare = Site::standalone(Version::any().server().without_module());
    bare.xhash("migrate u:*:*").check_error("not loaded");
}
