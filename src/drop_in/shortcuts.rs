//! `HGET` and `HSET` on a native hash, straight through the API. Calling the server's own commands
//! gives the same result, at about twice their cost.

use super::Twin;
use crate::host::ServerHost;
use server_api::{EventClass, Touch};

/// Says whether it has answered.
#[inline]
pub fn serve(host: &mut ServerHost, twin: &Twin) -> bool {
    // Where native fields expire, the server's commands do more than the API does.
    let is_simple = !host.state().server.has_field_expiry.get() && twin.is_on_server;
    match twin.command.name {
        "hget" => is_simple && get(host),
        "hset" => is_simple && set(host, twin),
        _ => false,
    }
}

fn get(host: &mut ServerHost) -> bool {
    let (client, &[name, field]) = (host.server.client(), host.arguments.strings) else {
        return false;
    };
    let key = host.server.open_to_read(name, Touch::Yes);
    if !key.is_native_hash() && !key.is_missing() {
        host.has_touched_key = true;
        return false;
    }
    match key.native_field(field) {
        Some(value) => client.bulk(value.bytes()),
        None => client.null(),
    }
    true
}

fn set(host: &mut ServerHost, twin: &Twin) -> bool {
    let (context, words) = (host.server.context(), host.arguments.strings);
    let (name, (pairs, [])) = (words[0], words[1..].as_chunks()) else {
        return false;
    };
    if host.state().engine.default_seconds(name) > 0 {
        return false;
    }
    let mut key = host.server.open_to_write(name, Touch::Yes);
    if !key.is_native_hash() && !key.is_missing() {
        return false;
    }
    let before = key.native_len();
    for [field, value] in pairs {
        key.set_native_field(field, value);
    }
    context.client().integer((key.native_len() - before) as i64);
    key.close_modified();
    host.server.replicate_renamed(twin.word.get(context.lock()));
    host.server.notify(EventClass::Hash, c"hset", name, &[]);
    true
}
