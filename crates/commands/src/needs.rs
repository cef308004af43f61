//! The commands that `rename-command` must leave alone. The module warns of them at load, the
//! tool's `doctor` checks them, and a test holds docs/server-limits.md to it.

/// Whether a loss applies to a server.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// If this command, which can stand in for it, is missing too.
    Without(&'static str),
    /// If the server has field expiry of its own.
    NativeExpiry,
    InCluster,
    OnValkey,
    /// If a command filter cannot tell which client calls.
    Before7_2,
    /// If one of these settings is in use.
    With(&'static [&'static str]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Harm {
    /// Something is slower or less tidy. Only the log tells of it.
    Slight,
    /// Something stops working. The log and `doctor` tell of it.
    Serious,
    /// Only `doctor` tells of it. The module has a warning of its own, or is not concerned.
    ForDoctor,
}

use {Harm::*, When::*};

const NATIVE_NAMES: When = With(&["drop-in", "native-names"]);

/// Commands with spaces between them, and what is lost without any one of them.
#[rustfmt::skip]
pub const NEEDS: &[(&str, When, Harm, &str)] = &[
    ("UNLINK", Always, Slight, "conversions are replicated with DEL, and the tool deletes with it"),
    ("DEL", Without("UNLINK"), Serious, "with UNLINK gone too, XHCONVERT is refused, no xset or sorted list is stored, and the tool cannot delete keys"),
    ("PEXPIREAT", Always, Serious, "XHCONVERT is refused for a key with a TTL, and key-ttl-follows is refused"),
    ("PERSIST", Always, Serious, "key-ttl-follows is refused"),
    ("HSCAN", Always, Slight, "the first deadline on a native hash replicates the whole hash"),
    ("HSET", Always, Slight, "a conversion to a native hash is replicated with HMSET"),
    ("HMSET", Without("HSET"), Serious, "with HSET gone too, an xhash cannot be converted to a native hash"),
    ("HPEXPIRETIME", NativeExpiry, Serious, "on a server with field expiry, a native hash cannot be converted to an xhash"),
    ("HPEXPIREAT", NativeExpiry, Serious, "on a server with field expiry, an xhash with deadlines cannot be converted to a native hash"),
    ("SADD", Always, Serious, "an xset cannot be converted to a native set, nor stored as one"),
    ("SREM", InCluster, Serious, "in a cluster, an xset cannot be converted to a native set, nor stored as one"),
    ("SISMEMBER", Always, Slight, "a rewritten command reads a native set whole"),
    ("XADD", With(&["expiry-stream"]), Serious, "fields that are bound for an expiry stream stay hidden, and are never reclaimed"),
    ("XTRIM", InCluster, Slight, "in a cluster, each check of an expiry stream's slot counts as a failed XADD"),
    ("MULTI", Always, Slight, "the native names are rewritten for every covered key, which is slower"),
    ("CLIENT", Before7_2, Slight, "before 7.2, the native names may be rewritten for every covered key after a transaction, which is slower"),
    ("RENAME RENAMENX", OnValkey, Slight, "on Valkey, the native names are rewritten for every covered key, which is slower"),
    ("HELLO", Without("PING"), Slight, "from 7.0, with PING gone too, a script is refused the commands whose rights xhash checks"),
    ("CONFIG", Always, Slight, "long ticks are not reported to the latency monitor"),
    ("CONFIG", OnValkey, Slight, "Valkey's import-mode is not noticed, so set active-expire no during an import"),
    ("SORT", NATIVE_NAMES, ForDoctor, "under a new name it does not take an xhash for a hash"),
    ("HDEL HEXISTS HGET HGETALL HINCRBY HINCRBYFLOAT HKEYS HLEN HMGET HMSET HSCAN HSET HSETNX HSTRLEN HVALS", NATIVE_NAMES, ForDoctor, "under a new name it does not work on an xhash"),
    ("SCARD SDIFF SDIFFSTORE SINTER SINTERSTORE SISMEMBER SMEMBERS SMOVE SPOP SRANDMEMBER SREM SSCAN SUNION SUNIONSTORE", With(&["drop-in"]), ForDoctor, "under a new name it does not work on an xset"),
    ("EVAL EVALSHA EXISTS GET PTTL SCAN TIME TYPE", Always, ForDoctor, "the tool cannot migrate keys"),
];

#[test]
fn the_manual_lists_every_need() {
    let page = include_str!("../../../docs/server-limits.md").replace('`', "");
    for (names, _, _, loss) in NEEDS {
        let row = format!("| {} | {loss} |", names.replace(' ', ", "));
        assert!(page.to_lowercase().contains(&row.to_lowercase()), "{row}");
    }
}
