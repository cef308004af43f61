//! `XHTTLFOLLOWS key`: whether the key's TTL is one that `key-ttl-follows` gave it.

use crate::data_type::Xhash;
use crate::host::ServerHost;
use server_api::{Argument, ArgumentKind, Description, KeyAccess, Loader};
use xhash_commands::Error;

pub const NAME: &str = "xhttlfollows";

pub fn run(host: &mut ServerHost) -> Result<(), Error> {
    let &[name] = host.arguments.strings else {
        return Err(Error::arity(NAME));
    };
    let key = host.server.open_to_read(name, server_api::Touch::No);
    let expires_at = key.expires_at().map(i64::unsigned_abs);
    let follows = key.read::<Xhash, _>(|found| match (found, expires_at) {
        (Ok(Some(hash)), Some(at)) => xhash_engine::follows(hash, at),
        _ => false,
    });
    drop(key);
    host.server.client().integer(follows.into());
    Ok(())
}

pub fn register(loader: &mut Loader) -> Result<(), String> {
    let description = Description {
        name: NAME,
        flags: "readonly fast".into(),
        categories: "keyspace read fast".into(),
        arity: 2,
        key: Some(KeyAccess::READ_ONLY),
        tip: None,
        summary: "Says whether a key's TTL is one that follows its fields.",
        complexity: "O(1)",
        since: "0.1.0",
        arguments: vec![Argument {
            name: "key",
            kind: ArgumentKind::Key,
            token: None,
            optional: false,
            multiple: false,
            parts: Vec::new(),
        }],
    };
    loader.add_command(&description, |server, _, arguments| {
        let context = server.context();
        crate::reply::send_error(
            context,
            run(&mut ServerHost::for_command(server, arguments)),
        );
    })
}
