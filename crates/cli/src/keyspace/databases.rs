//! A walk covers one database, which is easy to forget.

use anyhow::{Result, bail};

use super::key_type::is_ledger;
use super::reader::Reader;
use super::walk::{Enough, scan};
use crate::net::{ConnectOptions, Servers};
use crate::ui::report;

/// Warns if other databases hold keys. Unless the user named this one, a matching key in them whose
/// type is wanted counts as left out, and the first in each is named. `copy` is the database that
/// the keys go to, if that is on the same server.
pub fn check_others(
    servers: &mut Servers,
    options: &ConnectOptions,
    glob: &[u8],
    is_wanted: fn(&str) -> bool,
    copy: Option<u32>,
    way_on: &str,
) -> Result<()> {
    let mut others = match servers.databases_with_keys() {
        Ok(all) => all,
        Err(error) => {
            let message = format!("cannot tell if other databases hold keys: {error:#}");
            return report::warn("other_databases", &message);
        }
    };
    others.retain(|&db| db != servers.db() && Some(db) != copy);
    for db in others {
        let message = format!("database {db} holds keys, and is left out: {way_on}");
        report::warn("other_databases", &message)?;
        if servers.connector.names_db {
            continue;
        }
        let looked = Servers::connect(&options.in_database(db)).and_then(|mut other| {
            scan(&mut other, glob, |other, keys| {
                let mut pages = Reader::default().outlines(other, &keys)?.into_iter();
                if let Some(page) = pages.find(|it| is_wanted(&it.key_type) && !is_ledger(it.key)) {
                    let why = format!("it matches, and is in database {db}: {way_on}");
                    report::leave_out(page.key, "other_databases", &why)?;
                    bail!(Enough);
                }
                Ok(())
            })
        });
        if let Err(error) = looked {
            let why = format!("cannot tell if keys of database {db} match ({error:#}): {way_on}");
            report::leave_out(glob, "other_databases", &why)?;
        }
    }
    Ok(())
}
