//! Runs one command of the table for a client.

use crate::convert;
use crate::host::ServerHost;
use crate::reply::ToClient;
use server_api::Client;
use xhash_commands::{Command, Error};
use xhash_engine::hashes;

#[inline(never)]
pub fn run(host: &mut ServerHost, command: &Command, client: Client) -> Result<(), Error> {
    // Before 7.0 the server leaves the arity to the module.
    let ([name, ..], [_, args @ ..]) = (host.arguments.strings, host.arguments.bytes) else {
        return Err(Error::arity(command.name));
    };
    let reply = &mut ToClient(client);
    match hashes::run(host, command, name, args, reply) {
        Err(error)
            if error == Error::WRONG_TYPE
                && command.writes()
                && convert::for_replay(host, name) =>
        {
            run(host, command, client)
        }
        outcome => outcome,
    }
}
