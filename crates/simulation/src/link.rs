//! The replication stream, with the model's expectations travelling beside the commands.

use crate::model::Fields;
use crate::node::{KeyCommand, Node, Place};
use crate::request::Words;

pub enum Message {
    Effect(Place, Words),
    Key(KeyCommand),
    /// At this point of the stream the key has so many fields and this TTL.
    ExpectOutline(Place, (usize, Option<u64>)),
    ExpectFields(Place, Fields),
}

impl Message {
    pub fn deliver(self, replica: &mut Node, now: u64) {
        match self {
            Self::Effect(place, words) => replica.replay(place, &words, now),
            Self::Key(command) => replica.apply(command),
            Self::ExpectOutline(place, (length, ttl)) => {
                let found = replica.outline(place);
                assert_eq!(found.0, length, "the replica has other fields");
                assert_eq!(found.1, ttl, "the replica's key lost its TTL");
            }
            Self::ExpectFields(place, fields) => {
                assert!(
                    replica.holds(place, &fields),
                    "the replica has other fields"
                );
            }
        }
    }
}
