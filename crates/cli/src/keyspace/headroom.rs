//! Keeps a command's writes from filling a server to the point of eviction.

use std::fmt::Display;
use std::ops::Range;

use anyhow::{Error, Result, anyhow, ensure};
use indicatif::HumanBytes;

use crate::net::{Request, Servers, is_lost, is_refusal};
use crate::script::Script;
use crate::ui::report;

static CONVERSION_COST: Script = Script::new(include_str!("../lua/conversion_cost.lua"));

/// What even work that stores nothing can take: buffers, scripts and their garbage, and a latency
/// histogram for each command that the server has not run before. 8.8 was seen to grow by 600 KB.
const WORKING_BYTES: u64 = 768 << 10;
/// Left free besides, for the buffers of other clients and for what they write during a batch.
const RESERVE_BYTES: u64 = 256 << 10;
const RESERVE_PERCENT: u64 = 2;
/// A write's bytes may be in a client's buffer, in the key and in the replication backlog at once.
pub const COPIES: u64 = 3;
/// What a new key, its TTL and a ledger entry take beside their bytes, replication included.
const BYTES_PER_WRITE: u64 = 1024;
/// A server's table of keys doubles in one step, which takes up to this much for each key in it.
const TABLE_BYTES_PER_KEY: u64 = 19;

pub struct Headroom {
    is_watching: bool,
}

/// The memory of the primaries that have a `maxmemory`, at one moment.
pub struct Room(Vec<Memory>);

struct Memory {
    address: String,
    used: u64,
    limit: u64,
    evicts: bool,
    /// How many keys the database has, and how many of them have a TTL.
    tables: [u64; 2],
}

impl Headroom {
    /// A dry run writes nothing, so everything fits.
    pub fn new(dry_run: bool) -> Self {
        Self {
            is_watching: !dry_run,
        }
    }

    /// Hands `send` the writes in order, each time as many as fit, and fails at one that does not.
    /// `sizes` has the bytes of each write's names and values. Leading writes of size 0 need no room.
    pub fn send(
        &mut self,
        servers: &mut Servers,
        sizes: &[u64],
        mut send: impl FnMut(&mut Servers, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut sent = 0;
        while sent < sizes.len() {
            let mut count = sizes[sent..].iter().take_while(|&&size| size == 0).count();
            if count == 0 {
                let room = self.measure(servers)?;
                count = room.fitting(&sizes[sent..]);
                ensure!(count > 0, room.shortage(sizes[sent]));
            }
            send(servers, sent..sent + count)?;
            report::stop_if_failed()?;
            sent += count;
        }
        Ok(())
    }

    /// Fails if a server is so full that any work, even deleting, could make it evict.
    pub fn measure(&mut self, servers: &mut Servers) -> Result<Room> {
        let room = loop {
            match self.read(servers) {
                Err(error) if is_lost(&error) => servers.reconnect()?,
                memories => break Room(memories?),
            }
        };
        let is_at_risk = |memory: &Memory| memory.evicts && memory.free() < WORKING_BYTES;
        ensure!(!room.0.iter().any(is_at_risk), room.shortage(0));
        Ok(room)
    }

    /// If a server will not tell its memory, this warns, and from then on everything fits.
    fn read(&mut self, servers: &mut Servers) -> Result<Vec<Memory>> {
        let mut memories = Vec::new();
        let is_watching = self.is_watching;
        for node in servers.primaries().filter(|_| is_watching) {
            let info = match servers.info(node, "memory") {
                Err(error) if is_refusal(&error) => return self.give_up(error),
                info => info?,
            };
            match info.get("maxmemory") {
                None => return self.give_up("the reply shows no maxmemory"),
                Some(0) => {}
                Some(limit) => memories.push(Memory {
                    address: servers.address(node).to_string(),
                    used: (info.count("used_memory"))
                        .saturating_sub(info.count("mem_not_counted_for_evict")),
                    limit,
                    evicts: info.text("maxmemory_policy") != Some("noeviction"),
                    tables: servers.info(node, "keyspace")?.keys_and_ttls(servers.db()),
                }),
            }
        }
        Ok(memories)
    }

    fn give_up(&mut self, why: impl Display) -> Result<Vec<Memory>> {
        self.is_watching = false;
        warn_of_no_guard("INFO", why).map(|()| Vec::new())
    }

    /// The size of the write that converting each key amounts to. It is 0 for a key whose type
    /// is not in `from`, and for all keys if there is no `maxmemory`.
    pub fn conversion_sizes(
        &mut self,
        servers: &mut Servers,
        keys: &[&[u8]],
        from: &[&str],
        to_module: bool,
    ) -> Result<Vec<u64>> {
        if keys.is_empty() || !self.measure(servers)?.is_limited() {
            return Ok(vec![0; keys.len()]);
        }
        let request = |key: &&[u8]| {
            let request = Request::script(&CONVERSION_COST).key("key", key);
            request.list("from", from).arg("to_module", to_module)
        };
        let costs = servers.run_resuming::<u64>(keys.iter().map(request));
        // A conversion sends no data, so it makes one copy. A key that fails here fails again
        // when it is converted, and is reported then.
        let size = |cost: Result<u64>| cost.unwrap_or(0).div_ceil(COPIES);
        Ok(costs.into_iter().map(size).collect())
    }
}

/// Says that a command which the guard depends on was refused.
pub fn warn_of_no_guard(command: &str, why: impl Display) -> Result<()> {
    let message = format!(
        "cannot tell what fits under maxmemory, so this run could make the server evict keys: it \
         needs {command} ({why})"
    );
    report::warn_once("headroom_unknown", &message)
}

impl Room {
    pub fn is_limited(&self) -> bool {
        !self.0.is_empty()
    }

