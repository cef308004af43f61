//! What the tool prints for people.

use xhash_testkit::{Version, args};

use crate::support::{Site, plain};

#[test]
fn people_get_a_summary_and_escaped_names() {
    let site = Site::standalone(Version::any().server());
    site.load([args!["SET", "u:\x1b[2J:a", 1], args!["SET", "u:\x1b[2J", 1]]);
    site.ok("SET u:1:a 1");
    let run = plain(site.first(), "migrate u:*:* --dry-run");
    assert_eq!(run.stdout, "dry run: copied 1, skipped 1\n");
    let skipped = r#"skipped "u:\x1b[2J:a": "u:\x1b[2J" is not a hash"#;
    assert_eq!((run.status, run.stderr.trim_end()), (Some(3), skipped));
}
