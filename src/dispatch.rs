//! Runs one command of the table for a client.

use crate::convert;
use crate::host::ServerHost;
use crate::reply::ToClient;
use server_api::{Arguments, Client};
use xhash_commands::{Command, Error};

#[inline(never)]
pub fn run(host: &mut ServerHost, command: &Command, client: Client) -> Result<(), Error> {
    let Arguments { strings, bytes } = host.arguments;
    match xhash_engine::run(host, command, strings, bytes, &mut ToClient(client)) {
        Err(error)
            if error == Error::WRONG_TYPE
                && command.writes()
                && convert::for_replay(host, strings[0], command.family) =>
        {
            run(host, command, client)
        }
        outcome => outcome,
    }
}
