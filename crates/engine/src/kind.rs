//! A kind of value that a key may turn out to hold.

use crate::budget::Work;
use crate::collection::Collection;
use crate::host::{Holds, Host};
use crate::reclaim::Visit;
use crate::{follow, reclaim};
use xhash_store::EntryId;

type Visitor<H> = fn(&mut H, &<H as Host>::Name, Option<EntryId>, u64, &mut Work) -> Option<Visit>;

/// The index does not record what a key holds, so background work tries each kind in turn.
pub struct Kind<H: Host> {
    pub(crate) visit: Visitor<H>,
    pub(crate) refile: fn(&mut H, &H::Name) -> bool,
}

impl<H: Host> Kind<H> {
    pub fn of<C: Collection>() -> Self
    where
        H: Holds<C>,
    {
        Self {
            visit: reclaim::visit::<H, C>,
            refile: follow::refile::<H, C>,
        }
    }
}
