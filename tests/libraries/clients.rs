//! Client libraries call their own methods, in RESP3 and RESP2, also in pipelines and transactions.

use xhash_testkit::{
    Builder, Server, Version, each_profile, each_profile_where, each_version_where,
};

use crate::{drop_in, is_6_2_or_7_2, script};

const UNDER_DROP_IN: &[&str] = &["redis_py.py", "node_redis.js", "ioredis.js"];
const UNDER_NATIVE_NAMES: &[&str] = &["redis_py.py", "node_redis.js"];

fn native_names(version: &'static Version) -> Builder {
    version.server().module_args("native-names user:,cart:")
}

/// Each script ends by giving every field a short deadline.
fn run_all(scripts: &[&str], arguments: &[&str], nodes: &[Server]) {
    for name in scripts {
        script::run(name, arguments, &nodes[0]);
        for node in nodes {
            node.client().wait_for("DBSIZE", "0");
        }
    }
    for node in nodes {
        assert!(node.client().info_int("xhash_expired_by_timer") >= 4);
    }
}

#[test]
fn under_drop_in() {
    if script::libraries_are_installed() {
        each_profile_where(is_6_2_or_7_2, |version| {
            run_all(UNDER_DROP_IN, &["sets"], &[drop_in(version).start()]);
        });
    }
}

#[test]
fn under_drop_in_in_a_cluster() {
    if script::libraries_are_installed() {
        each_profile_where(is_6_2_or_7_2, |version| {
            let cluster = drop_in(version).start_cluster(2, 0);
            run_all(UNDER_DROP_IN, &["cluster", "sets"], &cluster.nodes);
        });
    }
}

#[test]
fn sets_expire_under_drop_in_where_hashes_already_do() {
    if script::libraries_are_installed() {
        each_version_where(Version::has_field_expiry, |version| {
            let server = version
                .server()
                .module_args("drop-in user:default:set,user:resp2:set native-names user:");
            run_all(UNDER_NATIVE_NAMES, &["sets"], &[server.start()]);
        });
    }
}

#[test]
fn under_native_names() {
    if script::libraries_are_installed() {
        each_profile(|version| {
            run_all(UNDER_NATIVE_NAMES, &[], &[native_names(version).start()]);
        });
    }
}

#[test]
fn under_native_names_in_a_cluster_with_field_expiry() {
    if script::libraries_are_installed() {
        each_profile_where(Version::has_field_expiry, |version| {
            let cluster = native_names(version).start_cluster(2, 0);
            run_all(UNDER_NATIVE_NAMES, &["cluster"], &cluster.nodes);
        });
    }
}

#[test]
fn under_native_names_in_a_cluster_that_lacks_the_commands() {
    if !script::libraries_are_installed() {
        return;
    }
    let lacks_them = |version: &Version| !version.has_field_expiry();
    each_profile_where(lacks_them, |version| {
        let cluster = native_names(version).start_cluster(2, 0);
        run_all(UNDER_NATIVE_NAMES, &["cluster"], &cluster.nodes);

        // The names that these clients route by give the server no field expiry of its own.
        let owner = &mut cluster.nodes[cluster.owner("user:old")].client();
        let error = owner.error("HSETEX {user:old} FIELDS 1 f v");
        assert!(error.starts_with("ERR unknown command 'HSETEX'"), "{error}");
        owner.ok("HSETEX user:old EX 1000 FIELDS 1 f v");
        let error = owner.error("XHCONVERT user:old TOHASH");
        assert!(error.contains("cannot hold"), "{error}");
    });
}
