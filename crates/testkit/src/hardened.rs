//! The hardened profile: a server set up as a careful operator sets it up.

use crate::{Builder, Server, Version};

/// Commands that go by a secret name, which the kit's clients send in their place.
const RENAMED: [&str; 7] = [
    "CONFIG", "DEBUG", "FLUSHALL", "FLUSHDB", "KEYS", "MODULE", "SHUTDOWN",
];

const DISABLED: [&str; 3] = ["MONITOR", "SLAVEOF", "UNLINK"];

pub(crate) const MAXMEMORY: &str = "256mb";

/// A hardened primary and its replica. Made by [`Builder::start_hardened`].
pub struct Hardened {
    pub primary: Server,
    pub replica: Server,
}

impl Hardened {
    /// The application's ACL user, as whom [`Server::client`] logs in.
    pub const USER: &str = "app";
    pub const PASSWORD: &str = "app-password";

    /// Asserts that the primary, the replica and a restart from the primary's AOF have the same
    /// digest. Fields and keys may be falling due, but no other client may be writing.
    ///
    /// The primary is restarted, so its clients must connect again. On return the replica is in sync.
    #[track_caller]
    pub fn assert_copies_agree(&mut self) {
        self.primary.assert_copies_agree(&self.replica);
        self.primary.restart();
        self.primary.remove_marker();
        self.replica.catch_up_with(&self.primary);
    }
}

impl Builder {
    /// Starts a [hardened](Builder::hardened) primary, and a replica with the same configuration.
    #[track_caller]
    pub fn start_hardened(self) -> Hardened {
        let builder = self.hardened();
        let (primary, replica) = (builder.clone().start_alone(), builder.start_alone());
        replica.follow(&primary);
        Hardened { primary, replica }
    }
}

/// The name that a hardened server has for this command, if it is a secret one.
pub(crate) fn secret_name(command: &[u8]) -> Option<String> {
    let is_it = |name: &&str| name.as_bytes().eq_ignore_ascii_case(command);
    let name = RENAMED.into_iter().find(is_it)?;
    Some(format!("SECRET-{name}"))
}

/// The profile's lines of redis.conf.
pub(crate) fn config(version: &Version) -> Vec<String> {
    let (user, password) = (Hardened::USER, Hardened::PASSWORD);
    let channels = if version.at_least(6, 2) { "&*" } else { "" };
    let mut lines = vec![
        "appendonly yes".to_owned(),
        // Some servers replay the AOF's transactions with this user's rights, even if it is off.
        format!("user default off ~* {channels} +@all"),
        format!("user {user} on >{password} ~* {channels} +@all -sync -psync -replconf"),
        "user replicator on >replicator-password +psync +replconf +ping".to_owned(),
        "masteruser replicator\nmasterauth replicator-password".to_owned(),
        "client-output-buffer-limit normal 32mb 16mb 10".to_owned(),
        format!("maxmemory {MAXMEMORY}\nmaxmemory-policy allkeys-lru"),
        "io-threads 2".to_owned(),
    ];
    if version.is_valkey() {
        // Otherwise Valkey itself replicates these deletions as UNLINK, which is disabled.
        let causes = ["expire", "eviction", "server-del"];
        lines.extend(causes.map(|cause| format!("lazyfree-lazy-{cause} no")));
        // A first sync through the disk takes it a second longer.
        lines.push("repl-diskless-load on-empty-db".to_owned());
    } else if !version.at_least(8, 0) {
        lines.push("io-threads-do-reads yes".to_owned());
    }
    for name in RENAMED {
        let secret = secret_name(name.as_bytes()).expect("a renamed command");
        lines.push(format!("rename-command {name} {secret}"));
    }
    lines.extend(DISABLED.map(|name| format!("rename-command {name} \"\"")));
    lines
}
