//! Refusals and limits, with their messages.

use xhash_object::{Error, Lifetime, MAX_DEPTH, MAX_FLAT_BYTES, MAX_FLAT_FIELDS, MAX_GAPS, Mode};

use crate::hash::Hash;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, start: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.starts_with(start), "{message}");
}

#[track_caller]
fn assert_every_command_refuses(hash: &mut Hash, path: &str, start: &str) {
    assert_refused(hash.read(path), start);
    assert_refused(hash.set(path, "1"), start);
    assert_refused(hash.delete(path), start);
    assert_refused(hash.expire(path, Lifetime::Over), start);
}

/// Damage at or under the path stops only the commands that leave the fields there.
#[track_caller]
fn assert_unreadable_until_mended(hash: &mut Hash, path: &str, start: &str) {
    assert_refused(hash.read(path), start);
    assert_refused(hash.expire(path, Lifetime::Over), start);
    let damaged = hash.fields.clone();
    assert_eq!(hash.delete(path), Ok(damaged.len()));
    assert_eq!(hash.read(path), Ok(None));
    for json in ["5", "[5]"] {
        hash.fields = damaged.clone();
        assert_eq!(hash.set(path, json), Ok(1));
        assert_eq!(hash.json(path), json);
        assert_eq!(hash.fields.len(), 1);
    }
    hash.fields = damaged;
}

#[test]
fn bad_json_is_reported_with_its_position() {
    let cases: &[(&[u8], &str)] = &[
        (b"", "line 1, column 1: Unexpected end"),
        (b"blue", "line 1, column 1"),
        (b"{\"a\":1", "line 1, column 7: Unexpected end"),
        (
            b"{\r\n  \"a\": 1,\r\n}",
            "line 3, column 1: Trailing commas",
        ),
        (b"[1] 2", "line 1, column 5"),
        (b"[01]", "line 1, column 3"),
        (
            b"\xff\xfe1\0",
            "line 1, column 1: Unexpected byte: \\xFF (the text must be UTF-8)",
        ),
        (b"[NaN]", "line 1, column 2"),
        (b"\"a\nb\"", "line 1, column 3: '\\x0a' is not allowed"),
        (b"\"caf\xe9\"", "line 1, column 5: Invalid UTF-8"),
        (
            b"\"\\ud800\"",
            "line 1, column 2: \\uD800 is a high surrogate",
        ),
        (
            b"{\"\\udc00\":1}",
            "line 1, column 3: \\uDC00 is not a valid high",
        ),
    ];
    let mut hash = Hash::of("1");
    for (json, position) in cases {
        // Also where the condition fails.
        let result = hash.set_with("$", json, Mode::IfAbsent, Lifetime::Forever);
        assert_refused(result, &format!("invalid JSON at {position}"));
    }
}

#[test]
fn a_bad_path_is_reported_with_the_column_of_its_step() {
    for (path, reason) in [
        ("", "1: a member is missing"),
        (".a", "1: a member is missing"),
        ("$.", "3: a member is missing"),
        ("a..b", "2: a member is missing"),
        ("a.[0]", "2: a member is missing"),
        ("a.$", "2: a member that is $"),
        ("a]", "1: a member that is $"),
        ("a[", "2: a [ must be followed"),
        ("a[*]", "2: a [ must be followed"),
        ("a['b']", "2: a [ must be followed"),
        ("a[1", "2: a ] is missing"),
        ("a[0]b", "2: a ] must be followed"),
        ("a[01]", "2: an index has a leading zero"),
        ("a[-0]", "2: an index has a leading zero"),
        ("a[4294967296]", "2: an index is above"),
        ("a[\"b]", "2: a quoted member is not"),
        ("a[\"\\ud800\"]", "2: a quoted member is not"),
    ] {
        assert_refused(
            Hash::default().read(path),
            &format!("invalid path at column {reason}"),
        );
    }
    assert_refused(
        Hash::default().read(b"a.\xff"),
        "invalid path at column 2: a member is not UTF-8",
    );
}

