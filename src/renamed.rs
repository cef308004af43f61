//! Tells the operator, at load, what `rename-command` has taken from xhash.

use crate::native;
use crate::server::{User, cluster, has_command, log, status};
use std::ffi::CStr;

pub fn warn() {
    let lacks = |name: &CStr| !has_command(name);
    let (has_deadlines, in_cluster) = (status::has_field_expiry(), cluster::is_enabled());
    #[rustfmt::skip]
    let losses = [
        (c"UNLINK", !lacks(c"DEL"), "a conversion is replicated with DEL instead"),
        (c"DEL", lacks(c"UNLINK"), "with UNLINK renamed too, no hash can be converted"),
        (c"PEXPIREAT", true, "a hash whose key has a TTL cannot be converted"),
        (c"HSCAN", true, "a native hash cannot be converted to an xhash"),
        (c"HSET", !lacks(c"HMSET"), "a conversion to a native hash is replicated with HMSET instead"),
        (c"HMSET", lacks(c"HSET"), "with HSET renamed too, an xhash cannot be converted to a native hash"),
        (c"HPEXPIRETIME", has_deadlines, "a native hash cannot be converted to an xhash"),
        (c"HPEXPIREAT", has_deadlines, "an xhash with deadlines cannot be converted to a native hash"),
        (c"XADD", true, "fields bound for an expiry stream stay hidden, and are never removed"),
        (c"XTRIM", in_cluster, "each check of an expiry stream's slot counts as a failed XADD"),
        (c"MEMORY", true, "native-names lists every native hash through HSCAN, which is slower"),
        (c"HELLO", User::can_be_checked(), "scripts must use the XH names instead of native-names"),
        (c"CONFIG", true, "long ticks are not reported to the latency monitor"),
        (c"CONFIG", status::has_import_mode(), "import-mode is not noticed; set active-expire no during an import"),
    ];
    for (command, applies, loss) in losses {
        if applies && lacks(command) {
            log::warning(&format!(
                "{} is renamed or disabled: {loss}",
                command.to_string_lossy()
            ));
        }
    }
    for command in native::renamed_commands() {
        log::warning(&format!(
            "{} is renamed or disabled: under native-names it fails on a native hash, and still works on an xhash",
            command.to_uppercase()
        ));
    }
}
