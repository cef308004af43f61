//! `INFO xhash`.

use crate::state::state;
use server_api::{Lock, Report, log, time};
use std::ffi::CStr;

pub struct Info;

impl Report for Info {
    fn fields(lock: Lock) -> Vec<(&'static CStr, u64)> {
        let mut fields = state(lock).engine.report(time::now());
        fields.push((c"failed_calls", log::failure_count()));
        fields
    }
}
