//! Asking Sentinels for the primary of a group.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, bail};
use redis::cmd;

use super::connect::{Connector, group_names};
use super::connection::Connection;
use super::error::first_success;
use super::socket::Address;

type Facts = HashMap<String, String>;

pub struct Sentinels {
    group: String,
    /// The one that last answered, and then its peers.
    addresses: Vec<Address>,
    connection: Option<Connection>,
}

impl Sentinels {
    pub fn new(group: &str, first: &Address) -> Self {
        Self {
            group: group.into(),
            addresses: vec![first.clone()],
            connection: None,
        }
    }

    /// `None` if a failover has begun, and its winner is not yet known.
    pub fn primary(&mut self, connector: &Connector, wait: Duration) -> Result<Option<Address>> {
        if let Some(connection) = &mut self.connection
            && let Ok(primary) = ask_for_primary(connector, connection, &self.group)
        {
            return Ok(primary);
        }
        self.connection = None;
        let (mut connection, primary) = first_success(&self.addresses, |address| {
            let mut connection = connector.open_sentinel(address, wait)?;
            let primary = ask_for_primary(connector, &mut connection, &self.group)?;
            Ok((connection, primary))
        })?;
        // A user who may not list the peers can still work while this Sentinel lasts.
        let peers = connection.ask::<Vec<Facts>>(cmd("SENTINEL").arg("SENTINELS").arg(&self.group));
        let peers = peers.unwrap_or_default().into_iter();
        self.addresses = vec![connection.address.clone()];
        self.addresses
            .extend(peers.filter_map(|peer| address_in(connector, &peer)));
        self.connection = Some(connection);
        Ok(primary)
    }

    /// How many replicas the Sentinel could promote. It is 0 if the Sentinel will not tell.
    pub fn heirs(&mut self) -> usize {
        let ask = |it: &mut Connection| it.ask(cmd("SENTINEL").arg(("REPLICAS", &self.group))).ok();
        let replicas: Vec<Facts> = self.connection.as_mut().and_then(ask).unwrap_or_default();
        let is = |facts: &Facts, name, word| facts.get(name).is_some_and(|it| it == word);
        let is_heir = |it: &&Facts| is(it, "flags", "slave") && !is(it, "slave-priority", "0");
        replicas.iter().filter(is_heir).count()
    }
}

fn ask_for_primary(
    connector: &Connector,
    sentinel: &mut Connection,
    group: &str,
) -> Result<Option<Address>> {
    let facts = sentinel.ask::<Facts>(cmd("SENTINEL").arg("MASTER").arg(group));
    let question = ("GET-MASTER-ADDR-BY-NAME", group);
    let Some((host, port)) =
        sentinel.ask::<Option<(String, u16)>>(cmd("SENTINEL").arg(question))?
    else {
        let groups = group_names(sentinel);
        bail!(
            "the Sentinel {} has no group named {group}{groups}",
            sentinel.address
        );
    };
    let address = connector.node_address(&host, port);
    // The facts are those of the old primary until the failover has ended.
    let is_being_replaced = facts.is_ok_and(|facts| {
        let flags = facts.get("flags").map_or("", String::as_str);
        flags.contains("failover_in_progress")
            && address_in(connector, &facts).as_ref() == Some(&address)
    });
    Ok((!is_being_replaced).then_some(address))
}

fn address_in(connector: &Connector, facts: &Facts) -> Option<Address> {
    Some(connector.node_address(facts.get("ip")?, facts.get("port")?.parse().ok()?))
}
