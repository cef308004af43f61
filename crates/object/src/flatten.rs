//! From JSON text to fields.

use std::borrow::Cow;
use std::ops::Range;

use json_event_parser::{JsonEvent, SliceJsonParser};

use crate::{Error, MAX_DEPTH, MAX_FLAT_BYTES, MAX_FLAT_FIELDS, leaf, name};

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
    let mut flattener = Flattener::new(json, prefix, true);
    flattener.document(depth)?;
    Ok(flattener.leaves.into_iter().flatten())
}

/// Fails as [`flatten`] would, but builds no fields.
pub fn check(json: &[u8], prefix: &[u8], depth: usize) -> Result<(), Error> {
    Flattener::new(json, prefix, false).document(depth)
}

struct Flattener<'j> {
    json: &'j [u8],
    events: SliceJsonParser<'j>,
    prefix: Vec<u8>,
    /// Whether leaves are kept or only measured.
    keep: bool,
    /// `None` where a later member of the same name has replaced the leaf.
    leaves: Vec<Option<FlatLeaf<'j>>>,
    fields: usize,
    bytes: usize,
}

impl<'j> Flattener<'j> {
    fn new(json: &'j [u8], prefix: &[u8], keep: bool) -> Self {
        Self {
            json,
            events: SliceJsonParser::new(json),
            prefix: prefix.to_vec(),
            keep,
            leaves: Vec::new(),
            fields: 0,
            bytes: 0,
        }
    }

    fn document(&mut self, depth: usize) -> Result<(), Error> {
        // Asking for an event after the value is what finds trailing text.
        while let Some(event) = self.next()? {
            self.value(event, depth)?;
        }
        Ok(())
    }

    /// The parser reports a premature end as an error, so `None` only follows a whole document.
    fn next(&mut self) -> Result<Option<JsonEvent<'j>>, Error> {
        let event = self.events.next().transpose();
        event.map_err(|error| Error::in_json(self.json, &error))
    }

    fn value(&mut self, first: JsonEvent<'j>, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        match first {
            JsonEvent::StartArray => self.array(depth),
            JsonEvent::StartObject => self.object(depth),
            JsonEvent::String(content) => self.leaf(leaf::store_string(content)),
            JsonEvent::Number(digits) => self.leaf(leaf::store_text(digits)),
            JsonEvent::Boolean(true) => self.literal("true"),
            JsonEvent::Boolean(false) => self.literal("false"),
            JsonEvent::Null => self.literal("null"),
            // The parser gives these only where `array` and `object` take them.
            JsonEvent::EndArray | JsonEvent::EndObject | JsonEvent::ObjectKey(_) => Ok(()),
        }
    }

    fn array(&mut self, depth: usize) -> Result<(), Error> {
        let own_length = self.prefix.len();
        let mut count = 0;
        while let Some(first) = self.next()?.filter(|event| *event != JsonEvent::EndArray) {
            name::push_index(&mut self.prefix, count);
            self.value(first, depth + 1)?;
            self.prefix.truncate(own_length);
            count += 1;
        }
        match count {
            0 => self.literal(leaf::EMPTY_ARRAY),
            _ => Ok(()),
        }
    }

    fn object(&mut self, depth: usize) -> Result<(), Error> {
        let own_length = self.prefix.len();
        let fields_before = self.fields;
        let mut members = Vec::new();
        while let Some(JsonEvent::ObjectKey(member)) = self.next()?
            && let Some(first) = self.next()?
        {
            let start = self.leaves.len();
            name::push_member(&mut self.prefix, &member);
            self.value(first, depth + 1)?;
            self.prefix.truncate(own_length);
            if self.keep {
                members.push((member, start..self.leaves.len()));
            }
        }
        if self.fields == fields_before {
            return self.literal(leaf::EMPTY_OBJECT);
        }
        self.keep_last_of_each_name(members);
        Ok(())
    }

    /// `{"a":1,"a":{"b":2}}` would otherwise give fields that contradict each other.
    fn keep_last_of_each_name(&mut self, mut members: Vec<(Cow<'j, str>, Range<usize>)>) {
        members.sort_by(|one, other| one.0.cmp(&other.0));
        for pair in members.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            self.leaves[pair[0].1.clone()].fill_with(|| None);
        }
    }

    fn literal(&mut self, text: &'static str) -> Result<(), Error> {
        self.leaf(text.as_bytes().into())
    }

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
