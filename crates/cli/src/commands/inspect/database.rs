//! Reads the xhashes and xsets of a database, for the histogram and the list of the largest.

use anyhow::{Result, ensure};

use super::histogram::Histogram;
use super::largest::Largest;
use crate::keyspace::reader::{Reader, Take, Values};
use crate::keyspace::walk::{Enough, scan};
use crate::net::Servers;
use crate::ui::report;

pub fn show(
    servers: &mut Servers,
    glob: &[u8],
    limit: Option<usize>,
    largest: Option<usize>,
) -> Result<()> {
    let reader = Reader::new(servers, Values::None, Take::None, Take::All)?;
    let mut histogram = Histogram::default();
    let mut largest = largest.map(Largest::new);
    let mut is_cut = false;
    report::counts(&["keys", "fields", "members"]);
    let visit = |servers: &mut Servers, mut keys: Vec<Vec<u8>>| {
        if let Some(limit) = limit {
            let mut pages = reader.outlines(servers, &keys)?;
            pages.retain(|page| page.is_read);
            let room = limit.saturating_sub(report::total("keys") as usize);
            is_cut = pages.len() > room;
            keys = pages.iter().take(room).map(|it| it.key.into()).collect();
        }
        let mut read = Vec::new();
        reader.read(servers, &keys, |_, page| {
            if page.is_read {
                page.count();
                histogram.add(&page);
                read.extend(page.is_first.then(|| (page.key.to_vec(), page.key_type)));
            }
            Ok(())
        })?;
        if let Some(largest) = &mut largest {
            largest.weigh(servers, read)?;
        }
        ensure!(!is_cut, Enough);
        Ok(())
    };
    scan(servers, glob, visit)?;
    if is_cut {
        report::note("stopped at --limit: the figures are those of a sample")?;
    }
    histogram.show()?;
    largest.map_or(Ok(()), |largest| largest.show(servers))
}
