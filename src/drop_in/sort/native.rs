//! The server's own `SORT` or `SORT_RO`, which is left to do all that it can.

use super::request::{Clause, Request, clauses, store_count};
use crate::drop_in::keyspace::refusal;
use crate::host::ServerHost;
use server_api::{Called, Rights, Str};
use std::ffi::CStr;
use std::iter;
use xhash_commands::Error;

/// It keeps the elements in their own order, whichever other `BY` there is.
const UNSORTED: [&[u8]; 2] = [b"BY", b"nosort"];

#[derive(Clone, Copy)]
pub struct Native<'w> {
    pub command: &'static CStr,
    /// Those of the call, after the command's name.
    pub words: &'w [&'w [u8]],
    /// Those of the caller, under which the server applies its rules for patterns.
    pub rights: Rights,
    /// The key holds an xset, which the server takes for a wrong type once it has judged the rest.
    pub has_xset: bool,
}

impl Native<'_> {
    /// Has the server answer the call as it is, and replicate it if it stores. For a call that only reads,
    /// 6.x would replicate an empty transaction.
    pub fn forward(self, host: &mut ServerHost) -> Result<(), Error> {
        let stores = store_count(self.words) > 0;
        let answer = host
            .server
            .call_as(self.rights, self.command, self.words, stores);
        let answer = answer.ok_or_else(|| refusal(self.command))?;
        host.server.client().relay(&answer);
        Ok(())
    }

    fn call<'a>(self, host: &mut ServerHost<'_, 'a>, words: &[&[u8]]) -> Result<Called<'a>, Error> {
        let answer = host.server.call_as(self.rights, self.command, words, false);
        let answer = answer.ok_or_else(|| refusal(self.command))?;
        match answer.error().map(Error::new) {
            Some(error) => Err(error),
            None => Ok(answer),
        }
    }

    /// Has the server judge the patterns by its ACL and cluster rules, which differ by version. It is
    /// asked for no element and to store nothing.
    pub fn check(self, host: &mut ServerHost) -> Result<(), Error> {
        let mut words = vec![self.words[0]];
        for (clause, its_words) in clauses(self.words) {
            if matches!(clause, Clause::By(_) | Clause::Get(_)) {
                words.extend(its_words);
            }
        }
        words.extend(UNSORTED);
        words.extend([&b"LIMIT"[..], b"0", b"0"]);
        match self.call(host, &words) {
            Err(error) if self.has_xset && error == Error::WRONG_TYPE => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// All the elements, in the order in which the key holds them.
    pub fn elements<'a>(self, host: &mut ServerHost<'_, 'a>) -> Result<Called<'a>, Error> {
        self.call(host, &[&self.words[..1], &UNSORTED].concat())
    }

    /// The elements that `request` selects, in its order.
    pub fn sorted<'a>(
        self,
        host: &mut ServerHost<'_, 'a>,
        request: &Request,
    ) -> Result<Called<'a>, Error> {
        let (offset, count) = request.limit.unwrap_or((0, -1));
        let (offset, count) = (offset.to_string(), count.to_string());
        let key = self.words[0];
        let mut words = vec![key, b"LIMIT", offset.as_bytes(), count.as_bytes()];
        match request.by {
            _ if request.is_unsorted => words.extend(UNSORTED),
            Some(pattern) => words.extend([b"BY", pattern]),
            None => {}
        }
        words.extend(request.is_descending.then_some(&b"DESC"[..]));
        words.extend(request.is_alpha.then_some(&b"ALPHA"[..]));
        self.call(host, &words)
    }

    /// Runs a call that has `STORE` for its first element only, or for none, and does not replicate it.
    /// Returns the length of the list that it left, or `None` for an xset or if it [cannot be
    /// routed](Self::is_unroutable).
    pub fn store_sample(
        self,
        host: &mut ServerHost,
        destination: &Str,
        is_empty: bool,
    ) -> Result<Option<i64>, Error> {
        if self.has_xset {
            return Ok(None);
        }
        let limit: [&[u8]; 3] = [b"LIMIT", b"0", if is_empty { b"0" } else { b"1" }];
        match self.call(host, &[self.words, &UNSORTED, &limit].concat()) {
            Ok(answer) => Ok(Some(answer.integer().unwrap_or(0))),
            Err(error) if self.is_unroutable(host, &error, Some(destination)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the server refused a call because one of its keys is missing. It does while their slot
    /// migrates, even if the running transaction has only just deleted that key.
    pub fn is_unroutable(
        self,
        host: &mut ServerHost,
        error: &Error,
        destination: Option<&Str>,
    ) -> bool {
        let mut keys = iter::once(host.arguments.strings[0]).chain(destination);
        *error == refusal(self.command)
            && host.server.is_cluster()
            && keys.any(|key| host.peek(key).is_missing())
    }
}
