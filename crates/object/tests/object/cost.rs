//! Work and memory stay in proportion to the request and the fields that it concerns.

use xhash_object::{Lifetime, Mode, Path, delete, expire, get, set};

use crate::allocations::allocated_by;
use crate::hash::Hash;

const DEPTH: usize = 120;
const LEAVES: usize = 2000;

fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count - 1))
}

/// Reading a quoted member allocates, so the blocks count how many steps of names are read.
#[test]
fn the_steps_that_many_leaves_share_are_not_read_for_each_leaf() {
    // The text before and after the inner value, the step into it, and the levels that this takes.
    for (open, close, step, levels) in [
        (r#"{".":"#, "}", r#"["."]"#, 1),
        (r#"{"-":1,".":"#, r#","z":[2]}"#, r#"["."]"#, 1),
        (r#"[1,{".":"#, "}]", r#"[-1]["."]"#, 2),
    ] {
        let count = DEPTH / levels;
        let json = open.repeat(count) + &zeros(LEAVES) + &close.repeat(count);
        let hash = Hash::of(&json);
        assert_eq!(hash.json("$"), json);
        let name_bytes: usize = hash.fields.keys().map(Vec::len).sum();

        for text in ["$".to_owned(), step.to_owned(), step.repeat(count)] {
            let path = Path::parse(text.as_bytes()).unwrap();
            let commands: [(&str, &dyn Fn() -> bool); 4] = [
                ("get", &|| get(&hash, &path).unwrap().is_some()),
                ("set", &|| {
                    set(&hash, &path, b"1", Mode::Always, Lifetime::Forever)
                        .unwrap()
                        .count
                        == 1
                }),
                ("delete", &|| delete(&hash, &path).unwrap().count >= LEAVES),
                ("expire", &|| {
                    expire(&hash, &path, Lifetime::Until(9)).unwrap().count >= LEAVES
                }),
            ];
            for (name, command) in commands {
                let cost = allocated_by(|| assert!(command()));
                // An edit holds a copy of its field's name. The rest is a few lists of the fields.
                assert!(
                    cost.blocks < 3 * LEAVES && cost.bytes < name_bytes + 1500 * LEAVES,
                    "{name} {text} in {open}: {cost:?}"
                );
            }
        }
    }
}

#[test]
fn a_write_that_stores_nothing_builds_no_fields() {
    // Under this member the leaves would come to 20 MB of names.
    let json = format!(r#"{{"{}":{}}}"#, "n".repeat(10_000), zeros(LEAVES));
    let hash = Hash::of(r#"{"a":[1]}"#);
    for (path, mode, lifetime, count) in [
        ("a", Mode::IfAbsent, Lifetime::Forever, Some(0)),
        ("b", Mode::IfPresent, Lifetime::Forever, Some(0)),
        ("a", Mode::Always, Lifetime::Over, Some(1)),
        ("a[-2]", Mode::Always, Lifetime::Forever, None),
    ] {
        let path = Path::parse(path.as_bytes()).unwrap();
        let cost = allocated_by(|| {
            let plan = set(&hash, &path, json.as_bytes(), mode, lifetime);
            assert_eq!(plan.ok().map(|plan| plan.count), count);
        });
        assert!(cost.bytes < 4 * json.len(), "{path:?} {mode:?}: {cost:?}");
    }
}

#[test]
fn a_gap_costs_nothing_unless_it_is_in_the_reply() {
    let mut hash = Hash::default();
    let cost = allocated_by(|| {
        assert_eq!(hash.set("a[999999]", "1"), Ok(1));
        assert_eq!(
            hash.set_with("a[0]", "2", Mode::Insert, Lifetime::Forever),
            Ok(1)
        );
        assert_eq!(hash.delete("a[5]"), Ok(0));
        assert_eq!(hash.expire("a", Lifetime::Until(9)), Ok(2));
        assert_eq!(hash.json("a[999999]"), "1");
    });
    assert!(cost.bytes < 20_000, "{cost:?}");
}

#[test]
fn no_error_repeats_a_long_input() {
    let long = "9".repeat(100_000);
    let mut hash = Hash::of(&format!(r#"{{"{long}":[1]}}"#));
    for (path, json) in [
        ("a".to_owned(), format!("\"{long}")),
        ("a".to_owned(), format!("\"{long}\\q\"")),
        ("a".to_owned(), format!("{long}e")),
        ("a".to_owned(), format!("t{long}")),
        ("a".to_owned(), format!(r#"{{"{long}" "{long}"}}"#)),
        (format!("a[{long}]"), "1".to_owned()),
        (format!("{long}.b"), "1".to_owned()),
        (format!("{long}[-2]"), "1".to_owned()),
    ] {
        let message = hash.set(&path, json).unwrap_err().to_string();
        assert!(message.len() < 400, "{message:.400}");
    }
}
