//! Keyspace events, and the field-level channels of Redis 8.8 on any server.

use crate::server::{Context, Str, cluster};
use crate::settings;
use xhash_commands::Change;

/// The flags of `notify-field-events`. A set of channels has one bit for each, from the lowest up.
pub const CHANNEL_FLAGS: &[u8; 4] = b"STIV";
const BY_KEY: u8 = 1;
const BY_EVENT: u8 = 2;
const BY_FIELD: u8 = 4;
const BY_EVENT_AND_KEY: u8 = 8;

#[inline]
pub fn announce(context: Context, key: Str, change: &Change, replaying: bool) {
    let servers = context.own_field_channels();
    let mut ours = settings::read(|settings| settings.field_channels) & !servers;
    // In a cluster the primary's message has already reached this node.
    if replaying && cluster::is_enabled() {
        ours = 0;
    }
    for event in change.events() {
        if servers | ours == 0 {
            context.notify_hash(event.name(), key, &[]);
            continue;
        }
        let fields = change.names(event);
        context.notify_hash(event.name(), key, if servers == 0 { &[] } else { &fields });
        publish(context, ours, event.name().to_bytes(), key.bytes(), &fields);
    }
}

/// `length:bytes`, joined by commas.
fn counted(items: &[&[u8]]) -> Vec<u8> {
    let item = |bytes: &&[u8]| {
        [
            itoa::Buffer::new().format(bytes.len()).as_bytes(),
            b":",
            bytes,
        ]
        .concat()
    };
    items.iter().map(item).collect::<Vec<_>>().join(&b',')
}

fn publish(context: Context, channels: u8, event: &[u8], key: &[u8], fields: &[&[u8]]) {
    let db = context.db();
    let channel = |kind: &str, parts: &[&[u8]]| {
        [
            format!("__subkey{kind}@{db}__:").into_bytes(),
            parts.concat(),
        ]
        .concat()
    };
    let list = counted(fields);
    if channels & BY_KEY != 0 {
        context.publish(&channel("space", &[key]), &[event, b"|", &list].concat());
    }
    if channels & BY_EVENT != 0 {
        context.publish(
            &channel("event", &[event]),
            &[&counted(&[key]), &b"|"[..], &list].concat(),
        );
    }
    // A newline in the key would make the channel's name ambiguous.
    if channels & BY_FIELD != 0 && !key.contains(&b'\n') {
        for field in fields {
            context.publish(&channel("spaceitem", &[key, b"\n", field]), event);
        }
    }
    if channels & BY_EVENT_AND_KEY != 0 {
        context.publish(&channel("spaceevent", &[event, b"|", key]), &list);
    }
}
