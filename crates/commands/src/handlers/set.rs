//! Writes with no deadline: `XHSET`, `XHMSET` and `XHSETNX`.

use super::Outcome;
use crate::{Error, Event, Expiry, Key, Reply, Request};

/// Returns how many fields are new.
fn write_pairs<'a>(request: Request<'a>, key: &mut Key<'a>) -> Result<i64, Error> {
    let (pairs, []) = request.args.as_chunks() else {
        return Err(Error::arity(request.name));
    };
    key.check_type()?;
    key.check_writable(pairs.iter().map(|&[name, _]| name))?;
    let put =
        |&[name, value]: &[&'a [u8]; 2]| i64::from(key.put(name, value, Expiry::Clear, Event::Set));
    Ok(pairs.iter().map(put).sum())
}

pub fn set<'a>(request: Request<'a>, key: &mut Key<'a>, reply: &mut dyn Reply) -> Outcome {
    reply.integer(write_pairs(request, key)?);
    Ok(())
}

pub fn mset<'a>(request: Request<'a>, key: &mut Key<'a>, reply: &mut dyn Reply) -> Outcome {
    write_pairs(request, key)?;
    reply.ok();
    Ok(())
}

pub fn setnx<'a>(request: Request<'a>, key: &mut Key<'a>, reply: &mut dyn Reply) -> Outcome {
    if key.get(request.args[0]).is_none() {
        return set(request, key, reply);
    }
    reply.integer(0);
    Ok(())
}
