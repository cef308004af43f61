//! From fields to JSON text.

use crate::leaf::Leaf;
use crate::location::Location;
use crate::tree::Part;
use crate::{Error, Fields, MAX_GAPS, Path, string};

/// The value at `path` as compact JSON in UTF-8, members sorted by name; `None` if there is none.
pub fn get(hash: &impl Fields, path: &Path<'_>) -> Result<Option<Vec<u8>>, Error> {
    let location = Location::find(hash, path)?;
    location.check_way()?;
    if location.fields.is_empty() {
        return Ok(location.is_gap().then(|| b"null".to_vec()));
    }
    let mut json = Vec::with_capacity(256);
    let mut gaps = 0;
    // Each call site passes one kind of part, so inlining leaves only that arm there. Without
    // optimisation it would only swell the frames of a recursion.
    location.visit(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |part| {
            match part {
                Part::Punctuation(byte) => json.push(byte),
                Part::Member(member) => {
                    string::quote(member, &mut json);
                    json.push(b':');
                }
                Part::Gap(count) => {
                    add_gaps(&mut gaps, count)?;
                    (0..count).for_each(|_| json.extend_from_slice(b"null,"));
                }
                Part::Leaf(field) => Leaf::read(field, |leaf| match leaf {
                    Leaf::String(content) => string::quote(content, &mut json),
                    Leaf::Json { text, .. } => json.extend_from_slice(text),
                })?,
            }
            Ok(())
        },
    )?;
    Ok(Some(json))
}

/// Adds to a running count of missing elements, and fails once it passes the limit.
pub fn add_gaps(total: &mut u64, count: u64) -> Result<(), Error> {
    *total += count;
    if *total > MAX_GAPS {
        return Err(Error::TooSparse);
    }
    Ok(())
}
