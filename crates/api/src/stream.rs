//! The server's streams: appending as `XADD` does but without replicating, and finding their end.

use crate::context::Server;
use crate::key::{ReadKey, Touch, WriteKey};
use crate::notify::EventClass;
use crate::string::{OwnedStr, Str};
use crate::{OK, log};
use redis_module::raw::{self, RedisModuleStreamID};
use std::iter::repeat_n;
use std::ptr::null_mut;

/// What `XADD` trims at most by default. The API, and `XADD` on 6.x, may have no limit at all.
const MOST_TRIMMED: u64 = 10_000;

/// The length to which one append may trim a stream.
fn next_length(stream: &WriteKey, maxlen: u64) -> u64 {
    maxlen.max((stream.native_len() as u64).saturating_sub(MOST_TRIMMED))
}

/// Appends one entry, given as names and values in turn. Returns its id and the stream's new length.
pub type Append<'a> = &'a mut dyn FnMut(&[&Str]) -> Option<(OwnedStr, u64)>;

impl Server<'_> {
    /// Lends `write` a way to append to the stream `name`, which is made if it is missing. With
    /// `maxlen`, each append trims the stream to about that many entries.
    pub fn write_stream(&mut self, name: &Str, maxlen: Option<u64>, write: impl FnOnce(Append)) {
        if !self.lock().capabilities().appends_directly {
            return write(&mut |entry| self.call_xadd(name, maxlen, entry));
        }
        let (mut key, mut appends, mut trims) = (self.open_to_write(name, Touch::Yes), 0, 0);
        write(&mut |entry| {
            let id = key.append(entry)?;
            appends += 1;
            trims += usize::from(maxlen.is_some_and(|maxlen| key.trim(maxlen) > 0));
            Some((id, key.native_len() as u64))
        });
        if appends == 0 {
            return;
        }
        key.close_modified();
        for event in repeat_n(c"xadd", appends).chain(repeat_n(c"xtrim", trims)) {
            self.notify(EventClass::Stream, event, name, &[]);
        }
    }

    fn call_xadd(
        &mut self,
        name: &Str,
        maxlen: Option<u64>,
        entry: &[&Str],
    ) -> Option<(OwnedStr, u64)> {
        let maxlen = maxlen.map(|maxlen| next_length(&self.open_to_write(name, Touch::No), maxlen));
        let options = match maxlen {
            Some(maxlen) => OwnedStr::all(&[b"MAXLEN", b"~", maxlen.to_string().as_bytes(), b"*"]),
            None => OwnedStr::all(&[b"*"]),
        };
        let words = [&[name], OwnedStr::borrow_all(&options), entry].concat();
        let id = OwnedStr::new(self.call_strings(c"XADD", &words)?.bytes()?);
        Some((id, self.open_to_write(name, Touch::No).native_len() as u64))
    }
}

impl ReadKey<'_> {
    /// The id of a stream's last entry, or `None` if the key holds no stream with entries. Redis 6.0 cannot
    /// tell, and gives zeroes.
    pub fn last_stream_id(&self) -> Option<(u64, u64)> {
        if !self.is_stream() || self.native_len() == 0 {
            return None;
        }
        let (mut id, backwards) = (
            RedisModuleStreamID { ms: 0, seq: 0 },
            raw::REDISMODULE_STREAM_ITERATOR_REVERSE as _,
        );
        // SAFETY: the handle is open and holds a stream. The bounds and the count of fields are optional.
        unsafe {
            if let Some(start) = optional_api!(RedisModule_StreamIteratorStart)
                && start(self.raw(), backwards, null_mut(), null_mut()) == OK
            {
                checked!(RedisModule_StreamIteratorNextID(
                    self.raw(),
                    &mut id,
                    null_mut()
                ));
                checked!(RedisModule_StreamIteratorStop(self.raw()));
            }
        }
        Some((id.ms, id.seq))
    }
}

impl WriteKey<'_> {
    /// Closing the key wakes the clients that wait for an entry.
    fn append(&mut self, entry: &[&Str]) -> Option<OwnedStr> {
        let mut id = RedisModuleStreamID { ms: 0, seq: 0 };
        // SAFETY: the handle is open. The server reads that many pairs of live strings, and changes none.
        let status = unsafe {
            api!(RedisModule_StreamAdd)(
                self.raw(),
                raw::REDISMODULE_STREAM_ADD_AUTOID as _,
                &mut id,
                entry.as_ptr().cast_mut().cast(),
                (entry.len() / 2) as _,
            )
        };
        let (mut text, mut length) = ([b'-'; 41], 0);
        for number in [id.ms, id.seq] {
            let digits = &mut itoa::Buffer::new();
            let digits = digits.format(number).as_bytes();
            text[length..length + digits.len()].copy_from_slice(digits);
            length += digits.len() + 1;
        }
        (status == OK).then(|| OwnedStr::new(&text[..length - 1]))
    }

    /// Returns how many entries it removed.
    fn trim(&mut self, maxlen: u64) -> i64 {
        let maxlen = next_length(self, maxlen);
        let (roughly, maxlen) = (raw::REDISMODULE_STREAM_TRIM_APPROX, maxlen.try_into());
        // SAFETY: the handle is open.
        let removed = unsafe {
            api!(RedisModule_StreamTrimByLength)(
                self.raw(),
                roughly as _,
                maxlen.unwrap_or(i64::MAX),
            )
        };
        if removed < 0 {
            log::failure("RedisModule_StreamTrimByLength");
        }
        removed
    }
}
