//! `sync` and `import` into a server that has too little memory for the data.

use xhash_testkit::{Builder, each_version, each_version_where};

use super::{assert_same, hosted_server, load_users, old_source, run};
use crate::support::{FAR, Run, Site, import, plain};

const STOP: &str = "stopped short of maxmemory";

fn limit_memory(site: &Site, free: i64) {
    let limit = site.first().client().info_int("used_memory") + free;
    site.ok(format!("CONFIG SET maxmemory {limit}"));
}

/// Asserts that `copy` fills some of the free memory and evicts nothing, and finishes given more.
fn check_stop(source: &Site, target: Builder, free: i64, copy: impl Fn(&Site) -> Run) {
    let target = Site::standalone(target.config("maxmemory-policy allkeys-lru"));
    target.load((0..100).map(|n| format!("SET theirs:{n} {n}")));
    limit_memory(&target, free);
    copy(&target).check_error(STOP);
    assert_eq!(target.first().client().info_int("evicted_keys"), 0);
    assert!(target.count_keys("user:*") > 0);

    target.ok("CONFIG SET maxmemory 0");
    assert_eq!(copy(&target).status, Some(0));
    assert_same(source, &target);
}

#[test]
fn nothing_is_evicted_and_the_copy_can_be_finished() {
    let source = old_source();
    let value = "v".repeat(2000);
    source.load((0..1500).map(|n| format!("XHSETEX user:{n} PXAT {FAR} FIELDS 1 f {value}")));
    let file = plain(source.first(), "export").stdout;
    each_version(|version| {
        let target = || match version.has_field_expiry() {
            true => version.server().without_module(),
            false => version.server(),
        };
        check_stop(&source, target(), 2 << 20, |target| {
            run(&source, "sync * --replace", target)
        });
        check_stop(&source, target(), 2 << 20, |target| {
            import(target.first(), "", &file)
        });
    });
}

#[test]
fn room_is_left_for_a_large_native_hash_to_double_its_table() {
    let source = old_source();
    source.first().client().fill("user:large", "new", 500, "");
    let file = plain(source.first(), "export").stdout;
    each_version_where(
        |version| version.has_field_expiry(),
        |version| {
            let target = version.server().without_module();
            let target = Site::standalone(target.config("maxmemory-policy allkeys-lru"));
            // Just short of where the server doubles the table.
            let length = if version.is_valkey() {
                7 << 14
            } else {
                1 << 17
            } - 100;
            let fill = "for n = 1, ARGV[1] do redis.call('HSET', KEYS[1], n, 1) end";
            target.ok(["EVAL", fill, "1", "user:large", &length.to_string()]);
            limit_memory(&target, 3 << 19);
            import(target.first(), "", &file).check_error(STOP);
            assert_eq!(target.first().client().info_int("evicted_keys"), 0);
            target.check("HLEN user:large", &length.to_string());
        },
    );
}

#[test]
fn a_full_target_still_loses_what_the_source_has_lost() {
    let (source, target) = (old_source(), Site::standalone(hosted_server()));
    load_users(&source, 2);
    source.ok("XHSET user:1 name ann");
    run(&source, "sync *", &target).check(0, "fields_written 3, keys 2");
    source.load(["DEL user:0", "XHDEL user:1 otp"]);
    target.ok("CONFIG SET maxmemory 1");
    run(&source, "sync * --replace", &target).check(0, "fields_deleted 1, keys 1, keys_deleted 1");
    assert_same(&source, &target);
}
