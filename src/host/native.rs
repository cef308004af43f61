//! A real server's own values and commands.

use super::ServerHost;
use crate::data_type::{Xhash, Xset};
use server_api::{Answer, KeyType, OwnedStr, Str, Touch, Usage, log, parse_as_c, parse_as_server};
use std::cmp::Ordering;
use std::ffi::{CStr, CString};
use xhash_commands::{Error, Family, Reply};
use xhash_drop_in::sort::Sorter;
use xhash_drop_in::{Failure, Features, Holding, Manner, Native};

/// For a hash this large, asking `INFO` is quicker than asking about each field.
const MANY_FIELDS: usize = 4096;

fn relay(answer: &Answer, reply: &mut dyn Reply) {
    if let Some(bytes) = answer.bytes() {
        match answer.is_status() {
            true => reply.status(&CString::new(bytes).unwrap_or_default()),
            false => reply.bulk(bytes),
        }
    } else if let Some(number) = answer.integer() {
        reply.integer(number);
    } else if let Some(elements) = answer.elements() {
        reply.array(elements.len());
        elements.iter().for_each(|element| relay(element, reply));
    } else {
        reply.null();
    }
}

impl Native for ServerHost<'_, '_> {
    type Usage = Usage;

    #[inline]
    fn features(&self) -> Features {
        self.state().server.features.get()
    }

    fn has_command(&mut self, name: &CStr) -> bool {
        !self.state().server.lacks(name) && self.server.has_command(name)
    }

    fn report_failure(&self, command: &CStr) {
        log::failure(&command.to_string_lossy());
    }

    fn holding(&mut self, key: &Str) -> Holding {
        let key = self.peek(key);
        match key.key_type() {
            KeyType::Missing => Holding::Nothing,
            KeyType::Hash => Holding::Native(Family::Hash),
            KeyType::Set => Holding::Native(Family::Set),
            KeyType::String => Holding::String,
            KeyType::List => Holding::List,
            KeyType::SortedSet => Holding::SortedSet,
            KeyType::Stream => Holding::Stream,
            KeyType::Other if key.holds::<Xhash>() => Holding::Ours(Family::Hash),
            KeyType::Other if key.holds::<Xset>() => Holding::Ours(Family::Set),
            KeyType::Other => Holding::Other,
        }
    }

    fn usage(&mut self, key: &Str) -> Usage {
        self.peek(key).usage()
    }

    fn set_usage(&mut self, key: &Str, usage: Usage) {
        self.server.open_to_write(key, Touch::No).set_usage(usage);
    }

    fn len(&mut self, key: &Str) -> usize {
        self.peek(key).native_len()
    }

    fn may_have_deadlines(&mut self, key: &Str) -> bool {
        if !self.features().has_field_expiry {
            return false;
        }
        let key = self.peek(key);
        let (known, len) = (key.has_field_deadlines(), key.native_len());
        drop(key);
        known
            .unwrap_or_else(|| len < MANY_FIELDS || super::status::has_field_deadlines(self.server))
    }

    fn has_field(&mut self, key: &Str, name: &[u8]) -> bool {
        self.peek(key).has_native_field(&OwnedStr::new(name))
    }

    fn field(&mut self, key: &Str, name: &[u8]) -> Option<OwnedStr> {
        self.peek(key).native_field(&OwnedStr::new(name))
    }

    fn walk(&mut self, key: &Str, visit: &mut dyn FnMut(&[u8], &[u8]) -> bool) {
        self.peek(key).walk(visit);
    }

    fn write_field(&mut self, key: &Str, name: &[u8], value: Option<&[u8]>) {
        let mut key = self.server.open_to_write(key, Touch::No);
        key.set_native_field(&OwnedStr::new(name), value.map(OwnedStr::new).as_deref());
        key.close_modified();
    }

    fn call(
        &mut self,
        manner: Manner,
        command: &CStr,
        words: &[&Str],
        reply: &mut dyn Reply,
    ) -> Result<(), Failure> {
        if self.state().server.lacks(command) {
            return Err(Failure::Refused);
        }
        let answer = match manner {
            Manner::Quiet => self.server.call_strings(command, words),
            Manner::Replicated => self.server.call_replicated(command, words),
            Manner::AsCaller => self.server.call_as_caller(command, words),
        };
        let answer = answer.ok_or(Failure::Refused)?;
        match answer.error() {
            Some(text) => return Err(Error::new(text).into()),
            None => relay(&answer, reply),
        }
        Ok(())
    }
}

impl Sorter for ServerHost<'_, '_> {
    fn is_in_script(&self) -> bool {
        self.server.is_in_script()
    }

    fn number(&self, text: &Str) -> Option<f64> {
        let can = self.server.lock().capabilities();
        if !can.sorts_with_own_parser {
            return parse_as_c(text);
        }
        // Valkey's `SORT` still stops at a NUL.
        match text.bytes().iter().position(|&byte| byte == 0) {
            Some(end) if can.is_valkey => parse_as_server(&OwnedStr::new(&text.bytes()[..end])),
            _ => parse_as_server(text),
        }
    }

    fn collate(first: &Str, second: &Str) -> Ordering {
        server_api::collate(first, second)
    }

    /// `GET` is the first choice, as the API changes a short string to a larger encoding to read it.
    fn string(&mut self, key: &Str) -> Option<OwnedStr> {
        match self.server.call_strings(c"GET", &[key]) {
            Some(answer) => answer.bytes().map(OwnedStr::new),
            None => self.server.open_to_read(key, Touch::Yes).native_string(),
        }
    }

    fn fill_list(&mut self, key: &Str, elements: &[OwnedStr]) {
        let mut list = self.server.open_to_write(key, Touch::No);
        let old = list.native_len();
        elements.iter().for_each(|element| list.push_back(element));
        (0..old).for_each(|_| list.pop_front());
        list.close_modified();
    }
}
