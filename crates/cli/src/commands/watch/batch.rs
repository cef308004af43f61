//! Commands on many streams at once, in which trouble with one stream does not stop the others.

use anyhow::{Error, Result};
use redis::FromRedisValue;

use crate::net::{Refused, Request, Servers, has_code};

/// Whether the stream or its group has been deleted, or something else has taken its key.
fn is_gone(error: &Error) -> bool {
    let lacks_key = |refused: &Refused| {
        refused.details == "no such key" || refused.details.contains("requires the key to exist")
    };
    has_code(error, &["NOGROUP", "WRONGTYPE"]) || error.downcast_ref().is_some_and(lacks_key)
}

pub struct Batch<'a> {
    pub servers: &'a mut Servers,
    /// The first one.
    failure: Option<Error>,
}

impl<'a> Batch<'a> {
    pub fn new(servers: &'a mut Servers) -> Self {
        let failure = None;
        Self { servers, failure }
    }

    /// Sends a request for each item, and pairs the items with the replies that are not errors.
    pub fn ask<I, T: FromRedisValue>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        request: impl Fn(&I) -> Request,
    ) -> Vec<(I, T)> {
        let replies = self.try_each(items, request);
        let accepted = |(item, reply)| Some((item, self.accept(reply)?));
        replies.into_iter().filter_map(accepted).collect()
    }

    /// As [`Batch::ask`], for a caller that looks at the errors before it accepts the replies.
    pub fn try_each<I, T: FromRedisValue>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        request: impl Fn(&I) -> Request,
    ) -> Vec<(I, Result<T>)> {
        let items = Vec::from_iter(items);
        let replies = self.servers.run_each(items.iter().map(request));
        items.into_iter().zip(replies).collect()
    }

    /// Keeps an error for [`Batch::finish`]. A stream that is gone is none: it has nothing to handle.
    pub fn accept<T>(&mut self, reply: Result<T>) -> Option<T> {
        match reply {
            Ok(reply) => return Some(reply),
            Err(error) if is_gone(&error) => {}
            Err(error) => _ = self.failure.get_or_insert(error),
        }
        None
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}
