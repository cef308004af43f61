//! Everything that the xhash keys of a server hold, for comparing two servers or two moments.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Client, Command, Server, args};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub value: Vec<u8>,
    /// As `XHPEXPIRETIME` gives it: -1 for none.
    pub deadline: i64,
}

/// The live fields of a server, by database, key and name. Taking it reads every hash, which
/// queues expired fields for reclaim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot(pub BTreeMap<(u32, Vec<u8>, Vec<u8>), Field>);

impl Server {
    pub fn snapshot(&self) -> Snapshot {
        let mut client = self.client();
        if client.info("cluster_enabled") == "1" {
            client.ok("READONLY");
        }
        let mut snapshot = Snapshot::default();
        for line in client.text("INFO keyspace").lines() {
            if let Some((db, _)) = line.strip_prefix("db").and_then(|l| l.split_once(':')) {
                snapshot.add_database(&mut client, db.parse().expect("a database number"));
            }
        }
        snapshot
    }
}

impl Snapshot {
    /// The number of fields.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Asserts equality, showing only the first few differences.
    #[track_caller]
    pub fn assert_same(&self, other: &Snapshot) {
        let show = |field: Option<&Field>| match field {
            Some(Field { value, deadline }) => format!("{} until {deadline}", value.escape_ascii()),
            None => "absent".to_owned(),
        };
        let field_ids: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let differences: Vec<_> = (field_ids.into_iter())
            .filter(|field_id| self.0.get(field_id) != other.0.get(field_id))
            .map(|field_id @ (db, key, name)| {
                let (key, name) = (key.escape_ascii(), name.escape_ascii());
                let (left, right) = (show(self.0.get(field_id)), show(other.0.get(field_id)));
                format!("db {db}, key {key}, field {name}: {left} / {right}")
            })
            .collect();
        let (count, first) = (differences.len(), &differences[..differences.len().min(10)]);
        assert!(count == 0, "{count} fields differ:\n{}", first.join("\n"));
    }

    fn add_database(&mut self, client: &mut Client, db: u32) {
        client.ok(args!["SELECT", db]);
        let keys = xhash_keys(client);
        let contents = client.pipeline(keys.iter().map(|key| args!["XHGETALL", key]));
        let hashes: Vec<_> = (keys.iter().zip(&contents))
            .map(|(key, reply)| (key, reply.pairs()))
            .filter(|(_, fields)| !fields.is_empty())
            .collect();
        let deadlines = client.pipeline(hashes.iter().map(|(key, fields)| {
            let Command(mut words) = args!["XHPEXPIRETIME", key, "FIELDS", fields.len()];
            words.extend(fields.iter().map(|(name, _)| name.bytes().to_vec()));
            Command(words)
        }));
        for ((key, fields), deadlines) in hashes.into_iter().zip(deadlines) {
            for ((name, value), deadline) in fields.into_iter().zip(deadlines.ints()) {
                // -2 is a field that expired between the two reads.
                if deadline != -2 {
                    let value = value.bytes().to_vec();
                    let field_id = (db, key.clone(), name.bytes().to_vec());
                    self.0.insert(field_id, Field { value, deadline });
                }
            }
        }
    }
}

fn xhash_keys(client: &mut Client) -> Vec<Vec<u8>> {
    let mut keys = Vec::new();
    let mut cursor = "0".to_owned();
    loop {
        let page = client.ok(format!("SCAN {cursor} COUNT 10000 TYPE xhash-ttl"));
        cursor = page.items()[0].text();
        keys.extend(page.items()[1].items().iter().map(|k| k.bytes().to_vec()));
        if cursor == "0" {
            return keys;
        }
    }
}
