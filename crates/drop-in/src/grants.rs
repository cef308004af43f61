//! The hash and set commands that each ACL user has proved to be allowed. Asking the server on every call would
//! cost a fifth of the command.

use std::collections::BTreeMap;
use xhash_commands::{COMMANDS, Command};

/// A call that changes the rules may be queued or held. It has surely run once this many reviews in a
/// row have found nothing to hold it.
const QUIET_REVIEWS: u8 = 2;

pub struct Grants {
    /// For each row of the table, whether its X name is allowed and whether its native name. `None` for a
    /// user whose rights may depend on the key.
    users: BTreeMap<Vec<u8>, Option<[[bool; 2]; COMMANDS.len()]>>,
    quiet_reviews: u8,
}

impl Grants {
    pub const DISTRUSTED: Self = Self {
        users: BTreeMap::new(),
        quiet_reviews: 0,
    };
    /// For a server that has had no client.
    pub const TRUSTED: Self = Self {
        users: BTreeMap::new(),
        quiet_reviews: QUIET_REVIEWS,
    };

    /// The rules may be about to change.
    pub fn distrust(&mut self) {
        *self = Self::DISTRUSTED;
    }

    pub fn review(&mut self, is_quiet: bool) {
        if self.quiet_reviews < QUIET_REVIEWS {
            self.quiet_reviews = if is_quiet { self.quiet_reviews + 1 } else { 0 };
        }
    }

    #[inline]
    pub fn is_trusted(&self) -> bool {
        self.quiet_reviews == QUIET_REVIEWS
    }

    #[inline]
    pub fn has(&self, user: &[u8], row: usize, command: &Command) -> bool {
        let name = usize::from(command.has_native_name());
        matches!(self.users.get(user), Some(Some(rows)) if rows[row][name])
    }

    pub fn add(
        &mut self,
        user: &[u8],
        row: usize,
        command: &Command,
        goes_by_command_alone: impl FnOnce() -> bool,
    ) {
        let none_yet = || goes_by_command_alone().then_some([[false; 2]; COMMANDS.len()]);
        if self.is_trusted()
            && let Some(rows) = self.users.entry(user.into()).or_insert_with(none_yet)
        {
            rows[row][usize::from(command.has_native_name())] = true;
        }
    }
}
