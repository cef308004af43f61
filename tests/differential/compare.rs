//! When two replies count as the same: exactly, but for field order, chance and the passing of time.

use std::time::Duration;

use xhash_testkit::{Command, Reply};

use crate::name_of;
use crate::times::STRIDE_MS;

pub struct Comparison {
    start: i64,
    /// What xhash has in front of a native command's name.
    prefix: String,
    /// The longest time so far between the two servers running the same command.
    skew_ms: i64,
}

impl Comparison {
    pub fn new(start: i64, prefix: &str) -> Comparison {
        Comparison {
            start,
            prefix: prefix.to_lowercase(),
            skew_ms: 0,
        }
    }

    pub fn allow_clock_skew(&mut self, skew: Duration) {
        self.skew_ms = self.skew_ms.max(skew.as_millis() as i64 + 2);
    }

    pub fn agree(&self, command: &Command, native: &Reply, xhash: &Reply) -> bool {
        let name = name_of(command);
        if let Reply::Error(text) = native {
            let quoted = name.to_lowercase();
            let renamed = text.replace(
                &format!("'{quoted}'"),
                &format!("'{}{quoted}'", self.prefix),
            );
            return *xhash == Reply::Error(renamed);
        }
        if xhash.is_error() {
            return false;
        }
        match name.as_str() {
            "HTTL" => self.times_agree(native, xhash, 1000, |_| true),
            "HPTTL" => self.times_agree(native, xhash, 1, |_| true),
            "HEXPIRETIME" => self.times_agree(native, xhash, 1000, |t| self.was_relative(t)),
            "HPEXPIRETIME" => self.times_agree(native, xhash, 1, |t| self.was_relative(t)),
            "HKEYS" | "HVALS" => sorted(native, 1) == sorted(xhash, 1),
            "HGETALL" => sorted(native, 2) == sorted(xhash, 2),
            "SMEMBERS" | "SINTER" | "SUNION" | "SDIFF" => native.sorted() == xhash.sorted(),
            "HRANDFIELD" | "SRANDMEMBER" | "SPOP" => shape(native) == shape(xhash),
            "HSCAN" | "SSCAN" => scans_agree(command, native, xhash),
            // An aborted EXEC is a null array only in RESP2.
            "EXEC" => native.is_nil() == xhash.is_nil(),
            _ => native == xhash,
        }
    }

    fn was_relative(&self, deadline_ms: i64) -> bool {
        (deadline_ms - self.start).rem_euclid(STRIDE_MS) < STRIDE_MS / 4
    }

    fn times_agree(
        &self,
        native: &Reply,
        xhash: &Reply,
        unit_ms: i64,
        depends_on_clock: impl Fn(i64) -> bool,
    ) -> bool {
        let slack = (self.skew_ms + unit_ms - 1) / unit_ms;
        let agree = |(&native, xhash): (&i64, i64)| {
            let is_inexact = native > 0 && depends_on_clock(native * unit_ms);
            (native - xhash).abs() <= if is_inexact { slack } else { 0 }
        };
        shape(native) == shape(xhash) && native.ints().iter().zip(xhash.ints()).all(agree)
    }
}

/// Only whole scans can be compared, since each side has its own cursors.
fn scans_agree(command: &Command, native: &Reply, xhash: &Reply) -> bool {
    let ([native_cursor, native], [xhash_cursor, xhash]) = (native.items(), xhash.items()) else {
        return false;
    };
    let is_whole =
        command.0[2] == b"0" && native_cursor.text() == "0" && xhash_cursor.text() == "0";
    let has_values = name_of(command) == "HSCAN"
        && !(command.0.iter()).any(|word| word.eq_ignore_ascii_case(b"NOVALUES"));
    let width = if has_values { 2 } else { 1 };
    shape(native_cursor) == shape(xhash_cursor)
        && (!is_whole || sorted(native, width) == sorted(xhash, width))
}

/// The reply with its entries, each `width` items of an array, in order.
fn sorted(reply: &Reply, width: usize) -> Reply {
    match reply {
        Reply::Array(items) => {
            let mut entries: Vec<_> = items.chunks(width).collect();
            entries.sort();
            Reply::Array(entries.concat())
        }
        Reply::Map(entries) => {
            let mut entries = entries.clone();
            entries.sort();
            Reply::Map(entries)
        }
        other => other.clone(),
    }
}

/// The reply's types and lengths, without its contents.
fn shape(reply: &Reply) -> Reply {
    match reply {
        Reply::Bulk(_) => Reply::Bulk(Vec::new()),
        Reply::Int(_) => Reply::Int(0),
        Reply::Array(items) => Reply::Array(items.iter().map(shape).collect()),
        Reply::Set(items) => Reply::Set(items.iter().map(shape).collect()),
        other => other.clone(),
    }
}
