//! The native names, and all that xhash does with native hashes and sets. It knows no server, and works
//! through [`Native`].
//!
//! A call that the server can answer reaches it untouched. [`filter`] picks the others, which are
//! rewritten to the module's commands. [`route`] then decides by what the key holds when the call runs.
//!
//! | Modules, from the bottom up | Job |
//! | --- | --- |
//! | `native`, `twin`, `transactions`, `renames`, `grants` | The server's values, its commands, and what its clients have sent |
//! | `route` | The one decision: the server, an emulation, a conversion, or the module's own value |
//! | `copy`, `convert` | Reading a native value, and changing its type |
//! | `running`, `forward`, `emulate` | A running call, and the two ways to serve it from a native value |
//! | `mixed_sets`, `serve`, `keyspace`, `sort` | The commands |
//! | `filter` | Which calls are rewritten |

#![forbid(unsafe_code)]

pub mod convert;
mod copy;
mod emulate;
pub mod filter;
mod forward;
mod grants;
pub mod keyspace;
mod mixed_sets;
mod native;
mod renames;
mod route;
mod running;
mod serve;
pub mod sort;
mod transactions;
mod twin;

pub use grants::Grants;
pub use native::{Failure, Features, Holding, Manner, Native};
pub use renames::Renames;
pub use route::Call;
pub use serve::serve;
pub use transactions::Transactions;
pub use twin::{Presence, Twin};
