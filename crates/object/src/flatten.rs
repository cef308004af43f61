//! From JSON text to fields.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use crate::json::{Reader, Start};
use crate::{Error, FEW_FIELDS, MAX_DEPTH, MAX_FLAT_BYTES, MAX_FLAT_FIELDS, leaf, name};

/// With a prefix and text this short, the fields come to less than a megabyte.
const SHORT_INPUT: usize = 2048;

pub struct FlatLeaf<'j> {
    pub name: Vec<u8>,
    pub value: Cow<'j, [u8]>,
}

/// The leaves of `json` when it is written at `prefix`, which is `depth` steps from the root.
pub fn flatten<'j>(
    json: &'j [u8],
    prefix: &[u8],
    depth: usize,
) -> Result<impl Iterator<Item = FlatLeaf<'j>> + use<'j>, Error> {
    // Measure first, so that a text that is too large is refused before its names are built.
    if prefix.len() + json.len() > SHORT_INPUT {
        check(json, prefix, depth)?;
    }
    let mut flattener = Flattener::new(json, prefix, true)?;
    flattener.document(depth)?;
    Ok(flattener.leaves.into_iter().flatten())
}

/// Fails as [`flatten`] would, but builds no fields.
pub fn check(json: &[u8], prefix: &[u8], depth: usize) -> Result<(), Error> {
    Flattener::new(json, prefix, false)?.document(depth)
}

struct Flattener<'j> {
    reader: Reader<'j>,
    prefix: Vec<u8>,
    /// Whether leaves are kept or only measured.
    keep: bool,
    /// `None` where a later member of the same name has replaced the leaf.
    leaves: Vec<Option<FlatLeaf<'j>>>,
    fields: usize,
    bytes: usize,
}

/// A member's name, and its leaves.
type Member<'j> = (Cow<'j, [u8]>, Range<usize>);

impl<'j> Flattener<'j> {
    #[inline]
    fn new(json: &'j [u8], start: &[u8], keep: bool) -> Result<Self, Error> {
        let mut prefix = Vec::with_capacity(start.len() + 64);
        prefix.extend_from_slice(start);
        Ok(Self {
            reader: Reader::new(json)?,
            prefix,
            keep,
            leaves: Vec::with_capacity(if keep { FEW_FIELDS } else { 0 }),
            fields: 0,
            bytes: 0,
        })
    }

    fn document(&mut self, depth: usize) -> Result<(), Error> {
        self.value(depth)?;
        self.reader.expect_end()
    }

    #[inline]
    fn value(&mut self, depth: usize) -> Result<(), Error> {
        let value = match self.reader.start()? {
            _ if depth > MAX_DEPTH => return Err(Error::TooDeep),
            Start::Array if self.reader.skip(b']') => leaf::EMPTY_ARRAY.into(),
            Start::Object if self.reader.skip(b'}') => leaf::EMPTY_OBJECT.into(),
            Start::Array => return self.elements(depth),
            Start::Object => return self.members(depth),
            Start::String(content) => leaf::store_string(content),
            Start::Literal(text) => text.into(),
        };
        self.leaf(value)
    }

    fn elements(&mut self, depth: usize) -> Result<(), Error> {
        let (own_length, mut count) = (self.prefix.len(), 0);
        while count == 0 || self.reader.skip(b',') {
            name::push_index(&mut self.prefix, count);
            self.value(depth + 1)?;
            self.prefix.truncate(own_length);
            count += 1;
        }
        self.reader.expect(b']')
    }

    fn members(&mut self, depth: usize) -> Result<(), Error> {
        let (own_length, fields_before) = (self.prefix.len(), self.fields);
        let mut members = SmallVec::<[Member; 4]>::new();
        while self.fields == fields_before || self.reader.skip(b',') {
            let (member, start) = (self.reader.string()?, self.leaves.len());
            self.reader.expect(b':')?;
            name::push_member(&mut self.prefix, &member);
            self.value(depth + 1)?;
            self.prefix.truncate(own_length);
            if self.keep {
                members.push((member, start..self.leaves.len()));
            }
        }
        self.keep_last_of_each_name(&mut members);
        self.reader.expect(b'}')
    }

    /// `{"a":1,"a":{"b":2}}` would otherwise give fields that contradict each other.
    fn keep_last_of_each_name(&mut self, members: &mut [Member]) {
        // Any order brings equal names together, and lengths are quicker to compare.
        members.sort_by(|(one, _), (other, _)| (one.len(), one).cmp(&(other.len(), other)));
        for pair in members.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            self.leaves[pair[0].1.clone()].fill_with(|| None);
        }
    }

    #[inline]
    fn leaf(&mut self, value: Cow<'j, [u8]>) -> Result<(), Error> {
        let name = name::of_leaf(&self.prefix);
        self.fields += 1;
        self.bytes += name.len() + value.len();
        if self.fields > MAX_FLAT_FIELDS || self.bytes > MAX_FLAT_BYTES {
            return Err(Error::TooLarge);
        }
        if self.keep {
            let name = name.to_vec();
            self.leaves.push(Some(FlatLeaf { name, value }));
        }
        Ok(())
    }
}
