//! Builds the Lua scripts that the tool sends.
//!
//! Each file in `lua/` is a script. It takes named arguments (see `lua/lib/arguments.lua`) and
//! loads what it needs from `lua/lib/` with `require('name')`. A server has no `require`, so those
//! libraries are sent with the script, each inside a function that keeps its variables private.

use std::sync::OnceLock;

use include_dir::{Dir, include_dir};

static LIBRARIES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/lua/lib");

const REQUIRE: &str = "local loaded = {} local function require(name) return loaded[name] end\n";

/// Lets an enum with `EnumString` be read from a script's reply. Any other word is an error.
macro_rules! replied_as_word {
    ($name:ty) => {
        impl redis::FromRedisValue for $name {
            fn from_redis_value(reply: redis::Value) -> Result<Self, redis::ParsingError> {
                let word = String::from_redis_value(reply)?;
                (word.parse())
                    .map_err(|_| format!("a script gave the unknown outcome {word:?}").into())
            }
        }
    };
}
pub(crate) use replied_as_word;

pub struct Script {
    main: &'static str,
    pub is_read_only: bool,
    source: OnceLock<String>,
    sha: OnceLock<String>,
}

impl Script {
    pub const fn new(main: &'static str) -> Self {
        Self {
            main,
            is_read_only: false,
            source: OnceLock::new(),
            sha: OnceLock::new(),
        }
    }

    /// A script that never writes, so that a user who may only read can run it.
    pub const fn read_only(main: &'static str) -> Self {
        let mut script = Self::new(main);
        script.is_read_only = true;
        script
    }

    /// The text for `EVAL`.
    pub fn source(&self) -> &str {
        (self.source).get_or_init(|| libraries_for(self.main, REQUIRE.into()) + self.main)
    }

    /// The name for `EVALSHA`.
    pub fn sha(&self) -> &str {
        (self.sha).get_or_init(|| sha1_smol::Sha1::from(self.source()).digest().to_string())
    }
}

/// Adds to `loaded` each library that `source` requires and it lacks, after those that that requires.
fn libraries_for(source: &str, mut loaded: String) -> String {
    for rest in source.split("require('").skip(1) {
        let (name, _) = rest.split_once('\'').expect("a name in quotes");
        let start = format!("loaded.{name} = (function()\n");
        if !loaded.contains(&start) {
            let file = LIBRARIES.get_file(format!("{name}.lua"));
            let library = file.and_then(|it| it.contents_utf8()).expect("a library");
            loaded = libraries_for(library, loaded) + &start + library + "end)()\n";
        }
    }
    loaded
}

#[cfg(test)]
mod tests {
    use xhash_testkit::each_version;

    use super::Script;

    const ECHO: &str = "
        local arguments = require('arguments')
        local args = arguments.read(
          { key = arguments.key, on = arguments.flag, pick = arguments.one_of({ 'a', 'typo' }) },
          { n = arguments.number })
        if args.pick == 'typo' then return args.onn end
        return { args.key, args.on and 'yes' or 'no', args.n }";

    #[test]
    fn a_script_takes_exactly_the_arguments_that_it_names() {
        let script = Script::new(ECHO);
        each_version(|version| {
            let server = version.server().without_module().start();
            let run = |arguments: &str| {
                let words = ["EVAL", script.source(), "1", "k"].into_iter();
                let words: Vec<_> = words.chain(arguments.split(' ')).collect();
                server.client().run(words).to_string()
            };
            assert_eq!(run("n 7 on 0 pick a key 1 n 8"), r#"["k", "no", [7, 8]]"#);
            for (arguments, cause) in [
                ("key 1 pick a", "missing argument on"),
                ("key 1 pick a on 1 off 1", "no argument off"),
                ("key 1 pick typo on 1", "no argument onn"),
                ("key 1 pick a on yes", "bad value for the argument on"),
                ("key 1 pick b on 1", "bad value for the argument pick"),
                ("key 2 pick a on 1", "bad value for the argument key"),
            ] {
                let reply = run(arguments);
                assert!(reply.contains(cause), "{arguments}: {reply}");
            }
        });
    }
}
