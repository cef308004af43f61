//! What keeps a sync from deleting data that it should not.

use anyhow::{Result, bail, ensure};

use crate::fields::is_hash;
use crate::mirror::{Pair, Side, Walk};
use crate::text::quoted;

pub fn refuse_used_target(pair: &mut Pair, glob: &[u8]) -> Result<()> {
    match any_hash(&mut pair.target, glob)? {
        Some(key) => bail!(
            "the target already has hashes that match, such as {}: with --replace, sync overwrites \
             them and deletes those that the source lacks",
            quoted(&key)
        ),
        None => Ok(()),
    }
}

pub fn refuse_empty_source(pair: &mut Pair, glob: &[u8]) -> Result<()> {
    ensure!(
        any_hash(&mut pair.source, glob)?.is_some() || any_hash(&mut pair.target, glob)?.is_none(),
        "the source is empty of hashes that match, and the target is not: the target is left as it is"
    );
    Ok(())
}

/// For after a lost connection, a failover or a flush. Clients write to a node as soon as it is back,
/// so one that lost its data may not be quite empty. It shows by lacking over half of a node's share.
pub fn refuse_emptied_node(pair: &mut Pair, glob: &[u8]) -> Result<()> {
    let (mut held, mut gone) = (0, 0);
    let mut walk = Walk::new(&pair.target.servers, glob);
    while let Some(keys) = walk.next(&mut pair.target.servers)? {
        let (hashes, extra) = pair.extra_hashes(keys)?;
        held += hashes;
        gone += extra.len();
    }
    ensure!(
        gone * 2 * pair.source.servers.primaries().len() <= held,
        "the source, or a node of it, seems to have come back empty: it lacks {gone} of the \
         target's {held} hashes. The target is left as it is; to delete them there, run again \
         with --replace"
    );
    Ok(())
}

fn any_hash(side: &mut Side, glob: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut walk = Walk::new(&side.servers, glob);
    while let Some(keys) = walk.next(&mut side.servers)? {
        if let Some(key) = side.keys_where(keys, is_hash)?.pop() {
            return Ok(Some(key));
        }
    }
    Ok(None)
}
