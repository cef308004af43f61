//! Which server to work on, with the same options as redis-cli.

use std::path::PathBuf;

use super::pace::PaceOptions;
use super::target::TargetOptions;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct ConnectOptions {
    /// Server host; in a cluster, any node
    #[arg(short = 'h', long, global = true, default_value = "127.0.0.1")]
    pub(super) host: String,
    /// Server port
    #[arg(short, long, global = true, default_value_t = 6379)]
    pub(super) port: u16,
    /// Server socket, instead of host and port
    #[arg(short, long, global = true)]
    pub(super) socket: Option<PathBuf>,
    /// redis://[[USER:]PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, instead of host and port
    #[arg(short, long, global = true, conflicts_with_all = ["host", "port", "socket"])]
    pub(super) uri: Option<String>,
    /// Database number
    #[arg(short = 'n', long, global = true)]
    pub(super) db: Option<u32>,
    /// ACL user
    #[arg(long, global = true)]
    pub(super) user: Option<String>,
    /// Password; REDISCLI_AUTH in the environment keeps it out of the process list
    #[arg(short = 'a', long, global = true)]
    pub(super) pass: Option<String>,
    /// Connect with TLS
    #[arg(long, global = true)]
    pub(super) tls: bool,
    /// Trust this CA certificate (PEM) instead of the system's
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) cacert: Option<PathBuf>,
    /// Client certificate (PEM)
    #[arg(long, global = true, value_name = "FILE", requires = "private_key")]
    pub(super) cert: Option<PathBuf>,
    /// Private key of the client certificate (PEM)
    #[arg(long = "key", global = true, value_name = "FILE", requires = "cert")]
    pub(super) private_key: Option<PathBuf>,
    /// The server name to send with TLS and to find in certificates, instead of the host
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) sni: Option<String>,
    /// Do not verify the server's certificate
    #[arg(long, global = true)]
    pub(super) insecure: bool,
    /// The address is a Sentinel's: work on the primary of this group
    #[arg(long, global = true, value_name = "GROUP")]
    pub sentinel: Option<String>,
    /// ACL user for the Sentinel
    #[arg(long, global = true, value_name = "USER", requires = "sentinel")]
    pub(super) sentinel_user: Option<String>,
    /// The Sentinel's password, if it is not the server's; XHASH_SENTINEL_AUTH in the environment keeps it out of the process list
    #[arg(long, global = true, value_name = "PASSWORD", requires = "sentinel")]
    pub(super) sentinel_pass: Option<String>,
    /// How long to wait for a connection, a reply, a failover, or a cluster slot that is being migrated
    #[arg(short, long, global = true, value_name = "SECONDS", default_value_t = 60,
        value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) timeout: u32,
    /// Accepted as in redis-cli; a cluster is recognised without it
    #[arg(short, global = true)]
    cluster: bool,
    #[command(flatten)]
    pub(super) pace: PaceOptions,
    #[arg(skip)]
    pub(super) is_target: bool,
}

impl ConnectOptions {
    pub fn in_database(&self, db: u32) -> Self {
        let db = Some(db);
        Self { db, ..self.clone() }
    }

    /// The options for the second deployment. It gets none of the first one's credentials.
    pub fn for_target(&self, target: &TargetOptions) -> Self {
        Self {
            uri: Some(target.to.clone()),
            db: None,
            user: None,
            pass: None,
            tls: false,
            cacert: target.to_cacert.clone(),
            cert: target.to_cert.clone(),
            private_key: target.to_key.clone(),
            sni: target.to_sni.clone(),
            insecure: false,
            sentinel: target.to_sentinel.clone(),
            sentinel_user: target.to_sentinel_user.clone(),
            sentinel_pass: target.to_sentinel_pass.clone(),
            is_target: true,
            ..self.clone()
        }
    }
}
