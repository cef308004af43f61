//! What is measured: xhash and its peers.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use xhash_testkit::{Builder, Version};

use crate::probe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// xhash on Redis 8.8
    Xhash,
    /// The hashes and sets of Redis 8.8
    Native,
    /// xhash on Redis 7.2
    Xhash72,
    /// The hashes of Valkey 9.1
    Valkey,
    /// One string key for each field, on Redis 7.2
    Flat,
    /// Sorted sets whose scores are deadlines, on Redis 8.8
    Sorted,
    /// The native names under `drop-in *`, on Redis 7.2 unless the case names another
    DropIn,
    /// The same Redis with no module
    Bare,
    /// A module that stores nothing, on Redis 8.8 unless the case names another
    Floor,
    /// What `DropIn` is compared with where it measures its peer itself, such as `COPY`
    #[value(skip)]
    Baseline,
}

use Subject::{Bare, Baseline, DropIn, Flat, Floor, Native, Sorted, Valkey, Xhash, Xhash72};

impl Subject {
    /// Every way to give a field a deadline.
    pub const EXPIRING: &[Subject] = &[Xhash, Native, Xhash72, Valkey, Flat];
    pub const HASHES: &[Subject] = &[Xhash, Native, Xhash72, Valkey];
    pub const MODULES: &[Subject] = &[Xhash, Xhash72];
    /// The two whose ratio the targets are about.
    pub const JUDGED: &[Subject] = &[Xhash, Native];
    pub const JUDGED_AND_FLOOR: &[Subject] = &[Xhash, Native, Floor];

    /// All that a case can start.
    pub fn all() -> &'static [Subject] {
        Subject::value_variants()
    }

    pub fn title(self) -> &'static str {
        match self {
            Xhash => "xhash on 8.8",
            Native => "native 8.8",
            Xhash72 => "xhash on 7.2",
            Valkey => "native Valkey 9.1",
            Flat => "flat keys on 7.2",
            Sorted => "sorted sets on 8.8",
            DropIn => "drop-in",
            Bare => "no module",
            Floor => "floor",
            Baseline => "baseline",
        }
    }

    /// Whether its commands have the XH names.
    pub fn is_module(self) -> bool {
        Subject::MODULES.contains(&self)
    }

    /// The servers that it runs on, the usual one first.
    pub fn versions(self) -> &'static [&'static str] {
        match self {
            Xhash | Native | Sorted | Floor => &["redis-8.8"],
            Xhash72 | Flat => &["redis-7.2"],
            DropIn | Bare | Baseline => &["redis-7.2", "redis-6.2", "redis-7.0", "redis-8.8"],
            Valkey => &["valkey-9.1"],
        }
    }

    /// A server with default settings. The peers run without the module.
    pub fn server(self) -> Builder {
        self.server_on(self.versions()[0])
    }

    /// The same on another of its [`Subject::versions`].
    pub fn server_on(self, version: &str) -> Builder {
        let version = Version::named(version).expect("checked at start-up");
        let builder = version.server();
        match self {
            Xhash | Xhash72 => builder,
            DropIn | Baseline => builder.module_args("drop-in *"),
            Native | Valkey | Flat | Sorted | Bare => builder.without_module(),
            Floor => builder.without_module().config(probe::load_line()),
        }
    }

    /// The field of `INFO` that counts the expired fields that have been removed.
    pub fn expired_counter(self) -> &'static str {
        match self {
            Xhash | Xhash72 | DropIn | Baseline => "xhash_expired_fields",
            Native => "expired_subkeys",
            Valkey => "expired_fields",
            Flat | Sorted | Bare | Floor => "expired_keys",
        }
    }
}
