//! A command or a script call whose keys are all in one slot.

use redis::{Cmd, ToRedisArgs};

use super::node::Node;
use crate::script::Script;
use crate::ui::text::quoted;

#[derive(Default)]
pub struct Request {
    /// Empty for a script.
    name: &'static str,
    script: Option<&'static Script>,
    before_keys: Vec<Vec<u8>>,
    keys: Vec<Vec<u8>>,
    /// What follows the keys. A script's arguments are pairs of a name and a value.
    arguments: Vec<Vec<u8>>,
}

pub trait Requests: IntoIterator<Item = Request> {}
impl<T: IntoIterator<Item = Request>> Requests for T {}

impl Request {
    pub fn command(name: &'static str, key: &[u8]) -> Self {
        Self {
            name,
            ..Self::default()
        }
        .unnamed_key(key)
    }

    /// A command whose key is not its first argument: `subcommand("MEMORY", "USAGE", key)`.
    pub fn subcommand(name: &'static str, words: impl ToRedisArgs, key: &[u8]) -> Self {
        let mut request = Self::command(name, key);
        words.write_redis_args(&mut request.before_keys);
        request
    }

    /// Adds arguments after a command's key. A slice or a tuple adds one for each item.
    pub fn with(mut self, arguments: impl ToRedisArgs) -> Self {
        arguments.write_redis_args(&mut self.arguments);
        self
    }

    /// Starts a call of a script, which must then be given at least one key.
    pub fn script(script: &'static Script) -> Self {
        Self {
            script: Some(script),
            ..Self::default()
        }
    }

    /// Gives the script an argument that is a key. The key goes in `KEYS`, and its position there
    /// is the argument's value.
    pub fn key(self, name: &'static str, key: &[u8]) -> Self {
        let position = self.keys.len() + 1;
        self.unnamed_key(key).arg(name, position)
    }

    /// Adds a key that the script finds by its position in `KEYS`.
    pub fn unnamed_key(mut self, key: &[u8]) -> Self {
        self.keys.push(key.to_vec());
        self
    }

    pub fn arg(self, name: &'static str, value: impl ToRedisArgs) -> Self {
        self.with(name).with(value)
    }

    /// Gives the script an argument that may come many times.
    pub fn list(self, name: &'static str, values: impl IntoIterator<Item: ToRedisArgs>) -> Self {
        (values.into_iter()).fold(self, |request, value| request.arg(name, value))
    }

    /// The key that decides which node gets the request.
    pub(super) fn first_key(&self) -> &[u8] {
        &self.keys[0]
    }

    /// Names the request in an error message.
    pub(super) fn describe(&self) -> String {
        let last = quoted(&self.keys[self.keys.len() - 1]);
        match self.keys.len() {
            1 => format!("at key {last}"),
            _ => format!("at key {last} or one sent with it"),
        }
    }

    /// The same for requests that cost the server about the same.
    pub(super) fn kind(&self) -> &'static str {
        self.script.map_or(self.name, Script::sha)
    }

    pub(super) fn encode(&self, node: &mut Node, out: &mut Vec<u8>) {
        let mut command = Cmd::new();
        if let Some(script) = self.script {
            let (name, text) = match node.cached_scripts.insert(script.sha()) {
                true => ("EVAL", script.source()),
                false => ("EVALSHA", script.sha()),
            };
            let is_read_only = script.is_read_only && node.has_eval_ro();
            let suffix = if is_read_only { "_RO" } else { "" };
            command.arg(([name, suffix].concat(), text, self.keys.len()));
        } else {
            command.arg(self.name).arg(&self.before_keys);
        }
        command.arg(&self.keys).arg(&self.arguments);
        command.write_packed_command(out);
    }
}
