//! `sync` and `diff` under the module's settings.

use xhash_testkit::Version;

use super::follower::Follower;
use super::{assert_same, hosted, load_users, old_source, run};
use crate::support::{FAR, Site, each_site_with};

#[test]
fn a_target_that_serves_the_native_names_gets_every_field() {
    for settings in [
        "drop-in *",
        "native-names *",
        "native-names * default-ttl *=600",
    ] {
        let source = Site::standalone(Version::all()[0].server().module_args("drop-in *"));
        let target = Site::standalone(Version::all()[0].server().module_args(settings));
        load_users(&source, 1);
        source.load(["HSET native a 1", "XHSET user:0 name ann"]);
        run(&source, "sync *", &target).check(0, "fields_written 3, keys 2");
        assert_same(&source, &target);
        run(&source, "diff *", &target).check(0, "keys 2");
    }
}

#[test]
fn under_drop_in_a_hash_is_followed_as_it_gets_its_first_deadline() {
    each_site_with("drop-in *", |source| {
        let version = source.first().version();
        let target = match version.has_field_expiry() {
            true => Site::standalone(version.server().without_module()),
            false => hosted(),
        };
        load_users(source, 2);
        source.load(["HSET plain a 1", "HSET later a 1 b 2"]);
        source.check("TYPE user:0", "hash");
        let follower = Follower::start(source, "*", &target);
        source.ok(format!("HPEXPIREAT later {FAR} FIELDS 1 a"));
        source.ok("HDEL user:1 otp");
        follower.finish();
        assert_eq!(target.count_keys("*"), 3);
        assert_same(source, &target);
        run(source, "diff *", &target).check(0, "keys 3");
    });
}

#[test]
fn a_followed_ttl_on_the_source_is_not_copied() {
    let target = hosted();
    each_site_with("key-ttl-follows user:", |source| {
        target.ok("FLUSHALL");
        load_users(source, 2);
        source.check("XHTTLFOLLOWS user:0", "1");
        source.ok("EXPIRE user:1 5000");
        run(source, "sync *", &target).check(0, "fields_written 2, keys 2");
        target.check("TTL user:0", "-1");
        assert!((1..=5000).contains(&target.ok("TTL user:1").int()));
        run(source, "diff *", &target).check(0, "keys 2");
    });
}

#[test]
fn a_followed_ttl_on_the_target_is_left_alone() {
    let source = old_source();
    each_site_with("key-ttl-follows user:", |target| {
        load_users(&source, 2);
        source.ok("EXPIRE user:1 5000");
        run(&source, "sync *", target).check(0, "fields_written 2, keys 2");
        target.check("XHTTLFOLLOWS user:0", "1");
        target.check("XHTTLFOLLOWS user:1", "0");
        run(&source, "diff *", target).check(0, "keys 2");

        source.ok(format!("XHPEXPIREAT user:0 {} FIELDS 1 otp", FAR * 2));
        source.ok("PERSIST user:1");
        run(&source, "sync * --replace", target).check(0, "fields_written 1, keys 2");
        target.check("XHTTLFOLLOWS user:0", "1");
        run(&source, "diff *", target).check(0, "keys 2");
    });
}
