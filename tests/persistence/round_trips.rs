//! RDB, DUMP and RESTORE, and the AOF keep every field, value and deadline.

use xhash_testkit::{
    AOF, Client, Family, HASH_SIZES, Restate, Server, Snapshot, Version, args, each_version,
};

const DATABASES: [u32; 2] = [3, 0];
const EXPIRED_FIELDS: usize = DATABASES.len() * 4 * (HASH_SIZES[0] + HASH_SIZES[1]);

/// Hashes and sets of every shape, made by several kinds of write.
fn populate(client: &mut Client) {
    for db in DATABASES {
        client.ok(args!["SELECT", db]);
        for size in [1, 33, 1200] {
            client.fill(&format!("none:{size}"), "f", size, "");
            client.fill(&format!("all:{size}"), "f", size, "PX 123456789");
            client.fill_as(
                Family::Set,
                &format!("set:{size}"),
                "m",
                size,
                "PX 123456789",
            );
            client.fill_as(
                Family::Set,
                &format!("set:{size}"),
                "lasting",
                size / 3 + 1,
                "",
            );
            client.load((0..size).map(|number| {
                let time = if number % 3 == 0 {
                    "".into()
                } else {
                    format!("PX {}", 9_000_000 + number)
                };
                format!("XHSETEX some:{size} {time} FIELDS 1 f{number} {db}")
            }));
        }
        let (long, huge) = (vec![0xff_u8; 128], vec![b'v'; 200_000]);
        client.load([
            args![
                "XHSETEX",
                b"\0odd\xff",
                "EX",
                9000,
                "FIELDS",
                3,
                "",
                "",
                long,
                huge,
                huge,
                long
            ],
            args![
                "XHSETEX",
                "",
                "PXAT",
                (1_i64 << 46) - 1,
                "FIELDS",
                1,
                "\r\n",
                "\0"
            ],
        ]);
        client.ok(args![
            "XSADDEX",
            b"\0set\xff",
            "EX",
            9000,
            "MEMBERS",
            3,
            "",
            long,
            huge
        ]);
        client.load([
            "XSPOP set:1200 100",
            "XSMOVE set:33 moved m7",
            "XSPERSIST set:33 MEMBERS 1 m8",
            "XSDIFFSTORE stored set:1200 set:33",
            "XHSETEX edited EX 9000 FIELDS 6 int 1 float 0.1 slid v kept v taken v gone v",
            "XHINCRBY edited int 5",
            "XHINCRBYFLOAT edited float 0.2",
            "XHGETEX edited EX 20000 FIELDS 1 slid",
            "XHPERSIST edited FIELDS 1 kept",
            "XHGETDEL edited FIELDS 1 taken",
            "XHEXPIRE edited 0 FIELDS 1 gone",
            "EXPIRE edited 100000",
        ]);
    }
}

/// What must survive.
struct Contents {
    snapshot: Snapshot,
    digest: String,
}

impl Contents {
    fn of(server: &Server) -> Contents {
        let snapshot = server.snapshot();
        assert!(snapshot.len() > 7000);
        Contents {
            snapshot,
            digest: server.client().text("DEBUG DIGEST"),
        }
    }

    #[track_caller]
    fn assert_held_by(&self, server: &Server) {
        let mut client = server.client();
        self.snapshot.assert_same(&server.snapshot());
        assert_eq!(client.text("DEBUG DIGEST"), self.digest);
        assert!(client.int("TTL edited") > 90_000);
    }
}

fn start_with_aof(version: &'static Version, preamble: &str) -> Server {
    let config = format!("{AOF}\naof-use-rdb-preamble {preamble}");
    version
        .server()
        .module_args("active-expire no")
        .config(config)
        .start()
}

#[test]
fn an_rdb_keeps_everything() {
    each_version(|version| {
        let mut server = version.start();
        let mut client = server.client();
        populate(&mut client);
        let contents = Contents::of(&server);

        client.ok("BGSAVE");
        client.wait_for_info("rdb_changes_since_last_save", 0);
        server.restart();
        contents.assert_held_by(&server);

        server.client().ok("DEBUG RELOAD");
        contents.assert_held_by(&server);
    });
}

