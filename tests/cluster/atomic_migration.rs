//! Atomic slot migration, which Redis 8.8 and Valkey 9 each do in their own way.

use crate::slots;
use xhash_testkit::load::{self, Ack, Load, assert_in_step, entries};
use xhash_testkit::{Cluster, Family, Version, each_version_where, wait_until, with_expiry_stream};

/// The first primary of two starts with all slots up to this one.
const LAST: i64 = 8191;
/// A hash tag among them.
const TAG: &str = "{b}";

fn migrates_atomically(version: &Version) -> bool {
    version.has_field_expiry() && (version.is_valkey() || version.at_least(8, 4))
}

/// Of the slots from 1 to `LAST`. Slot 0 stays, since a primary with none would become a replica.
struct Migration<'a> {
    cluster: &'a Cluster,
    from: usize,
    to: usize,
}

impl Migration<'_> {
    /// Gives the source one command on Valkey, or the target another on Redis.
    fn order(&self, valkey: &str, redis: &str) {
        let nodes = &self.cluster.nodes;
        match nodes[0].version().is_valkey() {
            true => nodes[self.from].client().ok(valkey),
            false => nodes[self.to].client().ok(redis),
        };
    }

    fn start(&self) {
        let target = self.cluster.id(self.to);
        self.order(
            &format!("CLUSTER MIGRATESLOTS SLOTSRANGE 1 {LAST} NODE {target}"),
            &format!("CLUSTER MIGRATION IMPORT 1 {LAST}"),
        );
    }

    /// Starts a migration that copies every key, but never hands the slots over.
    fn start_held(&self) {
        if !self.cluster.nodes[0].version().is_valkey() {
            let mut source = self.cluster.nodes[self.from].client();
            source.ok("CONFIG SET cluster-slot-migration-write-pause-timeout 600000");
        }
        self.order(
            "DEBUG SLOTMIGRATION PREVENT-PAUSE 1",
            "DEBUG ASM-FAILPOINT import-main-channel takeover",
        );
        self.start();
    }

    fn cancel(&self) {
        let [mut source, mut target] =
            [self.from, self.to].map(|node| self.cluster.nodes[node].client());
        if self.cluster.nodes[0].version().is_valkey() {
            source.ok("CLUSTER CANCELSLOTMIGRATIONS");
            source.ok("DEBUG SLOTMIGRATION PREVENT-PAUSE 0");
        } else {
            target.ok("CLUSTER MIGRATION CANCEL ALL");
            source.ok("CLUSTER MIGRATION CANCEL ALL");
            target.ok("DEBUG ASM-FAILPOINT '' ''");
        }
    }

    fn wait(&self) {
        slots::wait_for_owner(self.cluster, LAST, self.to);
    }
}

#[test]
fn the_target_reclaims_only_once_it_owns_the_slots() {
    each_version_where(migrates_atomically, |version| {
        let cluster = with_expiry_stream(version, "").start_cluster(2, 1);
        let [
            mut source,
            mut target,
            mut source_replica,
            mut target_replica,
        ] = [0, 1, 2, 3].map(|node| cluster.nodes[node].client());
        source.ok("XHCONFIG SET active-expire no");
        // A field with no stream has nothing else to hold it back.
        for (key, count) in [("user:", 3), ("plain:", 3), ("user:large:", 2000)] {
            source.fill(&format!("{key}{TAG}"), "live", 1, "PXAT 70000000000000");
            source.fill_expired(&format!("{key}{TAG}"), "expired", count);
        }
        let migration = Migration {
            cluster: &cluster,
            from: 0,
            to: 1,
        };

        migration.start_held();
        target.wait_for_info("xhash_indexed_keys", 3);
        let ticks = target.info_int("xhash_expire_ticks");
        wait_until("the timer has come back to the keys", || {
            target.info_int("xhash_expire_ticks") > ticks + 1
                || target.info_int("xhash_expired_fields") > 0
        });
        assert_eq!(target.info_int("xhash_expired_fields"), 0);

        migration.cancel();
        for client in [&mut target, &mut target_replica] {
            client.wait_for_info("xhash_indexed_keys", 0);
        }
        assert_eq!(source.info_int("xhash_indexed_keys"), 3);

        migration.start();
        migration.wait();
        target.wait_for_info("xhash_expired_by_timer", 2006);
        assert_eq!(entries(&cluster.nodes[1]).len(), 2003);
        assert_eq!(
            assert_in_step(&cluster.nodes[1], &[&cluster.nodes[3]]).len(),
            3
        );
        for client in [&mut source, &mut source_replica] {
            client.wait_for_info("xhash_indexed_keys", 0);
            assert_eq!(client.info_int("xhash_expired_fields"), 0);
        }
        for client in [&mut source, &mut target] {
            assert_eq!(client.info_int("xhash_stream_lost_fields"), 0);
        }

        // The replica followed the import too, and must know that it is over.
        slots::fail_over(&cluster, 3, LAST);
        target_replica.fill(&format!("new:{TAG}"), "f", 1, "PX 1");
        target_replica.wait_for_info("xhash_expired_by_timer", 1);
    });
}

