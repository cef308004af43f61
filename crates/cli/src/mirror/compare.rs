//! Comparing hashes and sets of any size in bounded steps.

use std::collections::HashSet;

use anyhow::Result;

use super::difference::{Difference, KeyState};
use super::pair::{End, Pair, Side};
use crate::keyspace::key_type::{NO_KEY, XHASH, XSET, is_set, native_length_command};
use crate::keyspace::reader::{Cursor, KEYS_AT_ONCE, Page, Reader, Values};
use crate::net::{Request, unless_lost};
use crate::ui::report;

/// Is given what one step found, which may be nothing. It may apply the patches.
type Visit<'a> = dyn FnMut(&mut Pair, Vec<Difference>) -> Result<()> + 'a;

const UNREADABLE_SET: &str = "this set is left out, since the user may not scan it";
const OTHER_TYPE: &str = "this key is left out, since it is neither a hash nor a set: move it by \
                          other means, or give a narrower pattern";

impl Pair<'_> {
    /// Compares keys that were found on one side. Of the target's, only those that the source lacks
    /// are compared, since the source's own walk meets the rest. The source's may be counted.
    pub fn compare(
        &mut self,
        found_on: End,
        keys: &[Vec<u8>],
        counts: bool,
        visit: &mut Visit,
    ) -> Result<()> {
        let keys = match found_on {
            End::Source => keys,
            End::Target => &self.missing_on_source(keys)?,
        };
        let mut tally = Vec::new();
        for keys in keys.chunks(KEYS_AT_ONCE) {
            let sources = self.source.first_pages(keys)?;
            let targets = self.target.first_pages(keys)?;
            let (mut found, mut large) = (Vec::new(), Vec::new());
            for ((source, has_more), (target, target_has_more)) in sources.into_iter().zip(targets)
            {
                let (count, why_left_out) = match &source.key_type[..] {
                    _ if source.is_read => ("keys", None),
                    key_type if is_set(key_type) => ("sets_left_out", Some(UNREADABLE_SET)),
                    _ => ("not_hashes", Some(OTHER_TYPE)),
                };
                if source.key_type != NO_KEY {
                    tally.extend((counts && found_on == End::Source).then_some(count));
                    if let Some(why) = why_left_out {
                        report::leave_out(source.key, "left_out", why)?;
                    }
                    self.source.reader.check_members(&source)?;
                }
                match has_more || target_has_more {
                    true => large.push((source.key, target.is_read)),
                    false => found.extend(self.difference(source, target)?),
                }
            }
            visit(self, found)?;
            for (key, is_on_target) in large {
                self.compare_large(key, is_on_target, visit)?;
            }
        }
        // Not before, since an error makes the caller repeat the keys.
        tally.into_iter().for_each(report::count);
        Ok(())
    }

    /// Two servers scan a hash in different orders, so each page of one side is looked up by name on
    /// the other. The target's pages go first, because deleting frees memory for the rest.
    fn compare_large(&mut self, key: &[u8], is_on_target: bool, visit: &mut Visit) -> Result<()> {
        let ends = is_on_target.then_some(End::Target).into_iter();
        for end in ends.chain([End::Source]) {
            let mut cursor = Cursor::all_fields(key);
            while !cursor.is_done() {
                let (source, target) = self.next_pages(end, &mut cursor)?;
                let found = self.difference(source, target)?;
                let state = found.as_ref().map_or(KeyState::OnBoth, |it| it.state);
                visit(self, Vec::from_iter(found))?;
                if state.is_kept() {
                    return Ok(());
                } else if end == End::Target && state != KeyState::OnBoth {
                    break;
                }
            }
        }
        Ok(())
    }

    fn next_pages<'k>(
        &mut self,
        end: End,
        cursor: &mut Cursor<'k>,
    ) -> Result<(Page<'k>, Page<'k>)> {
        let (source, target) = (&mut self.source, &mut self.target);
        if end == End::Source {
            let page = source.reader.next_page(&mut source.servers, cursor)?;
            let other = target.look_up(&page, target.reader)?;
            return Ok((page, other));
        }
        let [mut of_source, mut of_target] = [source.reader, target.reader];
        (of_source.values, of_target.values) = (Values::None, Values::None);
        let mut page = of_target.next_page(&mut target.servers, cursor)?;
        let mut other = source.look_up(&page, of_source)?;
        let on_source: HashSet<_> = other.fields.drain(..).map(|field| field.name).collect();
        (page.fields).retain(|field| !on_source.contains(&field.name));
        Ok((other, page))
    }

    fn difference(&mut self, source: Page, target: Page) -> Result<Option<Difference>> {
        let mut wanted_type = self.type_on_target(&source.key_type);
        // Under the module's drop-in and native-names settings, its types serve for the native ones.
        let stand_in = if is_set(wanted_type) { XSET } else { XHASH };
        if let Some(length) = native_length_command(wanted_type)
            && source.key_type == wanted_type
            && target.key_type == stand_in
        {
            let request = Request::command(length, source.key);
            if unless_lost(self.target.servers.run::<u64>([request]))?.is_some() {
                wanted_type = stand_in;
            }
        }
        let (key, must_keep) = (source.key, self.must_keep(&target));
        let mut found = Difference::between(source, target, wanted_type);
        match &mut found {
            Some(found) if must_keep => found.state = KeyState::Conflict,
            Some(found) if is_set(wanted_type) && !found.state.is_kept() => self.own(key),
            _ => {}
        }
        Ok(found)
    }
}

impl Side {
    /// The first page of each key, and whether it has more.
    fn first_pages<'k>(&mut self, keys: &'k [Vec<u8>]) -> Result<Vec<(Page<'k>, bool)>> {
        let mut cursors: Vec<_> = keys.iter().map(|key| Cursor::all_fields(key)).collect();
        let pages = self.reader.next_pages(&mut self.servers, &mut cursors)?;
        let has_more = cursors.iter().map(|cursor| !cursor.is_done());
        Ok(pages.into_iter().zip(has_more).collect())
    }

    /// Reads the fields that are on a page of the other side.
    fn look_up<'k>(&mut self, other: &Page<'k>, reader: Reader) -> Result<Page<'k>> {
        let names = other.fields.iter().map(|field| field.name.clone());
        let mut cursor = Cursor::only(other.key, names.collect());
        let length_of = |name: &[u8]| {
            let field = other.fields.iter().find(|field| field.name == name);
            field.map_or(0, |field| field.value.len())
        };
        let mut fields = Vec::new();
        loop {
            let mut page = reader.next_page(&mut self.servers, &mut cursor)?;
            if cursor.is_done() {
                if page.is_read {
                    page.fields.append(&mut fields);
                }
                return Ok(page);
            }
            // These values may be far larger than the other side's. One byte more shows that.
            for mut field in page.fields {
                field.value.truncate(length_of(&field.name) + 1);
                field.value.shrink_to_fit();
                fields.push(field);
            }
        }
    }
}
