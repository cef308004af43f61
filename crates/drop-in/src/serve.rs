//! Runs a command of the table, under either of its names, on whatever its key holds.

use crate::convert;
use crate::native::{Failure, Holding, Native};
use crate::route::{Call, Route, Terms, route};
use crate::running::Running;
use crate::twin::{Presence, Twin};
use xhash_commands::{Command, Dialect, Error, Keys, Reply};

/// `names` are the call's words as the host's own strings.
#[inline]
pub fn serve<H: Native>(
    host: &mut H,
    call: Call,
    names: &[&H::Name],
    reply: &mut dyn Reply,
) -> Result<(), Error> {
    // A key that is likely to be ours is opened only once.
    if call.command.keys == Keys::First && is_likely_ours(host, call) {
        // Under a native name, a missing key goes to the server too.
        let must_exist = call.has_native_name() && call.command.writes();
        match run_ours(host, call, names, must_exist, reply) {
            Err(error)
                if error == Error::WRONG_TYPE
                    && (must_exist
                        || host.holding(names[0]) == Holding::Native(call.command.family)) => {}
            Err(_) if is_from_newer_primary(host, call) => {}
            outcome => return outcome,
        }
    }
    Running {
        host,
        call,
        names,
        reply,
    }
    .serve()
}

#[inline]
fn is_likely_ours(host: &impl Native, call: Call) -> bool {
    let (engine, Some(key)) = (host.engine(), call.words.first()) else {
        return true;
    };
    match call.has_native_name() {
        // A host that reports no moves also has names in the table that are only expected.
        true => host.abilities().reports_moves && engine.is_named(key),
        false => !engine.settings().covers(call.command.family, key) || engine.is_named(key),
    }
}

/// Such a command, which this server lacks, is routed as a client's is.
fn is_from_newer_primary(host: &impl Native, call: Call) -> bool {
    call.is_lacking() && host.is_replaying()
}

#[inline(never)]
fn run_ours<H: Native>(
    host: &mut H,
    call: Call,
    names: &[&H::Name],
    must_exist: bool,
    reply: &mut dyn Reply,
) -> Result<(), Error> {
    xhash_engine::run(host, call.command, names, call.words, must_exist, reply)
}

impl<H: Native> Running<'_, H> {
    #[inline(never)]
    fn serve(mut self) -> Result<(), Error> {
        let call = self.call;
        if !call.command.accepts(1 + call.words.len()) {
            return Err(Error::arity(call.command.name));
        } else if call.command.keys != Keys::First {
            return self.serve_over_sets();
        }
        match self.serve_by_holding() {
            // Valkey replicates a call with the options that it was sent, in a syntax of its own.
            Err(_) if is_from_newer_primary(self.host, call) => {
                let command = &Command {
                    dialect: Dialect::Valkey,
                    ..*call.command
                };
                let (call, reply) = (Call { command, ..call }, self.reply);
                Running {
                    call,
                    reply,
                    ..self
                }
                .serve_by_holding()
            }
            outcome => outcome,
        }
    }

    fn serve_by_holding(&mut self) -> Result<(), Error> {
        let (call, holding, engine) = (self.call, self.holding(), self.host.engine());
        let (family, features) = (call.command.family, self.host.features());
        let is_native = holding == Holding::Native(family);
        let is_renamed =
            |twin: &&Twin| twin.presence == Presence::Renamed && twin.is_on_all_servers;
        if holding == Holding::Ours(family) {
            run_ours(self.host, call, self.names, true, self.reply)
        } else if is_from_newer_primary(self.host, call) {
            self.serve_by_route(Terms::of_newer_primary(features), holding)
        } else if self.host.is_replaying() {
            self.replay()
        } else if is_native
            && !call.has_native_name()
            && !engine.settings().covers(family, call.words[0])
        {
            Err(Error::WRONG_TYPE)
        } else if let Some(twin) = call.twin.filter(is_renamed)
            && (is_native || call.has_native_name())
        {
            // The module's names must be no way round `rename-command`.
            Err(Failure::Refused.of(&twin.c_name))
        } else {
            let terms = Terms::of(call, &engine.settings(), features);
            self.serve_by_route(terms, holding)
        }
    }

    fn serve_by_route(&mut self, terms: Terms, holding: Holding) -> Result<(), Error> {
        match route(self.call, terms, holding, || self.must_convert(terms)) {
            Route::Server => match self.forward() {
                Ok(()) => Ok(()),
                Err(Failure::Error(error)) => Err(error),
                // The call is routed again, as on a server without the command.
                Err(Failure::Refused) => {
                    self.call.twin = None;
                    self.serve_by_route(terms, holding)
                }
            },
            Route::Emulate => self.emulate(),
            Route::Convert => self.convert_and_run(),
            Route::Ours => run_ours(self.host, self.call, self.names, false, self.reply),
        }
    }

    /// A primary replicates changes to a native value under the native names, and those to its own values
    /// under the X names. The settings here do not matter.
    fn replay(&mut self) -> Result<(), Error> {
        match self.call.twin.filter(|_| self.call.has_native_name()) {
            Some(twin) => self.pass_on().map_err(|failure| failure.of(&twin.c_name)),
            None => self.convert_and_run(),
        }
    }

    fn convert_and_run(&mut self) -> Result<(), Error> {
        if self.call.command.writes() && self.is_native() {
            convert::for_write(self.host, self.key(), self.call.command.family)?;
        }
        run_ours(self.host, self.call, self.names, false, self.reply)
    }
}