#[test]
fn an_import_keeps_sets_whole_and_takes_no_default_ttl() {
    each_version_where(migrates_atomically, |version| {
        let cluster = version
            .server()
            .module_args("drop-in *")
            .start_cluster(2, 0);
        let [mut source, mut target] = [0, 1].map(|node| cluster.nodes[node].client());
        target.ok("CONFIG SET xhash.default-ttl *=1000");
        source.fill(&format!("xhash:{TAG}"), "f", 2000, "");
        source.load((0..2000).map(|field| format!("HSET native:{TAG} f{field} v")));
        source.fill_as(
            Family::Set,
            &format!("timed:{TAG}"),
            "m",
            2000,
            "PXAT 9000000000000",
        );
        source.ok(format!("XSUNIONSTORE lasting:{TAG} timed:{TAG}"));
        let migration = Migration {
            cluster: &cluster,
            from: 0,
            to: 1,
        };
        let digests = format!("DEBUG DIGEST-VALUE timed:{TAG} lasting:{TAG}");
        let sets = source.ok(&digests);
        migration.start();
        migration.wait();
        assert_eq!(target.ok(&digests), sets);
        for key in ["xhash", "native"] {
            target.check(format!("HTTL {key}:{TAG} FIELDS 1 f7"), "[-1]");
        }
        target.ok(format!("HSET native:{TAG} f7 v"));
        assert!(target.ints(format!("HTTL native:{TAG} FIELDS 1 f7"))[0] > 0);
    });
}

#[test]
fn migrating_under_load_loses_nothing() {
    each_version_where(migrates_atomically, |version| {
        let cluster = with_expiry_stream(version, "").start_cluster(2, 1);
        assert!(load::tags().any(|tag| cluster.owner(&tag) == 0));
        let load = Load::start(&cluster.nodes, Ack::Primary);
        for node in &cluster.nodes {
            // Fields expire at the source while its snapshot is under way.
            node.client().ok("CONFIG SET rdb-key-save-delay 30000");
        }
        for (from, to) in [(0, 1), (1, 0), (0, 1)] {
            let migration = Migration {
                cluster: &cluster,
                from,
                to,
            };
            migration.start();
            migration.wait();
            load.advance();
        }
        slots::audit(&cluster, &load.finish());
    });
}

/// Redis can delete the keys left behind a few at a time, while the timer runs.
#[test]
fn the_source_leaves_keys_that_await_trimming_alone() {
    let applies = |version: &Version| migrates_atomically(version) && !version.is_valkey();
    each_version_where(applies, |version| {
        let cluster = with_expiry_stream(version, "").start_cluster(2, 0);
        let [mut source, mut target] = [0, 1].map(|node| cluster.nodes[node].client());
        source.ok("XHCONFIG SET active-expire no");
        source.ok("DEBUG ASM-TRIM-METHOD active -1");
        for key in ["user:", "plain:"] {
            source.fill_expired(&format!("{key}{TAG}"), "f", 3);
        }
        let migration = Migration {
            cluster: &cluster,
            from: 0,
            to: 1,
        };
        migration.start();
        migration.wait();
        source.ok("XHCONFIG SET active-expire yes");
        wait_until("the timer has run", || {
            source.info_int("xhash_expire_ticks") > 0
        });
        assert_eq!(source.info_int("xhash_indexed_keys"), 2);

        source.ok("DEBUG ASM-TRIM-METHOD active 0");
        source.wait_for_info("xhash_indexed_keys", 0);
        assert_eq!(source.info_int("xhash_expired_fields"), 0);
        target.wait_for_info("xhash_expired_fields", 6);
        assert_eq!(entries(&cluster.nodes[1]).len(), 3);
    });
}
