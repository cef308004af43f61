//! Finds the users whom the native names lock out: they may run `HGET`, but not the `XHASH.HGET` that it
//! becomes. The server checks that name before the module sees the call, so only a new rule mends it.

use super::names::{EXPIRE_NAMES, SORT, SORT_RO, SORT_STORE, twins};
use crate::host::ServerHost;
use crate::rights::{self, Rules, Selector, nearest};
use crate::state::state;
use server_api::{OwnedStr, Server, log};
use xhash_commands::Error;
use xhash_drop_in::Presence;

/// The server cuts a line of its log at 1,024 bytes.
const RULES_PER_LINE: usize = 40;
const USERS_PER_REVIEW: usize = 16;

/// A native command, the name that it may be rewritten to, and the least number of its arguments.
type Rewrite = (&'static str, &'static str, usize);

fn rewrites(server: &Server) -> Vec<Rewrite> {
    let settings = state(server.lock()).engine.settings();
    let mut all = Vec::new();
    for name in twins() {
        let command = &name.twin.command;
        if name.twin.presence == Presence::Present && settings.may_cover(command.family, b"") {
            let count = command.arity.unsigned_abs() as usize - 1;
            all.push((command.name, &*name.registered_name, count));
        }
    }
    if settings.has_native_names() {
        all.extend(["xhash.type", "xhash.scan", "xhash.clusterscan"].map(|it| (&it[6..], it, 1)));
        all.extend([SORT, SORT_RO].map(|sort| (sort.name, sort.registered_name, 1)));
        all.push((SORT.name, SORT_STORE.registered_name, 2));
    }
    if !settings.followed.is_empty() && server.lock().capabilities().checks_acl {
        all.extend(EXPIRE_NAMES.map(|(_, name)| (&name[6..], name, 3)));
    }
    all
}

/// For each of `rewrites`: whether a selector allows the native name, and whether the new one.
fn allowed(server: &mut Server, selector: &Selector, rewrites: &[Rewrite]) -> Vec<[bool; 2]> {
    let user = server.trial_user(selector.commands().chain([&b"~*"[..]]));
    // This is a key, a count of keys and a cursor alike.
    let one = OwnedStr::new(b"1");
    let ask = |name, count| user.as_ref()?.may_run(name, &vec![&*one; count]);
    let judge = |&(native, new, count): &Rewrite| match native {
        "sort" => [ask(native, 1), ask(new, count)],
        _ => [ask(native, count), ask(new, count)],
    };
    let verdicts = rewrites.iter().map(judge);
    Vec::from_iter(verdicts.map(|[native, new]| [native == Some(true), new != Some(false)]))
}

/// A word as `redis-cli` takes it.
fn quoted(word: &[u8]) -> String {
    match word.escape_ascii().to_string() {
        text if text.len() == word.len() && !text.contains(' ') => text,
        text => format!("\"{text}\""),
    }
}

/// The commands that mend one user.
fn mends(server: &mut Server, user: &[u8]) -> Vec<String> {
    let (Some(rules), rewrites) = (Rules::of(server, user), rewrites(server)) else {
        return Vec::new();
    };
    let selectors = rules.selectors();
    let verdicts = Vec::from_iter(selectors.iter().map(|it| allowed(server, it, &rewrites)));
    let mut lines = Vec::new();
    for (at, selector) in selectors.iter().enumerate() {
        let alike = || {
            let all = selectors.iter().zip(&verdicts);
            all.filter(|(it, _)| it.scope().eq(selector.scope()) || it.scope().eq([b"~*"]))
        };
        let missing: Vec<_> = (0..rewrites.len())
            .filter(|&row| verdicts[at][row][0] && !alike().any(|(_, verdict)| verdict[row][1]))
            .map(|row| format!("+{}", rewrites[row].1))
            .collect();
        for rules in missing.chunks(RULES_PER_LINE).map(|rules| rules.join(" ")) {
            // A selector cannot be changed, so it gets a companion.
            let scope = Vec::from_iter(selector.scope().chain([rules.as_bytes()])).join(&b' ');
            let rules = match at {
                0 => rules,
                _ => quoted(&[b"(", &scope[..], b")"].concat()),
            };
            lines.push(format!("ACL SETUSER {} {rules}", quoted(user)));
        }
    }
    lines
}

/// `None` if `ACL` is renamed.
fn users(server: &mut Server) -> Option<Vec<Vec<u8>>> {
    let users = server.call(c"ACL", &[b"USERS"])?;
    let names = users.elements()?.into_iter();
    names.map(|name| name.bytes().map(Vec::from)).collect()
}

/// On 6.x the right to a subcommand shows only in the text of the rules.
fn has_rule_to_list(server: &mut Server) -> bool {
    let is_old = !server.lock().capabilities().checks_acl;
    let user = server.user_name().filter(|_| is_old);
    let rules = user.and_then(|user| Rules::of(server, user.bytes()));
    rules.is_some_and(|rules| rules.selectors()[0].has(b"+acl|list"))
}

/// `XHCONFIG LOCKOUTS`. It shows what `ACL LIST` does, and so needs the right to that.
pub fn list(host: &mut ServerHost) -> Result<(), Error> {
    let (needs, word) = (&[("acl|list", 0)][..], host.arguments.strings[0]);
    let verdict = (host.server.user()).map_or(Ok(()), |user| nearest::judge(&user, &[needs], word));
    if let Err(denial) = verdict
        && !has_rule_to_list(host.server)
    {
        return Err(rights::refuse(host, "xhconfig", denial));
    }
    let users = users(host.server).ok_or(Error::fixed("ERR ACL is renamed or disabled"))?;
    let lines = Vec::from_iter(users.iter().flat_map(|user| mends(host.server, user)));
    let client = host.server.client();
    client.array(lines.len());
    lines.iter().for_each(|line| client.bulk(line.as_bytes()));
    Ok(())
}

/// Looks at a few users, after a change of their rules or of the settings, and logs each mend once.
pub fn review(server: &mut Server) {
    let known = &state(server.lock()).drop_in.lockouts;
    if known.unreviewed.borrow().is_empty() && known.is_stale.take() {
        known.unreviewed.replace(users(server).unwrap_or_default());
        let users = known.unreviewed.borrow();
        // The server lists its users in order.
        (known.logged.borrow_mut()).retain(|user, _| users.binary_search(user).is_ok());
    }
    for _ in 0..USERS_PER_REVIEW {
        let Some(user) = known.unreviewed.borrow_mut().pop() else {
            return;
        };
        let lines = mends(server, &user);
        let logged = known.logged.borrow_mut().remove(&user).unwrap_or_default();
        for line in lines.iter().filter(|line| !logged.contains(line)) {
            let user = user.escape_ascii();
            log::warning(&format!(
                "user '{user}' may not run the names that xhash rewrites its calls to. To mend that: {line}"
            ));
        }
        if !lines.is_empty() {
            known.logged.borrow_mut().insert(user, lines);
        }
    }
}