#[test]
fn a_step_through_the_wrong_kind_names_the_value() {
    let hash = &mut Hash::of(r#"{"s":"x","n":1,"z":null,"t":true,"a":[1],"e":[],"o":{}}"#);
    for (path, message) in [
        ("s.x.y", r#""s" is a string, not an object"#),
        ("n[0]", r#""n" is a number, not an array"#),
        ("z.x", r#""z" is null, not an object"#),
        ("t[-1]", r#""t" is a boolean, not an array"#),
        ("a.0", r#""a" is an array, not an object"#),
        ("a[-1].x", r#""a[0]" is a number, not an object"#),
        ("e.x", r#""e" is an array, not an object"#),
        ("o[0]", r#""o" is an object, not an array"#),
        ("[0]", r#""$" is an object, not an array"#),
    ] {
        assert_every_command_refuses(hash, path, &format!("the value at {message}"));
    }
    assert_refused(
        hash.set("a[-2]", "1"),
        r#"the index is before the first element of "a""#,
    );
    assert_refused(
        hash.set_with("a", "1", Mode::Insert, Lifetime::Forever),
        "INSERT needs",
    );
}

#[test]
fn fields_that_contradict_each_other_are_both_named() {
    for (one, other, through) in [
        ("a", "a.b", "a.c"),
        ("a", "a[0]", "a[1]"),
        ("a[0]", "a.b", "a.c"),
        ("$", "a", "b"),
        ("[0]", "a", "b"),
    ] {
        let hash = &mut Hash::by_hand(&[(one, "0"), (other, "1")]);
        let message = format!(r#"fields "{one}" and "{other}" contradict each other"#);
        assert_unreadable_until_mended(hash, "$", &message);
        assert_every_command_refuses(hash, through, &message);
    }
}

#[test]
fn a_name_that_flattening_never_gives_is_refused() {
    let names: &[&[u8]] = &[
        b"",
        b"$.a",
        b"$[0]",
        b"a.",
        b"a..b",
        b"a.$",
        b"a[01]",
        b"a[-1]",
        b"a[x]",
        b"a\"b",
        b"a[0]b",
        br#"["a"]"#,
        br#"["\u002e"]"#,
        br#"[".\/"]"#,
        br#"[".\u001F"]"#,
        b"a.\xff",
        b"[\".\xff\"]",
        b"a]\r\n",
    ];
    for name in names {
        let message = format!("field \"{}\" is not named like", name.escape_ascii());
        assert_unreadable_until_mended(&mut Hash::by_hand(&[(name, "1")]), "$", &message);
    }
}

#[test]
fn the_error_for_another_clients_spelling_names_the_one_expected() {
    for (name, expected) in [
        ("pets.[0].name", "pets[0].name"),
        ("grid.[1].[2]", "grid[1][2]"),
        ("tags.[colour]", "tags.colour"),
        ("hosts.[a.example].up", r#"hosts["a.example"].up"#),
    ] {
        let message = Hash::by_hand(&[(name, "1")])
            .read("$")
            .unwrap_err()
            .to_string();
        let ending = format!("; expected \"{}\"", expected.as_bytes().escape_ascii());
        assert!(message.ends_with(&ending), "{message}");
    }
    let message = Hash::by_hand(&[("a..b", "1")])
        .read("$")
        .unwrap_err()
        .to_string();
    assert!(!message.contains("expected"), "{message}");
}

#[test]
fn either_side_of_a_contradiction_can_be_removed() {
    let clash = || Hash::by_hand(&[("a", "1"), ("a.b", "2"), ("a.c[x]", "3"), ("z", "4")]);
    let mut hash = clash();
    assert_eq!(hash.set("a", "5"), Ok(1));
    assert_eq!(hash.listing(), ["a=5", "z=4"]);
    let mut hash = clash();
    assert_eq!([hash.delete("a.b"), hash.delete("a.c")], [Ok(1), Ok(1)]);
    assert_eq!(hash.json("$"), r#"{"a":1,"z":4}"#);
}

#[test]
fn a_value_that_is_not_utf8_cannot_be_read_but_can_be_replaced() {
    let mut hash = Hash::by_hand(&[("a.b", b"\xff")]);
    for path in ["$", "a.b", "a.b.c"] {
        assert_refused(hash.read(path), r#"the value of field "a.b" is not UTF-8"#);
    }
    assert_eq!(hash.set("a", "1"), Ok(1));
}

#[test]
fn odd_fields_off_the_path_do_not_matter() {
    let mut hash = Hash::by_hand(&[
        (&b"\xff"[..], b"\xff"),
        (b"x..y", b"1"),
        (b"c", b"1"),
        (b"c.d", b"1"),
    ]);
    hash.set("a", "[1,2]").unwrap();
    hash.delete("a[0]").unwrap();
    assert_eq!(hash.json("a"), "[2]");
}

#[test]
fn a_long_name_is_cut_short_in_a_message() {
    let hash = Hash::by_hand(&[("]".repeat(100_000), "1")]);
    assert!(hash.read("$").unwrap_err().to_string().len() < 400);
}

#[test]
fn depth_is_limited_in_json_paths_and_names_on_a_small_stack() {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    let check = move || {
        let mut hash = Hash::of(&nested(MAX_DEPTH));
        assert_eq!(hash.json("$"), nested(MAX_DEPTH));
        assert_eq!(hash.set(&"[-1]".repeat(MAX_DEPTH), "[]"), Ok(1));
        assert_eq!(
            hash.set(&"[0]".repeat(MAX_DEPTH), "[1]"),
            Err(Error::TooDeep)
        );
        assert_eq!(
            hash.set_with(
                &"[0]".repeat(MAX_DEPTH),
                "1",
                Mode::Append,
                Lifetime::Forever
            ),
            Err(Error::TooDeep)
        );
        assert_eq!(hash.set("[0]", nested(MAX_DEPTH)), Err(Error::TooDeep));
        for depth in [MAX_DEPTH + 1, 1_000_000] {
            assert_eq!(hash.set("$", nested(depth)), Err(Error::TooDeep));
            assert_eq!(
                hash.set("$", "{\"a\":".repeat(depth) + "1"),
                Err(Error::TooDeep)
            );
            assert_eq!(hash.read("[0]".repeat(depth)), Err(Error::TooDeep));
            let by_hand = &mut Hash::by_hand(&[(format!("a{}", ".a".repeat(depth - 1)), "1")]);
            for path in ["$", "a.a"] {
                assert_unreadable_until_mended(by_hand, path, "field \"a.a.a");
            }
        }
    };
    let thread = std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(check);
    thread.unwrap().join().unwrap();
}

#[test]
fn the_size_after_flattening_is_limited() {
    let zeros = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    let long = "n".repeat(1 << 20);
    let mut hash = Hash::default();
    // A terabyte of names, were they spelled out.
    assert_eq!(
        hash.set("$", format!(r#"{{"{long}":{}}}"#, zeros(1 << 20))),
        Err(Error::TooLarge)
    );
    assert_eq!(hash.set(&long, zeros(100)), Err(Error::TooLarge));
    assert_eq!(
        hash.set("$", zeros(MAX_FLAT_FIELDS + 1)),
        Err(Error::TooLarge)
    );

    // Four names of this length, with `[i]` and a one-byte value, fill the limit exactly.
    let path = "n".repeat(MAX_FLAT_BYTES / 4 - 4);
    assert_eq!(hash.set(&path, "[0,0,0,10]"), Err(Error::TooLarge));
    assert_eq!(hash.set(&path, "[0,0,0,1]"), Ok(1));
}

#[test]
fn gaps_are_limited_over_all_arrays_together() {
    let half = MAX_GAPS / 2;
    let mut hash = Hash::default();
    assert_eq!(hash.set("a[4000000000]", "1"), Err(Error::TooSparse));
    assert_eq!(
        hash.set(&format!("a[{half}][{}]", half + 1), "1"),
        Err(Error::TooSparse)
    );
    assert_eq!(hash.set(&format!("a[{half}][{half}]"), "1"), Ok(1));
    assert_eq!(hash.json("$").matches("null").count() as u64, MAX_GAPS);
    assert_eq!(hash.set("b[1]", "1"), Err(Error::TooSparse));
    assert_eq!(hash.set(&format!("a[{}]", half + 1), "1"), Ok(1));

    let many: Vec<_> = (0..10_000)
        .map(|i| (format!("a{i}[{half}]"), "1"))
        .collect();
    assert_eq!(Hash::by_hand(&many).read("$"), Err(Error::TooSparse));
}

#[test]
fn an_array_too_sparse_to_read_whole_can_still_be_worked_on() {
    let mut hash = Hash::by_hand(&[("a[4294967295]", "1")]);
    assert_eq!(hash.read("a"), Err(Error::TooSparse));
    assert_eq!(hash.json("a[-1]"), "1");
    for (path, mode) in [("a[0]", Mode::Insert), ("a", Mode::Append)] {
        let result = hash.set_with(path, "1", mode, Lifetime::Forever);
        assert_eq!(result, Err(Error::TooSparse));
    }
    assert_eq!(hash.delete("a"), Ok(1));
}