#[test]
fn an_aof_keeps_everything_as_written_and_as_rewritten() {
    each_version(|version| {
        for preamble in ["yes", "no"] {
            let mut server = start_with_aof(version, preamble);
            populate(&mut server.client());
            let contents = Contents::of(&server);
            server.restart();
            contents.assert_held_by(&server);

            server.client().rewrite_aof();
            server
                .client()
                .ok("XHSETEX edited PX 7654321 FIELDS 1 after-rewrite v");
            let contents = Contents::of(&server);
            server.restart();
            contents.assert_held_by(&server);
        }
    });
}

#[test]
fn a_dump_restores_under_another_name_and_on_another_server() {
    each_version(|version| {
        let (source, target) = (version.start(), version.start());
        let (mut from, mut to) = (source.client(), target.client());
        populate(&mut from);
        for db in DATABASES {
            from.ok(args!["SELECT", db]);
            to.ok(args!["SELECT", db]);
            for key in from.ok("KEYS *").items().iter().map(|key| key.bytes()) {
                let ttl = from.int(args!["PTTL", key]).max(0);
                to.ok(args![
                    "RESTORE",
                    "staging",
                    ttl,
                    from.ok(args!["DUMP", key]).bytes()
                ]);
                to.ok(args!["RENAME", "staging", key]);
            }
        }
        Contents::of(&source).assert_held_by(&target);
    });
}

/// Leaves `EXPIRED_FIELDS` unreclaimed, half of them in keys that have nothing else.
fn plant_expired_fields(client: &mut Client) {
    for db in DATABASES {
        client.ok(args!["SELECT", db]);
        for (family, size) in Family::ALL
            .map(|f| HASH_SIZES.map(|size| (f, size)))
            .concat()
        {
            let [mixed, expired] = ["mixed", "expired"].map(|k| format!("{k}:{family:?}:{size}"));
            client.ok(family.restate(format!("XHSET {mixed} lasting v")));
            client.fill_expired_as(family, &mixed, "d", size);
            client.fill_expired_as(family, &expired, "d", size);
        }
    }
}

#[track_caller]
fn assert_timer_finds_expired_fields(server: &Server) {
    let mut client = server.client();
    client.check("DBSIZE", "8");
    client.ok("XHCONFIG SET active-expire yes");
    client.wait_for_info("xhash_expired_by_timer", EXPIRED_FIELDS);
    for db in DATABASES {
        client.ok(args!["SELECT", db]);
        client.check("DBSIZE", "4");
    }
    assert_eq!(server.snapshot().len(), DATABASES.len() * 4);
}

#[test]
fn loading_an_rdb_rebuilds_the_index() {
    each_version(|version| {
        let mut server = version.server().module_args("active-expire no").start();
        plant_expired_fields(&mut server.client());
        server.client().ok("SAVE");
        server.restart();
        server.client().ok("DEBUG RELOAD");
        assert_timer_finds_expired_fields(&server);
    });
}

#[test]
fn loading_an_aof_rebuilds_the_index_and_replays_reclaims() {
    each_version(|version| {
        for (preamble, is_rewritten) in [("no", false), ("no", true), ("yes", true)] {
            let mut server = start_with_aof(version, preamble);
            plant_expired_fields(&mut server.client());
            if is_rewritten {
                server.client().rewrite_aof();
            }
            server.restart();
            assert_timer_finds_expired_fields(&server);

            let digest = server.client().ok("DEBUG DIGEST");
            server.restart();
            assert_eq!(server.client().ok("DEBUG DIGEST"), digest);
        }
    });
}

#[test]
fn an_rdb_needs_the_module_only_while_it_holds_an_xhash_or_xset() {
    each_version(|version| {
        let mut server = version.start();
        server
            .client()
            .load(["SET plain v", "XHSETEX h EX 9000 FIELDS 1 f v", "SAVE"]);
        let refusal = server.try_restart_with(|server| server.without_module());
        assert!(refusal.is_err_and(|log| log.contains("xhash-ttl")));

        server.restart_with(|server| server.module_args(""));
        server.client().load(["DEL h", "XSADD s m", "SAVE"]);
        let refusal = server.try_restart_with(|server| server.without_module());
        assert!(refusal.is_err_and(|log| log.contains("xhash-set")));

        server.restart_with(|server| server.module_args(""));
        server.client().load(["DEL s", "SAVE"]);
        server.restart_with(|server| server.without_module());
        server.client().check("KEYS *", r#"["plain"]"#);
    });
}
