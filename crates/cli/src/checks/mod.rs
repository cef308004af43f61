//! Checks of the servers, for `doctor` and for the commands that write.

mod backlog;
pub mod clocks;
mod differences;
mod dropped_commands;
mod eviction;
mod finding;
mod leaving;
mod link;
mod lockouts;
mod members;
mod missed_writes;
mod module;
mod native_deadlines;
mod node;
mod renamed;
mod sample;
mod streams;
mod survey;

use std::time::Duration;

use anyhow::{Result, bail};

use crate::job::Job;
use crate::net::{ConnectOptions, Connector, Servers, is_lost};
use crate::ui::interrupt::Interrupted;
use crate::ui::report;
use finding::Outcome;
use node::{Node, each_replica};
use survey::Survey;

/// How long `doctor` waits for a node, unless `--timeout` is shorter, and watches a busy replica.
const DOCTOR_TIMEOUT: Duration = Duration::from_secs(10);
const DOCTOR_PATIENCE: Duration = Duration::from_secs(3);

/// The same for a command that has other work to do.
const WRITER_TIMEOUT: Duration = Duration::from_secs(3);
const WRITER_PATIENCE: Duration = Duration::from_secs(1);

/// Runs every check on every node. With `is_leaving`, finds what still needs the module instead.
pub fn on_every_node(options: &ConnectOptions, is_leaving: bool) -> Result<Outcome> {
    let connector = Connector::new(options)?;
    let mut outcome = Outcome::default();
    for mut survey in Survey::all(&connector, options.sentinel.as_deref(), DOCTOR_TIMEOUT)? {
        let nodes = &mut survey.nodes;
        if is_leaving {
            nodes.iter_mut().for_each(link::check);
            nodes.iter_mut().for_each(leaving::check);
        } else {
            check_everything(nodes);
        }
        survey.add_to(&mut outcome);
    }
    Ok(outcome)
}

fn check_everything(nodes: &mut [Node]) {
    module::check(nodes);
    nodes.iter_mut().for_each(link::check);
    missed_writes::check(nodes, DOCTOR_PATIENCE);
    dropped_commands::check(nodes);
    each_replica(nodes, dropped_commands::check_older_replica);
    dropped_commands::check_roll_call(nodes);
    differences::check_server_versions(nodes);
    differences::check_module_versions(nodes);
    differences::check_settings(nodes);
    clocks::check(nodes);
    each_replica(nodes, renamed::check_replica);
    for node in nodes.iter_mut() {
        lockouts::check(node);
        renamed::check_needs(node);
        eviction::check_keys(node);
        streams::check(node);
        native_deadlines::check(node);
    }
    backlog::check(nodes);
}

/// What a command is about to write, which decides the checks that concern it.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes<'a> {
    /// It creates or fills xhashes or xsets, so every replica needs the module.
    Xhashes,
    /// The same, and key TTLs become deadlines in xhashes whose names start like this.
    Parents(&'a [u8]),
    /// It creates only keys of the server's own types, or only deletes.
    NativeKeys,
}

impl Writes<'_> {
    pub fn xhashes_if(condition: bool) -> Self {
        match condition {
            true => Self::Xhashes,
            false => Self::NativeKeys,
        }
    }
}

/// Call it for each deployment that is written to, before the first write, in a dry run too.
/// It fails on a proved danger, unless `--force` was given, and warns of the rest.
pub fn before_writing(job: &Job, servers: &mut Servers, writes: Writes) -> Result<()> {
    let mut outcome = Outcome::default();
    match Survey::around(&servers.connector, servers.address(0), WRITER_TIMEOUT) {
        Ok(mut survey) => {
            check_for(writes, &mut survey.nodes);
            survey.add_to(&mut outcome);
        }
        Err(error) => (outcome.unchecked).push(format!("the servers were not checked: {error:#}")),
    }
    for message in &outcome.unchecked {
        report::warn_once("unchecked", message)?;
    }
    let mut dangers = Vec::new();
    for finding in &outcome.findings {
        match finding.is_danger && !job.force {
            true => dangers.push(finding.to_string()),
            false => report::warn_once(finding.reason, &finding.to_string())?,
        }
    }
    match dangers.join(". ") {
        list if list.is_empty() => Ok(()),
        list => bail!("refusing to write. {list}. Or give --force to write anyway"),
    }
}

fn check_for(writes: Writes, nodes: &mut [Node]) {
    if writes != Writes::NativeKeys {
        module::check(nodes);
        missed_writes::check(nodes, WRITER_PATIENCE);
        differences::check_module_versions(nodes);
        let parents = match writes {
            Writes::Parents(start) => Some(start),
            _ => None,
        };
        (nodes.iter_mut()).for_each(|node| eviction::check_settings(node, parents));
    }
    nodes.iter_mut().for_each(link::check);
    clocks::check(nodes);
    each_replica(nodes, dropped_commands::check_older_replica);
    each_replica(nodes, renamed::check_replica);
}

/// For a copy whose source the user may now discard: marks the run as incomplete unless the replicas
/// get it in time. It fails only on a lost connection or a failover, or after Ctrl-C.
pub fn wait_for_replicas(job: &Job, servers: &mut Servers) -> Result<()> {
    match (!job.dry_run).then(|| servers.wait_for_replicas()) {
        Some(Err(error)) if is_lost(&error) || error.is::<Interrupted>() => Err(error),
        Some(Err(error)) => report::incomplete("unreplicated", &format!("{error:#}")),
        _ => Ok(()),
    }
}

/// Marks the run as incomplete if a primary was replaced, since its last writes may be lost.
/// It is for writes that do not follow a `scan` of the same servers, which repeats them by itself.
pub fn after_writing(servers: &mut Servers) -> Result<()> {
    if servers.takeovers()? > 0 {
        let message = "a primary restarted or was replaced, and may have lost the last writes \
                       before that: run the command again";
        report::incomplete("failover", message)?;
    }
    Ok(())
}
