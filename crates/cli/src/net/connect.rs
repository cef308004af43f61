//! Opening connections, with the same options as redis-cli.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use redis::io::tcp::TcpSettings;
use redis::{
    Client, ClientTlsConfig, Connection, ConnectionAddr, ConnectionInfo, IntoConnectionInfo,
    ProtocolVersion, TlsCertificates,
};

use crate::usage::usage;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct ConnectOptions {
    /// Server host; in a cluster, any node
    #[arg(short = 'h', long, global = true, default_value = "127.0.0.1")]
    host: String,
    /// Server port
    #[arg(short, long, global = true, default_value_t = 6379)]
    port: u16,
    /// Server socket, instead of host and port
    #[arg(short, long, global = true)]
    socket: Option<PathBuf>,
    /// redis://[[USER:]PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, instead of host and port
    #[arg(short, long, global = true, conflicts_with_all = ["host", "port", "socket"])]
    uri: Option<String>,
    /// Database number
    #[arg(short = 'n', long, global = true)]
    pub db: Option<u32>,
    /// ACL user
    #[arg(long, global = true)]
    user: Option<String>,
    /// Password; REDISCLI_AUTH in the environment keeps it out of the process list
    #[arg(short = 'a', long, global = true)]
    pass: Option<String>,
    /// Connect with TLS
    #[arg(long, global = true)]
    tls: bool,
    /// Trust this CA certificate (PEM) instead of the system's
    #[arg(long, global = true, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// Client certificate (PEM)
    #[arg(long, global = true, value_name = "FILE", requires = "private_key")]
    cert: Option<PathBuf>,
    /// Private key of the client certificate (PEM)
    #[arg(long = "key", global = true, value_name = "FILE", requires = "cert")]
    private_key: Option<PathBuf>,
    /// Do not verify the server's certificate
    #[arg(long, global = true)]
    insecure: bool,
    /// How long to wait for a connection, a reply, or a cluster slot that is being migrated
    #[arg(short, long, global = true, value_name = "SECONDS", default_value_t = 60,
        value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Accepted as in redis-cli; a cluster is recognised without it
    #[arg(short, global = true)]
    cluster: bool,
    #[arg(skip)]
    is_target: bool,
}

impl ConnectOptions {
    /// The options for the second deployment. It gets none of the first one's credentials.
    pub fn for_target(&self, target: &super::TargetOptions) -> Self {
        Self {
            uri: Some(target.to.clone()),
            db: None,
            user: None,
            pass: None,
            tls: false,
            cacert: target.to_cacert.clone(),
            cert: target.to_cert.clone(),
            private_key: target.to_key.clone(),
            insecure: false,
            is_target: true,
            ..self.clone()
        }
    }
}

/// Opens connections to any node with the same credentials.
pub struct Connector {
    first: ConnectionInfo,
    pub timeout: Duration,
}

impl Connector {
    pub fn new(options: &ConnectOptions) -> Result<Self> {
        let info = match (&options.uri, &options.socket) {
            (Some(uri), _) => uri.as_str().into_connection_info(),
            (None, Some(path)) => ConnectionAddr::Unix(path.clone()).into_connection_info(),
            (None, None) => (options.host.as_str(), options.port).into_connection_info(),
        };
        let info = info.map_err(|error| usage(format!("bad server address: {error}")))?;
        let info = with_tls(with_login(info, options)?, options)?;
        Ok(Self {
            first: info.set_tcp_settings(TcpSettings::default().set_nodelay(true)),
            timeout: Duration::from_secs(options.timeout.into()),
        })
    }

    pub fn first_address(&self) -> ConnectionAddr {
        self.first.addr().clone()
    }

    pub fn db(&self) -> i64 {
        self.first.redis_settings().db()
    }

    /// The address of a node as the cluster names it. An empty host means the one that the user gave.
    pub fn node_address(&self, node_host: &str, node_port: u16) -> ConnectionAddr {
        let mut address = self.first_address();
        match &mut address {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                if !node_host.is_empty() {
                    node_host.clone_into(host);
                }
                *port = node_port;
                address
            }
            _ if node_host.is_empty() => ConnectionAddr::Tcp("127.0.0.1".into(), node_port),
            _ => ConnectionAddr::Tcp(node_host.into(), node_port),
        }
    }

    pub fn open(&self, address: &ConnectionAddr) -> Result<Connection> {
        let connection = Client::open(self.first.clone().set_addr(address.clone()))
            .and_then(|client| client.get_connection_with_timeout(self.timeout))
            .map_err(|error| anyhow!("cannot connect to {address}: {error}"))?;
        connection.set_read_timeout(Some(self.timeout))?;
        connection.set_write_timeout(Some(self.timeout))?;
        Ok(connection)
    }
}

fn with_login(info: ConnectionInfo, options: &ConnectOptions) -> Result<ConnectionInfo> {
    let uri = info.redis_settings();
    // redis-cli reads the single word in redis://word@host as a password.
    let (uri_user, uri_password) = match (uri.username(), uri.password()) {
        (word, None) => (None, word),
        both => both,
    };
    let from_environment = std::env::var(if options.is_target {
        "XHASH_TO_AUTH"
    } else {
        "REDISCLI_AUTH"
    })
    .ok();
    let password = (options.pass.as_deref())
        .or(uri_password)
        .or(from_environment.as_deref().filter(|word| !word.is_empty()));

    let mut login = redis::RedisConnectionInfo::default()
        .set_protocol(ProtocolVersion::RESP2)
        .set_skip_set_lib_name()
        .set_db(options.db.map_or(uri.db(), i64::from));
    if let Some(user) = options.user.as_deref().or(uri_user) {
        // Without a password no AUTH is sent, and the work would be done as the default user.
        ensure!(
            password.is_some(),
            usage("--user needs a password: set REDISCLI_AUTH or give -a")
        );
        login = login.set_username(user);
    }
    if let Some(password) = password {
        login = login.set_password(password);
    }
    Ok(info.set_redis_settings(login))
}

fn with_tls(info: ConnectionInfo, options: &ConnectOptions) -> Result<ConnectionInfo> {
    let (host, port, insecure) = match info.addr().clone() {
        ConnectionAddr::Tcp(host, port) if options.tls => (host, port, false),
        ConnectionAddr::TcpTls {
            host,
            port,
            insecure,
            ..
        } => (host, port, insecure),
        _ => {
            ensure!(!options.tls, usage("--tls does not work over a socket"));
            ensure!(
                options.cacert.is_none() && options.cert.is_none() && !options.insecure,
                usage("--cacert, --cert and --insecure need --tls or a rediss:// address")
            );
            return Ok(info);
        }
    };
    let info = info.set_addr(ConnectionAddr::TcpTls {
        host,
        port,
        insecure: insecure || options.insecure,
        tls_params: None,
    });
    let client_tls = match (&options.cert, &options.private_key) {
        (Some(cert), Some(key)) => Some(ClientTlsConfig {
            client_cert: read(cert)?,
            client_key: read(key)?,
        }),
        _ => None,
    };
    let certificates = TlsCertificates {
        client_tls,
        root_cert: options.cacert.as_deref().map(read).transpose()?,
    };
    let client = Client::build_with_tls(info, certificates).map_err(|error| anyhow!("{error}"))?;
    Ok(client.get_connection_info().clone())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
