//! `xhash inspect`.

use serde_json::json;
use xhash_testkit::{Version, args};

use crate::support::{FAR, Site, each_cluster, each_site, load_sets, plain};

#[test]
fn a_key_is_a_table_with_the_soonest_field_first() {
    let site = Site::standalone(Version::any().server());
    site.ok(args!["XHSET", "user:1", b"a\x1b\xff", "secret"]);
    site.ok(format!("XHSETEX user:1 PXAT {FAR} FIELDS 1 token secret"));
    site.ok("XHSETEX user:1 EX 9000 FIELDS 1 otp 456789");
    let deadline = site.ok("XHPEXPIRETIME user:1 FIELDS 1 otp").ints()[0];

    let table = plain(site.first(), "inspect user:1").stdout;
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(lines[0], "user:1: type xhash-ttl, fields 3, key TTL none");
    assert!(lines[2].starts_with("otp ") && lines[2].contains(" 2h "));
    assert!(lines[2].ends_with(&deadline.to_string()));
    assert!(lines[3].starts_with("token "));
    let last: Vec<_> = lines[4].split_whitespace().collect();
    assert_eq!(last, [r#""a\x1b\xff""#, "never", "-"]);
    assert!(!table.contains("secret"));

    let fields = site.xhash("inspect user:1 --values").events("field");
    assert_eq!(fields[0]["value"], "456789");
    assert_eq!(fields[0]["deadline_ms"], deadline);
    assert!((8_000_000..=9_000_000).contains(&fields[0]["remaining_ms"].as_i64().unwrap()));
    assert_eq!(fields[2]["field"], json!({"base64": "YRv/"}));

    site.ok("SET text x");
    site.xhash("inspect text").check_error("the type string");
    site.xhash("inspect missing").check_error("no key missing");
}

#[test]
fn a_server_is_a_histogram_and_a_backlog() {
    each_site(|site| {
        site.load((0..600).map(|n| format!("XHSETEX large EX 3000 FIELDS 1 f{n} v")));
        site.load((0..20).map(|n| format!("XHSETEX user:{n} EX 80000 FIELDS 1 a 1")));
        site.ok(format!("XHSETEX user:1 PXAT {FAR} FIELDS 2 b 1 c 1"));
        site.load(["XHSET user:2 name ann", "HSET native a 1"]);

        let run = site.xhash("inspect");
        run.check(0, "fields 623, keys 21");
        let histogram = &run.events("histogram")[0];
        let buckets = histogram["buckets"].as_array().unwrap();
        let counts: Vec<_> = buckets.iter().map(|b| b["fields"].clone()).collect();
        assert_eq!(counts, [0, 0, 0, 0, 600, 20, 0, 0, 2, 1]);
        assert_eq!(run.events("backlog").len(), site.nodes().len());
        (site.xhash("inspect --pattern user:*")).check(0, "fields 23, keys 20");
    });
}

#[test]
fn the_backlog_is_the_one_from_before_the_scan() {
    let site = Site::standalone(Version::any().server().module_args("active-expire no"));
    let mut client = site.first().client();
    for key in ["a", "b", "c"] {
        client.fill_expired(key, "f", 2);
    }
    let backlog = &site.xhash("inspect").events("backlog")[0];
    assert_eq!(backlog["keys"], 3);
}

#[test]
fn a_limit_keeps_the_soonest_fields_or_samples_the_keys() {
    let site = Site::standalone(Version::any().server());
    site.load((0..900).map(|n| format!("XHSETEX large PXAT {} FIELDS 1 f{n} v", FAR - n)));
    let run = site.xhash("inspect large --limit 2");
    assert_eq!(run.events("key")[0]["fields"], 900);
    let names = run
        .events("field")
        .into_iter()
        .map(|event| event["field"].clone());
    assert_eq!(names.collect::<Vec<_>>(), ["f899", "f898"]);

    site.load((0..30).flat_map(|n| [format!("XHSET user:{n} a 1"), format!("SET user:{n}:a 1")]));
    for (limit, counts, notes) in [(7, "fields 7, keys 7", 1), (30, "fields 30, keys 30", 0)] {
        let run = site.xhash(&format!("inspect --pattern user:* --limit {limit}"));
        assert_eq!(run.check(0, counts).events("note").len(), notes);
    }
    site.xhash("inspect --limit 0").check_usage("--limit");
}

#[test]
fn the_largest_keys_are_those_that_take_the_most_memory() {
    each_cluster(|site| {
        site.load((0..20).map(|n| format!("XHSET user:{n} a 1")));
        site.load((0..300).map(|n| format!("XHSET many f{n} v")));
        site.ok(args!["XHSET", "long", "f", vec![b'#'; 90_000]]);
        site.ok(args!["HSET", "native", "f", vec![b'#'; 200_000]]);
        let size = |key: &str| site.ok(["MEMORY", "USAGE", key]).int();
        let expected = json!([
            {"key": "long", "bytes": size("long"), "fields": 1},
            {"key": "many", "bytes": size("many"), "fields": 300},
        ]);
        assert_eq!(
            site.xhash("inspect --largest 2").events("largest")[0]["keys"],
            expected
        );
    });
}

#[test]
fn sets_are_shown_and_counted_with_their_members() {
    let site = Site::standalone(Version::any().server().module_args("drop-in *"));
    load_sets(&site);
    site.ok("XHSET user:1 name ann");
    let run = site.xhash("inspect --largest 1");
    run.check(0, "fields 1, keys 4, members 1303");
    assert_eq!(run.events("histogram")[0]["buckets"][8]["fields"], 1301);
    assert_eq!(run.events("largest")[0]["keys"][0]["members"], 1300);
    (site.xhash("inspect --pattern set:la[s]* --limit 1")).check(0, "keys 1, members 1");

    let table = plain(site.first(), "inspect set:large --values --limit 1").stdout;
    assert!(table.starts_with("set:large: type xhash-set, members 1300, key TTL "));
    assert!(table.contains("\nMEMBER ") && !table.contains("VALUE"));
    let first = &site.xhash("inspect set:large").events("member")[0];
    assert_eq!(
        [&first["member"], &first["deadline_ms"]],
        [&json!("m0"), &json!(FAR)]
    );
    assert_eq!(site.xhash("inspect set:native").events("member").len(), 600);
}
