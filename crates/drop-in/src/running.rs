//! A call of a hash or set command that may meet a native value. `serve`, `forward`, `emulate` and
//! `mixed_sets` each add a way to answer it.

use crate::native::{Holding, Native};
use crate::route::Call;
use xhash_commands::Reply;

pub(crate) struct Running<'r, H: Native> {
    pub host: &'r mut H,
    pub call: Call<'r>,
    /// The call's words as the host's own strings.
    pub names: &'r [&'r H::Name],
    pub reply: &'r mut dyn Reply,
}

impl<'r, H: Native> Running<'r, H> {
    pub fn key(&self) -> &'r H::Name {
        self.names[0]
    }

    pub fn holding(&mut self) -> Holding {
        self.host.holding(self.key())
    }

    /// Whether the key holds a native value of the command's family.
    pub fn is_native(&mut self) -> bool {
        self.holding() == Holding::Native(self.call.command.family)
    }
}
