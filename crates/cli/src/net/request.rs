//! A command or a script call on keys of one slot.

use redis::{ToRedisArgs, cmd};

use crate::text::quoted;

pub struct Script {
    source: &'static str,
    pub(super) sha: String,
}

impl Script {
    pub fn new(source: &'static str) -> Self {
        let sha = sha1_smol::Sha1::from(source).digest().to_string();
        Self { source, sha }
    }

    pub fn on(&'static self, keys: &[&[u8]]) -> Request {
        Request::new(Action::Script(self), keys)
    }
}

/// Declares a script made of files under `lua/`: first those that define functions, then one that runs.
macro_rules! script {
    ($name:ident = $($file:literal),+) => {
        static $name: std::sync::LazyLock<$crate::net::Script> = std::sync::LazyLock::new(|| {
            $crate::net::Script::new(concat!($(include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"), "/src/lua/", $file, ".lua"
            ))),+))
        });
    };
}
pub(crate) use script;

pub(super) enum Action {
    Command(&'static str),
    Script(&'static Script),
}

pub struct Request {
    pub(super) action: Action,
    key_count: usize,
    /// The keys, then the other arguments.
    arguments: Vec<Vec<u8>>,
}

impl Request {
    fn new(action: Action, keys: &[&[u8]]) -> Self {
        Self {
            action,
            key_count: keys.len(),
            arguments: keys.iter().map(|key| key.to_vec()).collect(),
        }
    }

    pub fn command(name: &'static str, key: &[u8]) -> Self {
        Self::new(Action::Command(name), &[key])
    }

    pub fn arg(mut self, argument: impl ToRedisArgs) -> Self {
        argument.write_redis_args(&mut self.arguments);
        self
    }

    /// The key that routes the request.
    pub(super) fn key(&self) -> &[u8] {
        &self.arguments[0]
    }

    /// Where an error arose, for its message.
    pub(super) fn place(&self) -> String {
        let last = quoted(&self.arguments[self.key_count - 1]);
        match self.key_count {
            1 => format!("at key {last}"),
            _ => format!("at key {last} or one sent with it"),
        }
    }

    pub(super) fn encode(&self, script_is_cached: bool, out: &mut Vec<u8>) {
        let mut command = cmd(match self.action {
            Action::Command(name) => name,
            Action::Script(_) if script_is_cached => "EVALSHA",
            Action::Script(_) => "EVAL",
        });
        if let Action::Script(Script { source, sha }) = self.action {
            let script = if script_is_cached {
                sha.as_str()
            } else {
                source
            };
            command.arg(script).arg(self.key_count);
        }
        command.arg(&self.arguments).write_packed_command(out);
    }
}
