//! What keeps a sync from deleting data that it should not.

use anyhow::{Result, bail, ensure};

use crate::keyspace::key_type::is_set;
use crate::mirror::{End, Pair};
use crate::ui::text::quoted;

pub fn refuse_used_target(pair: &mut Pair) -> Result<()> {
    match any_key(pair, End::Target)? {
        Some(key) => bail!(
            "the target already has {} that match, such as {}: with --replace, sync overwrites \
             them and deletes those that the source lacks",
            subject(pair),
            quoted(&key)
        ),
        None => Ok(()),
    }
}

pub fn refuse_empty_source(pair: &mut Pair) -> Result<()> {
    ensure!(
        any_key(pair, End::Source)?.is_some() || any_key(pair, End::Target)?.is_none(),
        "the source is empty of {} that match, and the target is not: the target is left as it is",
        subject(pair)
    );
    Ok(())
}

/// For after a failover, a flush or a swap. Clients write to a node as soon as it is back, so one
/// that lost its data may not be quite empty. It shows by lacking over half of a node's share.
pub fn refuse_emptied_node(pair: &mut Pair) -> Result<()> {
    let (mut held, mut gone) = (0, 0);
    pair.walk(End::Target, |pair, keys| {
        let mut copies = pair.target.outlines(keys)?;
        copies.retain(|page| page.is_read && !pair.must_keep(page));
        let copies: Vec<_> = copies.iter().map(|page| page.key.to_vec()).collect();
        gone += pair.missing_on_source(&copies)?.len();
        held += copies.len();
        Ok(true)
    })?;
    ensure!(
        gone * 2 * pair.source.servers.primaries().len() <= held,
        "the source, or a node of it, seems to have come back empty: it lacks {gone} of the \
         target's {held} keys. The target is left as it is; to delete them there, run again \
         with --replace"
    );
    Ok(())
}

fn subject(pair: &Pair) -> &'static str {
    match pair.options.sets {
        true => "hashes or sets",
        false => "hashes",
    }
}

fn any_key(pair: &mut Pair, end: End) -> Result<Option<Vec<u8>>> {
    let (mut found, with_sets) = (None, pair.options.sets);
    pair.walk(end, |pair, keys| {
        let mut pages = pair.side(end).outlines(keys)?.into_iter();
        let page = pages.find(|page| page.is_read && (with_sets || !is_set(&page.key_type)));
        found = page.map(|page| page.key.to_vec());
        Ok(found.is_none())
    })?;
    Ok(found)
}
