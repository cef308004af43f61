//! Tells the operator, at load, what `rename-command` has taken from xhash.

use std::ffi::CString;

use crate::drop_in::{acl, twins};
use crate::host::ServerHost;
use server_api::log;
use xhash_commands::Family;
use xhash_commands::needs::{Harm, NEEDS, When};
use xhash_drop_in::{Native, Presence};

pub fn warn(host: &mut ServerHost) {
    let (can, in_cluster) = (host.server.lock().capabilities(), host.server.is_cluster());
    let has_deadlines = host.state().server.features.get().has_field_expiry;
    let mut lacks = |name: &str| CString::new(name).is_ok_and(|name| !host.has_command(&name));
    for &(names, when, harm, loss) in NEEDS {
        let applies = match when {
            _ if harm == Harm::ForDoctor => false,
            When::Always => true,
            When::Without(other) => lacks(other),
            When::NativeExpiry => has_deadlines,
            When::InCluster => in_cluster,
            When::OnValkey => can.is_valkey,
            When::Before7_2 => !can.filters_know_clients,
            // A setting can be given later.
            When::With(_settings) => true,
        };
        for name in names.split(' ').filter(|name| applies && lacks(name)) {
            log::warning(&format!("{name} is renamed or disabled: {loss}"));
        }
    }
    let twins = twins().iter().map(|name| &name.twin);
    for twin in twins.filter(|twin| twin.presence == Presence::Renamed) {
        log::warning(&format!(
            "{} is renamed or disabled: its new name does not work on an {}",
            twin.command.name.to_uppercase(),
            match twin.command.family {
                Family::Hash => "xhash",
                Family::Set => "xset",
            }
        ));
    }
    acl::warn_of_lost_stand_ins(host.server.lock());
}
