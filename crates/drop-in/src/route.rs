//! Who serves a call on one key. Nothing here reads or changes the keyspace.

use crate::native::{Features, Holding};
use crate::twin::{Presence, Twin};
use xhash_commands::{
    Clock, Command, Dialect, Discard, Error, Family, Reads, Reclaim, is_own_cursor, parse,
};
use xhash_engine::Settings;
use xhash_store::Hash;

#[derive(Clone, Copy)]
pub struct Call<'c> {
    /// A row of the table, or its twin's command for a call by the native name.
    pub command: &'c Command,
    /// The native command of the same row.
    pub twin: Option<&'c Twin>,
    /// The words after the command's name.
    pub words: &'c [&'c [u8]],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    /// The server's own command.
    Server,
    /// xhash's handler on a copy of the fields concerned, whose changes are then made natively.
    Emulate,
    /// The native value becomes one of ours first.
    Convert,
    /// xhash's handler on the key itself.
    Ours,
}

/// What the server and the settings mean for one call.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    /// A deadline that the call gives can stay in a native hash.
    pub server_keeps_deadlines: bool,
    /// The call may write something that gets its deadline from `default-ttl` or `default-member-ttl`.
    takes_default: bool,
    creates_ours: bool,
    has_field_expiry: bool,
}

impl Terms {
    pub fn of(call: Call, settings: &Settings, features: Features) -> Self {
        let (key, is_hash) = (call.words[0], call.command.family == Family::Hash);
        let wants_xhash =
            is_hash && settings.native_names.cover(key) && !settings.drop_in.cover(key);
        let server_keeps_deadlines = match call.command.family {
            Family::Set => features.has_member_expiry,
            // Neither the stream nor a followed TTL hears of the server's own deadlines.
            Family::Hash => {
                features.has_field_expiry
                    && !wants_xhash
                    && !settings.followed.cover(key)
                    && settings.routes.stream_of(key).is_none()
            }
        };
        Self {
            server_keeps_deadlines: server_keeps_deadlines && call.has_native_name(),
            // Sets whose members the server can expire are left to it, since they cannot be copied.
            takes_default: call.command.grows
                && (is_hash || !features.has_member_expiry)
                && settings.defaults(call.command.family).seconds_for(key) > 0,
            creates_ours: !call.has_native_name() || (wants_xhash && call.command.grows),
            has_field_expiry: features.has_field_expiry,
        }
    }

    /// For a native command from the primary or the AOF, to which no setting applies.
    pub fn of_newer_primary(features: Features) -> Self {
        Self {
            server_keeps_deadlines: features.has_field_expiry,
            takes_default: false,
            creates_ours: false,
            has_field_expiry: features.has_field_expiry,
        }
    }
}

/// `must_convert` tries a write out, and says whether a native value could not take its result.
pub(crate) fn route(
    call: Call,
    terms: Terms,
    holding: Holding,
    must_convert: impl FnOnce() -> bool,
) -> Route {
    let family = call.command.family;
    let is_served = holding == Holding::Nothing || holding == Holding::Native(family);
    match holding {
        Holding::Ours(_) => Route::Ours,
        Holding::Nothing if terms.creates_ours => Route::Ours,
        _ if server_can_answer(call, terms, holding) => Route::Server,
        // The handler refuses the type.
        _ if !is_served => Route::Ours,
        _ if call.command.writes() && must_convert() => Route::Convert,
        _ => Route::Emulate,
    }
}

fn server_can_answer(call: Call, terms: Terms, holding: Holding) -> bool {
    let Some(twin) = call.twin.filter(|twin| twin.presence == Presence::Present) else {
        return false;
    };
    if terms.takes_default {
        false
    } else if twin.sets_deadlines {
        // A call that xhash would refuse too gets the server's verdict.
        terms.server_keeps_deadlines && (has_plain_syntax(call) || call.check_syntax().is_err())
    } else if call.command.reads == Reads::ScanPage {
        let is_unknown = |word: &&[u8]| {
            parse::is(word, "WITHPTTL") || (parse::is(word, "NOVALUES") && !terms.has_field_expiry)
        };
        let has_unknown =
            call.command.family == Family::Hash && call.words[2..].iter().any(is_unknown);
        // The scan of a native value makes up for what the server does not know.
        holding == Holding::Native(call.command.family)
            || !(is_own_cursor(call.words[1]) || has_unknown)
    } else {
        // The other X commands, such as `XHTTL`, may be stricter than the server's, or take more words.
        call.has_native_name()
            || (twin.command.accepts(1 + call.words.len())
                && (twin.is_on_all_servers || call.command.reads == Reads::RandomFields))
    }
}

/// Whether every server with the command takes these words: its own options, and then the fields.
fn has_plain_syntax(call: Call) -> bool {
    let (options, width): (&[&str], _) = match (call.command.name, call.command.dialect) {
        (_, Dialect::Sets) => return true,
        ("hsetex", Dialect::Valkey) => (
            &[
                "EX", "PX", "EXAT", "PXAT", "KEEPTTL", "FNX", "FXX", "NX", "XX",
            ],
            2,
        ),
        ("hsetex", _) => (&["EX", "PX", "EXAT", "PXAT", "KEEPTTL", "FNX", "FXX"], 2),
        ("hgetex", _) => (&["EX", "PX", "EXAT", "PXAT", "PERSIST"], 1),
        _ => (&["NX", "XX", "GT", "LT"], 1),
    };
    let is_option = |word: &[u8]| {
        word.first().is_some_and(u8::is_ascii_digit) || options.iter().any(|it| parse::is(word, it))
    };
    let option_count = call.words[1..]
        .iter()
        .take_while(|word| is_option(word))
        .count();
    matches!(&call.words[1 + option_count..], [keyword, count, fields @ ..]
        if parse::is(keyword, "FIELDS") && parse::integer(count) == Some((fields.len() / width) as i64)
            && fields.len() % width == 0)
}

impl Call<'_> {
    #[inline]
    pub(crate) fn has_native_name(self) -> bool {
        self.command.has_native_name()
    }

    /// Whether it is by a native name that the server was built without.
    pub(crate) fn is_lacking(self) -> bool {
        self.has_native_name() && self.twin.is_some_and(|it| it.presence == Presence::Lacking)
    }

    /// Fails as the handler does for these words, whatever the key holds.
    pub(crate) fn check_syntax(self) -> Result<(), Error> {
        let (empty, clock) = (&mut Some(Hash::default()), Clock::at(0));
        (self.command)
            .run_on(empty, &self.words[1..], clock, Reclaim::Names, &mut Discard)
            .0
    }
}
