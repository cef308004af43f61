//! The settings: one table serves load arguments, `XHCONFIG` and `CONFIG`.

pub mod command;

use crate::expiry::{follow, stream::Routes, waiting};
use crate::native::Prefixes;
use crate::notify::CHANNEL_FLAGS;
use crate::server::{Global, filter};
use std::ops::RangeInclusive;
use xhash_commands::parse;

pub struct Settings {
    pub active_expire: bool,
    pub slice_micros: u64,
    pub share_percent: u64,
    pub field_channels: u8,
    pub routes: Routes,
    pub stream_maxlen: u64,
    pub native_names: Prefixes,
}

const DEFAULTS: Settings = Settings {
    active_expire: true,
    slice_micros: 1000,
    share_percent: 75,
    field_channels: 0,
    routes: Routes::NONE,
    stream_maxlen: 0,
    native_names: Prefixes::NONE,
};

static CURRENT: Global<Settings> = Global::new(DEFAULTS);

#[inline]
pub fn read<R>(get: impl FnOnce(&Settings) -> R) -> R {
    CURRENT.with(|settings| get(settings))
}

pub struct Setting {
    pub name: &'static str,
    /// It reaches keys that the caller's ACL may not, and before 7.2 `-@admin` does not bar `XHCONFIG`.
    pub privileged: bool,
    get: fn(&Settings) -> Vec<u8>,
    /// Changes nothing on an error, which says what the value must be.
    set: fn(&mut Settings, &[u8]) -> Result<(), String>,
}

impl Setting {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        SETTINGS
            .iter()
            .find(|setting| name.eq_ignore_ascii_case(setting.name.as_bytes()))
    }

    pub fn get(&self) -> Vec<u8> {
        read(self.get)
    }

    pub fn set(&self, value: &[u8]) -> Result<(), String> {
        CURRENT.with(|settings| (self.set)(settings, value))
    }
}

fn number(text: &[u8], range: RangeInclusive<i64>) -> Result<u64, String> {
    let number = parse::integer(text).filter(|number| range.contains(number));
    number.map(i64::unsigned_abs).ok_or_else(|| {
        format!(
            "must be an integer from {} to {}",
            range.start(),
            range.end()
        )
    })
}

fn channels(flags: &[u8]) -> Result<u8, String> {
    flags.iter().try_fold(0, |channels, flag| {
        let bit = CHANNEL_FLAGS.iter().position(|known| known == flag);
        Ok(channels | 1 << bit.ok_or("must be made of the letters S, T, I and V")?)
    })
}

pub static SETTINGS: &[Setting] = &[
    Setting {
        name: "active-expire",
        privileged: false,
        get: |settings| if settings.active_expire { "yes" } else { "no" }.into(),
        set: |settings, value| {
            settings.active_expire = parse::keyword(value, &[("yes", true), ("no", false)])
                .ok_or("must be yes or no")?;
            Ok(())
        },
    },
    Setting {
        name: "active-expire-slice-us",
        privileged: false,
        get: |settings| settings.slice_micros.to_string().into(),
        set: |settings, value| {
            number(value, 50..=100_000).map(|micros| settings.slice_micros = micros)
        },
    },
    Setting {
        name: "active-expire-share",
        privileged: false,
        get: |settings| settings.share_percent.to_string().into(),
        set: |settings, value| {
            number(value, 0..=95).map(|percent| settings.share_percent = percent)
        },
    },
    Setting {
        name: "notify-field-events",
        privileged: false,
        get: |settings| {
            let set =
                (0..CHANNEL_FLAGS.len()).filter(|bit| settings.field_channels >> bit & 1 == 1);
            set.map(|bit| CHANNEL_FLAGS[bit]).collect()
        },
        set: |settings, value| channels(value).map(|channels| settings.field_channels = channels),
    },
    Setting {
        name: "expiry-stream",
        privileged: true,
        get: |settings| settings.routes.text().to_vec(),
        set: |settings, value| {
            settings.routes = Routes::parse(value)?;
            follow::count_unlogged_fields(!settings.routes.is_empty());
            waiting::wake_all();
            Ok(())
        },
    },
    Setting {
        name: "expiry-stream-maxlen",
        privileged: false,
        get: |settings| settings.stream_maxlen.to_string().into(),
        set: |settings, value| {
            number(value, 0..=i64::MAX).map(|length| settings.stream_maxlen = length)
        },
    },
    Setting {
        name: "native-names",
        privileged: true,
        get: |settings| settings.native_names.text().to_vec(),
        set: |settings, value| {
            settings.native_names = Prefixes::parse(value)?;
            filter::enable(!settings.native_names.is_empty());
            Ok(())
        },
    },
];

/// Applies the load arguments, `name value ...`, over the defaults.
pub fn load(arguments: &[&[u8]]) -> Result<(), String> {
    // A library whose load failed can stay in memory until the next try.
    CURRENT.with(|settings| *settings = DEFAULTS);
    for pair in arguments.chunks(2) {
        let name = pair[0].escape_ascii();
        let setting =
            Setting::named(pair[0]).ok_or_else(|| format!("unknown argument '{name}'"))?;
        let value = pair
            .get(1)
            .ok_or_else(|| format!("argument '{name}' has no value"))?;
        let bad_value = |reason| {
            format!(
                "bad value '{}' for '{name}': {reason}",
                value.escape_ascii()
            )
        };
        setting.set(value).map_err(bad_value)?;
    }
    Ok(())
}