    /// How many of the leading writes fit, even if all of them go to the fullest primary.
    pub fn fitting(&self, sizes: &[u64]) -> usize {
        let mut bytes = 0;
        let fits = |&(size, writes): &(&u64, u64)| {
            bytes += size;
            (self.0.iter()).all(|memory| memory.needed(writes, bytes) <= memory.free())
        };
        sizes.iter().zip(1..).take_while(fits).count()
    }

    /// The error for a write of this size that does not fit.
    pub fn shortage(&self, size: u64) -> Error {
        let lack = |memory: &&Memory| memory.needed(1, size).saturating_sub(memory.free());
        let fullest = self.0.iter().max_by_key(lack);
        let memory = fullest.expect("only a limited room is short");
        anyhow!(
            "stopped short of maxmemory, where the server would evict keys or refuse writes (OOM): \
             {} uses {} of {}, and the next write needs {} free. Free some memory or raise \
             maxmemory, and run the command again",
            memory.address,
            HumanBytes(memory.used),
            HumanBytes(memory.limit),
            HumanBytes(memory.needed(1, size)),
        )
    }
}

impl Memory {
    fn free(&self) -> u64 {
        self.limit.saturating_sub(self.used)
    }

    fn needed(&self, writes: u64, bytes: u64) -> u64 {
        let reserve = reserve(self.limit);
        // In a cluster, a write may add its slot's ledger as well as its own key.
        let growth = self.tables.map(|keys| table_growth(keys, 2 * writes));
        reserve + writes * BYTES_PER_WRITE + bytes * COPIES + growth.iter().sum::<u64>()
    }
}

/// What is left free under this `maxmemory`.
pub fn reserve(limit: u64) -> u64 {
    WORKING_BYTES + RESERVE_BYTES + limit / 100 * RESERVE_PERCENT
}

/// Redis doubles a table that holds a power of two of keys, and Valkey one with seven times that.
fn table_growth(keys: u64, added: u64) -> u64 {
    let full_at = (keys.next_power_of_two()).min(7 * keys.div_ceil(7).next_power_of_two());
    match keys + added > full_at {
        true => (keys + added) * TABLE_BYTES_PER_KEY,
        false => 0,
    }
}
