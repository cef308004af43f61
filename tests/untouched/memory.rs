//! A request that meets the output limit takes about as much memory as with no module.
//!
//! A server's peak cannot be reset, so each test starts with the calls that may take least.

use xhash_testkit::{Command, Server, Version, args, each_version};

use crate::{Sent, has_command, with_and_without_module};

const MB: i64 = 1 << 20;

/// What two processes may differ by, when they do the same.
const NOISE: i64 = 2 * MB;

/// What resident memory may differ by beyond that, since an allocator keeps some freed pages.
const RESIDENT_NOISE: i64 = 8 * MB;

/// What the module may use for a call that it serves.
const WORKING_MEMORY: i64 = 32 * MB;

/// So many elements, of just under a megabyte each, do not fit in the working memory.
const ELEMENTS: i64 = 48;

#[test]
fn reading_a_large_hash_copies_no_values() {
    each_way(|pair| {
        pair.load((0..ELEMENTS).map(|n| args!["HSET", "h:1", format!("f{n}"), element(n)]));
        pair.load([args!["SET", "text:1", element(0)]]);
        pair.load((0..100).map(|_| args!["RPUSH", "ones", 1]));
        let all: String = (0..ELEMENTS).map(|n| format!(" f{n}")).collect();
        let repeats = " f0".repeat(100);
        for call in [
            &format!("HMGET h:1{all}"),
            &format!("HMGET h:1{repeats}"),
            "HRANDFIELD h:1 -100 WITHVALUES",
            "SORT ones BY nosort GET text:*",
            &format!("HRANDFIELD h:1 {ELEMENTS} WITHVALUES"),
            "HSCAN h:1 0 COUNT 1000",
            // Valkey itself buffers the whole of these three replies.
            "HGETALL h:1",
            "HVALS h:1",
            "SORT ones GET h:*->f0",
            &format!("HGETEX h:1 FIELDS {ELEMENTS}{all}"),
            &format!("HGETEX h:1 FIELDS 100{repeats}"),
            &format!("HGETDEL h:1 FIELDS {ELEMENTS}{all}"),
        ] {
            pair.assert_bounded(call, 0);
        }
    });
}

#[test]
fn a_draw_with_repeats_does_not_multiply_one_large_member() {
    each_way(|pair| {
        pair.load((0..200).map(|n| args!["SADD", "s", format!("short{n}")]));
        pair.load([args!["SADD", "s", element(0)]]);
        pair.assert_bounded("SRANDMEMBER s -15000", 0);
    });
}

#[test]
fn reading_a_large_set_copies_its_members_once_at_most() {
    each_way(|pair| {
        let members = || (0..ELEMENTS).map(|n| args!["SADD", "s", element(n)]);
        pair.load(members());
        for call in [
            "SMEMBERS s",
            "SRANDMEMBER s -100",
            "SSCAN s 0 COUNT 1000",
            &format!("SPOP s {}", ELEMENTS - 1),
        ] {
            pair.assert_bounded(call, 0);
        }
        pair.load(members());
        for call in [
            "SINTER s s",
            &format!("SRANDMEMBER s {ELEMENTS}"),
            "SUNION s s",
            "SDIFF s missing",
            "SORT s BY nosort",
            "SORT s BY nosort GET '#' GET '#' GET '#'",
        ] {
            pair.assert_bounded(call, ELEMENTS * MB);
        }
    });
}

#[test]
fn large_elements_are_noticed_among_many_small_ones() {
    each_version(|version| {
        let pair = Pair::start(version, Sent::InTransaction);
        let small: String = (0..4000).map(|n| format!(" {n}")).collect();
        pair.load([format!("SADD s{small}").into()]);
        pair.load((0..ELEMENTS).map(|n| args!["SADD", "s", element(n)]));
        pair.assert_bounded("SSCAN s 0 COUNT 5000", 0);
        for call in ["SRANDMEMBER s 5000", "SUNION s missing", "SORT s BY nosort"] {
            pair.assert_bounded(call, ELEMENTS * MB);
        }
        pair.load(["ZUNIONSTORE s 1 s".into()]);
        pair.assert_bounded("SORT s ALPHA", 2 * ELEMENTS * MB);
    });
}

#[test]
fn sorting_a_long_list_copies_its_elements_once_at_most() {
    const LENGTH: i64 = 1_000_000;
    /// A short string on the heap, and what points to it.
    const ONE_ELEMENT: i64 = 32;
    each_way(|pair| {
        let push = Command::from(format!("RPUSH ones{}", " 1".repeat(20_000)));
        pair.load((0..LENGTH / 20_000).map(|_| push.clone()));
        for call in ["SORT ones BY nosort", "SORT ones BY nosort GET '#' GET '#'"] {
            pair.assert_bounded(call, LENGTH * ONE_ELEMENT);
        }
    });
}

fn element(number: i64) -> Vec<u8> {
    vec![b'0' + number as u8; 1_000_000]
}

fn each_way(test: impl Fn(&Pair)) {
    each_version(|version| {
        Sent::BOTH
            .iter()
            .for_each(|&sent| test(&Pair::start(version, sent)))
    });
}

struct Pair {
    servers: [Server; 2],
    sent: Sent,
}

impl Pair {
    fn start(version: &'static Version, sent: Sent) -> Pair {
        let config = "client-output-buffer-limit normal 4mb 0 0";
        let servers = with_and_without_module(version, config);
        Pair { servers, sent }
    }

    fn load(&self, commands: impl IntoIterator<Item = Command>) {
        let mut clients = self.servers.each_ref().map(Server::client);
        for command in commands {
            for client in &mut clients {
                client.ok(&command);
            }
        }
    }

    /// `copy` is what the module may take beyond its working memory, if it serves the call.
    #[track_caller]
    fn assert_bounded(&self, call: &str, copy: i64) {
        let is_native = has_command(&self.servers[1], call);
        let what = format!("{call:.40}, {:?}", self.sent);
        let is_untouched = is_native && self.sent == Sent::Directly;
        let reply = self.sent.try_run(&mut self.servers[0].client(), call);
        // A rewritten scan takes a smaller step, as `COUNT` is only a hint.
        let must_be_dropped = !is_untouched && !call.contains("SCAN ");
        assert!(
            reply.is_err() || !must_be_dropped,
            "{what} did not meet the output limit"
        );
        if is_native {
            _ = self.sent.try_run(&mut self.servers[1].client(), call);
        }
        let allowed = if is_untouched {
            NOISE
        } else {
            WORKING_MEMORY + copy
        };
        let check = |name: &str, peak: fn(&Server) -> i64, allowed: i64| {
            let [ours, theirs] = self.servers.each_ref().map(peak);
            assert!(
                ours <= theirs + allowed,
                "{what}: {name} memory reached {} MB, and {} MB with no module",
                ours / MB,
                theirs / MB
            );
        };
        check("used", used_peak, allowed);
        check("resident", resident_peak, allowed + RESIDENT_NOISE);
    }
}

fn used_peak(server: &Server) -> i64 {
    let mut client = server.client();
    client.info_int("used_memory_peak") - client.info_int("used_memory_startup")
}

fn resident_peak(server: &Server) -> i64 {
    server.resident_peak() as i64
}
