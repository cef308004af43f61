//! Writes with no time: `XHSET`, `XHMSET` and `XHSETNX`.

use super::Outcome;
use crate::{Error, Expiry, Reply, Request, Writing};

/// Returns how many fields are new.
fn write_pairs<'a>(request: Request<'a>, key: Writing<'_, 'a>) -> Result<i64, Error> {
    let (pairs, []) = request.args.as_chunks() else {
        return Err(Error::arity(request.name));
    };
    key?.put_all(pairs, Expiry::Default)
}

pub fn set<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    reply.integer(write_pairs(request, key)?);
    Ok(())
}

pub fn mset<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    write_pairs(request, key)?;
    reply.ok();
    Ok(())
}

pub fn setnx<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let key = key?;
    if key.get(request.args[0]).is_none() {
        return set(request, Ok(key), reply);
    }
    reply.integer(0);
    Ok(())
}
