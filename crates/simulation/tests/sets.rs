//! The engine runs a second kind of collection, whose members have no values, beside hashes.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::time::Duration;
use xhash_commands::{Clock, Emit, Reclaim, Reclaimed};
use xhash_engine::{Cause, Change, Collection, EventClass, Kind, edit};
use xhash_simulation::node::{Call, Config, Key, KeyCommand, Node, START};
use xhash_store::{Deadline, EntryId, Field, Hash, Indexed, Value};

#[derive(Default)]
struct Set {
    members: BTreeMap<Vec<u8>, Deadline>,
    entry_id: Option<EntryId>,
}

impl Indexed for Set {
    fn earliest(&self) -> Deadline {
        let deadlines = self.members.values().copied();
        deadlines.min().unwrap_or(Deadline::NEVER)
    }

    fn entry_id(&self) -> Option<EntryId> {
        self.entry_id
    }

    fn set_entry_id(&mut self, id: Option<EntryId>) {
        self.entry_id = id;
    }
}

impl Collection for Set {
    const MEMBER: &[u8] = b"member";
    const HAS_VALUES: bool = false;

    type Removal = SetChange;

    fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn size(&self) -> (usize, usize) {
        (self.members.len(), self.members.keys().map(Vec::len).sum())
    }

    fn count_expired(&self, now: u64) -> usize {
        self.members.values().filter(|at| at.is_past(now)).count()
    }

    fn latest(&self) -> Deadline {
        let deadlines = self.members.values().copied();
        deadlines
            .max()
            .map_or(Deadline::NEVER, Deadline::rounded_up)
    }

    fn reclaim(
        set: &mut Option<Self>,
        clock: Clock,
        _: Reclaim,
        (most, _): (usize, usize),
        removal: &mut SetChange,
    ) -> bool {
        let Some(set) = set else { return true };
        let expired = set.members.extract_if(.., |_, at| at.is_past(clock.now));
        for (ref name, deadline) in expired.take(most) {
            let value = Value::unpacked(b"").expect("no bytes");
            removal.reclaimed.push(
                Field {
                    name,
                    value,
                    deadline,
                },
                false,
            );
        }
        set.count_expired(clock.now) == 0
    }
}

#[derive(Default)]
struct SetChange {
    added: Option<&'static [u8]>,
    reclaimed: Reclaimed,
}

impl Change<Set> for SetChange {
    const EVENT_CLASS: EventClass = EventClass::Generic;

    fn is_empty(&self) -> bool {
        self.added.is_none() && self.reclaimed.is_empty()
    }

    fn needs_filing(&self, _: &Set) -> bool {
        true
    }

    fn written(&self, _: &Set) -> (usize, usize) {
        self.added.map_or((0, 0), |member| (1, member.len()))
    }

    fn reclaimed(&self) -> Option<&Reclaimed> {
        Some(&self.reclaimed).filter(|reclaimed| !reclaimed.is_empty())
    }

    fn encode(&self, _: &Set, emit: Emit) {
        for member in self.reclaimed.fields() {
            emit(c"REMOVE", &[member.name]);
        }
        if let Some(member) = self.added {
            emit(c"ADD", &[member]);
        }
    }

    fn events<'c>(&'c self, _: impl FnMut(&'static CStr, &dyn Fn() -> Vec<&'c [u8]>)) {}
}

/// A node whose keys `s` and `h` send what expires to the stream `log`.
fn node(reports_moves: bool) -> Node {
    let mut config = Config {
        routes: "s=log,h=log",
        kinds: || vec![Kind::of::<Hash>(), Kind::of::<Set>()],
        ..Config::default()
    };
    config.abilities.reports_moves = reports_moves;
    Node::new(config)
}

fn add(node: &mut Node, key: &str, member: &'static str, deadline: u64) {
    let (cause, clock) = (Cause::Command { is_plain: false }, Clock::at(START));
    let change = &mut SetChange::default();
    edit::<_, Set, _>(node, key.as_bytes(), cause, clock, change, |editing| {
        let Ok(set) = editing.value else {
            panic!("{key} is not a set")
        };
        let deadline = Deadline::at(deadline).expect("a valid deadline");
        set.get_or_insert_default()
            .members
            .insert(member.into(), deadline);
        editing.change.added = Some(member.as_bytes());
    });
}

fn line(key: &Key, words: Vec<&[u8]>) -> String {
    format!(
        "{}: {}",
        key.name.escape_ascii(),
        words.join(&b' ').escape_ascii()
    )
}

/// What the node has replicated, apart from `XADD`, and what it has appended to streams.
fn output(node: &mut Node) -> (Vec<String>, Vec<String>) {
    let output = node.take_output();
    let calls = output.replicated.iter().filter(|call| !call.is_xadd());
    let entries = output.logged.iter();
    (
        calls
            .map(|call| line(&call.key, call.words.list()))
            .collect(),
        entries
            .map(|(key, words)| line(key, words.iter().map(Vec::as_slice).collect()))
            .collect(),
    )
}

#[test]
fn the_timer_reclaims_and_logs_members_beside_fields() {
    let (node, [first, second, third]) = (&mut node(true), [10, 20, 50].map(|wait| START + wait));
    add(node, "s", "late", third);
    add(node, "s", "early", first);
    assert_eq!(output(node).0, ["s: ADD late", "s: ADD early"]);
    let words = format!("PXAT {second} FIELDS 1 f v");
    let words: Vec<_> = words.split(' ').map(str::as_bytes).collect();
    node.run(&Call::new(Key::new(0, "h"), b"XHSETEX", &words))
        .expect("a valid command");
    node.take_output();

    node.idle(Duration::from_millis(30));
    let (replicated, logged) = output(node);
    assert_eq!(replicated, ["s: REMOVE early", "h: XHDEL f"]);
    assert_eq!(
        logged,
        [
            format!("log: key s member early deadline {first}"),
            format!("log: key h field f value v deadline {second}"),
        ]
    );

    node.idle(Duration::from_millis(30));
    assert_eq!(output(node).0, ["s: REMOVE late"]);
    assert!(!node.has_key(&Key::new(0, "s")));
    assert_eq!(
        (node.info("expired_by_timer"), node.info("indexed_keys")),
        (3, 0)
    );
}

#[test]
fn a_search_finds_a_set_that_was_renamed_unseen() {
    let node = &mut node(false);
    add(node, "s1", "m", START + 10);
    node.take_output();
    node.apply(&KeyCommand::Rename(Key::new(0, "s1"), Key::new(1, "s2")));
    node.idle(Duration::from_secs(5));
    assert_eq!(output(node).0, ["s2: REMOVE m"]);
    assert_eq!(node.info("indexed_keys"), 0);
}
