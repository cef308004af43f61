//! `XHTTLFOLLOWS key`: whether the key's TTL is one that `key-ttl-follows` gave it.

use crate::data_type::Xhash;
use crate::host::ServerHost;
use server_api::Touch;
use xhash_commands::Error;

pub const NAME: &str = "xhttlfollows";

pub fn run(host: &mut ServerHost) -> Result<(), Error> {
    let &[name] = host.arguments.strings else {
        return Err(Error::arity(NAME));
    };
    let key = host.server.open_to_read(name, Touch::No);
    let expires_at = key.expires_at().map(i64::unsigned_abs);
    let follows = key.read::<Xhash, _>(|found| match (found, expires_at) {
        (Ok(Some(hash)), Some(at)) => xhash_engine::follows(hash, at),
        _ => false,
    });
    drop(key);
    host.server.client().integer(follows.into());
    Ok(())
}
