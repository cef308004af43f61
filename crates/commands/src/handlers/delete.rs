//! `XHDEL`, `XHGETDEL` and `XHDELEX`.

use super::Outcome;
use super::options::Comparison;
use crate::{Error, Reply, Request, Update, Writing, parse};

pub fn del<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let key = &mut key?;
    reply.integer(
        request
            .args
            .iter()
            .map(|&name| i64::from(key.remove(name)))
            .sum(),
    );
    Ok(())
}

pub fn getdel<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let key = &mut key?;
    let names = parse::only_fields(request.args, request.dialect)?;
    reply.array(names.len());
    for &name in names {
        key.update(name, |field| {
            reply.value_or_null(field);
            Update::Remove
        });
    }
    Ok(())
}

pub fn delex<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let (name, keyword, value) = match *request.args {
        [_] => return del(request, key, reply),
        [name, keyword, value] => (name, keyword, value),
        _ => return Err(Error::arity(request.name)),
    };
    let key = &mut key?;
    // As in `DELEX`, a missing field is 0 before the condition is even read.
    let passes = match (key.get(name), Comparison::keyword(keyword)) {
        (None, _) => false,
        (field, Some(equal)) => Comparison { equal, value }.passes(field),
        (_, None) => return Err(Error::fixed("ERR Invalid condition. Use IFEQ or IFNE")),
    };
    reply.integer((passes && key.remove(name)).into());
    Ok(())
}
