//! The one place where a change leaves the module: the index, replicas and the AOF, the expiry
//! stream, watchers and subscribers. Commands and the timer both end here.

use crate::expiry::{follow, stream, timer};
use crate::notify;
use crate::server::{self, Arguments, Context, OpenKey, Str};
use crate::stats::{self, Cause};
use xhash_commands::Key;
use xhash_store::Hash;

pub struct Commit<'a> {
    pub context: Context<'a>,
    pub name: Str<'a>,
    /// Those of the command, whose strings replication can share.
    pub arguments: Arguments<'a>,
    /// The command is its own effect, which saves building another.
    pub verbatim: bool,
    pub log: Option<stream::Log>,
    pub cause: Cause,
}

impl Commit<'_> {
    /// Returns the hash that `open` lent to `key`, and publishes what was done to it.
    #[inline(always)]
    pub fn finish(self, mut open: OpenKey, key: &mut Key) {
        match key.take_hash() {
            Some(hash) if key.change().is_empty() => open.put_back(hash),
            Some(hash) => self.publish(open, key, hash),
            None => {}
        }
    }

    #[inline(never)]
    fn publish(mut self, mut open: OpenKey, key: &Key, mut hash: Hash) {
        let (context, name, change) = (self.context, self.name, key.change());
        // Without key events, a write is the first news of a RENAME or MOVE.
        let files =
            change.needs_filing(&hash) || (hash.entry_id().is_some() && !server::has_key_events());
        if files {
            follow::file(&mut hash, context.db(), name.bytes());
        }
        timer::note_written(|| change.written());
        if self.verbatim {
            context.replicate_verbatim();
        } else {
            change.encode(&hash, &mut |command, words| {
                context.replicate(command, name.bytes(), words, &mut self.arguments)
            });
        }
        let emptied = hash.is_empty();
        open.put_back(hash);
        open.close_modified(context);

        // From here on the server may re-enter the module.
        if !change.expired.is_empty() {
            stats::count_expired(self.cause, change.expired.len());
            if let Some(log) = &self.log {
                log.append(context, name, &change.expired);
            }
        }
        notify::announce(context, name, change, key.clock().replaying);
        if emptied {
            context.notify_deleted(name);
        }
        if files {
            timer::schedule(context);
        }
    }
}
