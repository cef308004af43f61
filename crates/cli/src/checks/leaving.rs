//! What would be lost, or would stop the start, if a node were restarted without the module.

use std::collections::BTreeSet;

use anyhow::Result;
use redis::{FromRedisValue, Value, cmd};

use super::missed_writes::COPY_AFRESH;
use super::node::Node;
use super::streams;
use crate::ui::text::quoted;

/// The settings that do something for clients, in the order in which they are cleared.
const SETTINGS: &[&str] = &[
    "native-names",
    "expiry-stream",
    "key-ttl-follows",
    "default-ttl",
    "default-member-ttl",
    "notify-field-events",
    "drop-in",
];

pub fn check(node: &mut Node) {
    if !node.hello.has_module() {
        return;
    }
    check_settings(node);
    streams::check_left(node);
    check_data(node);
    let Some(commands) = node.checking("which commands are the module's", Commands::of) else {
        return;
    };
    check_calls(node, &commands);
    let users = |node: &mut Node| node.ask::<Vec<Vec<u8>>>(cmd("ACL").arg("LIST"));
    for user in node.checking("its ACL rules", users).unwrap_or_default() {
        check_default_user(node, &user);
        if let Some(line) = without_module(&user, &commands) {
            let problem =
                "a user's rules name a command of the module, so the server would not start";
            let way_on = format!("Once drop-in is off, run this, and save the users: {line}");
            node.find("acl_rule_left", problem, &way_on);
        }
    }
}

fn check_settings(node: &mut Node) {
    for &name in SETTINGS {
        if let Some(value) = node.setting(name).filter(|value| !value.is_empty()) {
            let way_on = match name {
                "drop-in" => "Clear it last, when no xhash or xset is left on any node",
                "native-names" => "Give its prefixes to drop-in, and only then clear it",
                _ => "Clear it once the clients do without it",
            };
            let problem = format!("its {name} is {}", quoted(&value));
            node.find("setting_left", &problem, way_on);
        }
    }
}

/// These servers replay the transactions in an AOF as the default user, and only the module makes up
/// for the rights that it lacks.
fn check_default_user(node: &mut Node, user: &[u8]) {
    let rules = Vec::from_iter(user.split(|&byte| byte == b' '));
    let has = |rule: &[u8]| rules.contains(&rule);
    let is_free = has(b"~*") && has(b"+@all") && !rules.iter().any(|it| it.starts_with(b"-"));
    let checks_rights = node.hello.is_valkey() || node.hello.version.starts_with("7.");
    if user.starts_with(b"user default ")
        && !is_free
        && checks_rights
        && node.info.get("aof_enabled") == Some(1)
    {
        let problem = "its default user is restricted, so without the module it would drop the transactions in its AOF";
        let way_on = "Run ACL SETUSER default ~* +@all, and save the users. That user can stay off";
        node.find("default_user", problem, way_on);
    }
}

/// Only the file that the node would load counts.
fn check_data(node: &mut Node) {
    let number = |name: &str| node.info.get::<u64>(name);
    let (file, command) = match number("aof_enabled") {
        Some(1) => ("AOF", "BGREWRITEAOF"),
        _ => ("RDB", "BGSAVE"),
    };
    let job = match file {
        "AOF" => ["aof_rewrite_in_progress", "aof_last_bgrewrite_status"],
        _ => ["rdb_bgsave_in_progress", "rdb_last_bgsave_status"],
    };
    let started = number(&format!("xhash_clean_{}_started", file.to_lowercase()));
    // A child that only feeds a replica writes no file, and leaves the time of the last save alone.
    let is_written = file == "AOF" || number("rdb_last_save_time") >= started;
    let is_done = job.map(|name| node.info.text(name)) == [Some("0"), Some("ok")] && is_written;
    if node.module_keys() > 0 {
        let problem = format!("it holds {} xhashes and xsets", node.module_keys());
        let way_on = match node.is_replica() {
            false => {
                "Run xhash convert '*' --to hash --all-databases, with drop-in covering them".into()
            }
            true => format!(
                "Convert on its primary. If that has none left, this replica differs from it. {COPY_AFRESH}"
            ),
        };
        node.find("keys_left", &problem, &way_on);
    } else if started.is_none() {
        node.cannot_check("its files", "that needs INFO, and a newer xhash");
    } else if started == Some(0) || !is_done {
        let problem = format!("its {file} may still need the module");
        let way_on = format!("Run {command} on it, and wait until that has succeeded");
        node.find("file_left", &problem, &way_on);
    }
}

#[derive(Default)]
struct Commands {
    of_server: BTreeSet<String>,
    /// With those that it adds under a native name, such as `hsetex` on an old server.
    of_module: BTreeSet<String>,
}

impl Commands {
    fn of(node: &mut Node) -> Result<Self> {
        let (mut commands, mut of_modules) = (Self::default(), BTreeSet::new());
        for facts in node.ask::<Vec<Vec<Value>>>(&cmd("COMMAND"))? {
            let words =
                |at| Vec::<String>::from_redis_value_ref(facts.get(at).unwrap_or(&Value::Nil));
            // Redis 6 has no such flag, but gives a module's command no ACL category.
            match words(2)?.contains(&"module".into()) || words(6)?.is_empty() {
                true => of_modules.extend(words(0)?),
                false => commands.of_server.extend(words(0)?),
            }
        }
        let is_ours = |name: &&String| {
            name.starts_with("xh")
                || name.starts_with("xs")
                || of_modules.contains(&format!("xhash.{name}"))
        };
        commands.of_module = of_modules.iter().filter(is_ours).cloned().collect();
        Ok(commands)
    }
}

fn check_calls(node: &mut Node, commands: &Commands) {
    // This tool calls XHCONFIG.
    let lacking: BTreeSet<_> = (commands.of_module.iter())
        .filter(|&name| name != "xhconfig" && node.info.text(&format!("cmdstat_{name}")).is_some())
        .map(|name| name.trim_start_matches("xhash."))
        .filter(|&name| !commands.of_server.contains(name))
        .map(str::to_uppercase)
        .collect();
    if !lacking.is_empty() {
        let names = Vec::from_iter(lacking).join(", ");
        let problem = format!("it has had calls of commands that the server lacks: {names}");
        let way_on = "Change the clients that send them. Then run CONFIG RESETSTAT on it, and let the clients work for a while";
        node.find("command_in_use", &problem, way_on);
    }
}

/// From a line of `ACL LIST`, the command that takes the module's commands out of it, if it names any.
/// A rule cannot be deleted, so all rules for commands are given anew: they start with `+@all` or `-@all`.
fn without_module(user: &[u8], commands: &Commands) -> Option<String> {
    let mut words = user.split(|&byte| byte == b' ').skip(1);
    let mut line = vec![b"ACL".to_vec(), b"SETUSER".into(), words.next()?.into()];
    let (mut names_module, mut in_selectors) = (false, false);
    for word in words {
        if word.starts_with(b"(") && !in_selectors {
            in_selectors = true;
            line.push(b"clearselectors".into());
        }
        let rule = word.strip_prefix(b"+").or(word.strip_prefix(b"-"));
        let name = rule.and_then(|rule| rule.split(|byte| b"|)".contains(byte)).next());
        if name.is_some_and(|name| commands.of_module.contains(&*String::from_utf8_lossy(name))) {
            names_module = true;
            line.last_mut()?
                .extend(word.ends_with(b")").then_some(b')'));
        } else if rule.is_some() || in_selectors {
            line.push(word.into());
        }
    }
    names_module.then(|| Vec::from_iter(line.iter().map(|word| quoted(word))).join(" "))
}
