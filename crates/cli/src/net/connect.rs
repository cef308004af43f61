//! Opening connections and logging in.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use redis::{ConnectionAddr, FromRedisValue, IntoConnectionInfo, Value, cmd};

use super::advice::Advice;
use super::connection::Connection;
use super::error::{Lost, Refused, has_code};
use super::options::ConnectOptions;
use super::socket::{Address, Socket};
use super::tls::Tls;
use crate::ui::usage::usage;

/// Opens connections to any node with the same credentials.
pub struct Connector {
    /// The address that the user gave: with `--sentinel`, a Sentinel's.
    pub first: Address,
    pub db: u32,
    /// Whether the user named the database, even as 0.
    pub names_db: bool,
    pub timeout: Duration,
    login: Option<Login>,
    sentinel_login: Option<Login>,
    tls: Option<Tls>,
    advice: Advice,
}

struct Login {
    user: Option<String>,
    password: String,
}

impl Login {
    fn new(user: Option<&str>, password: Option<&str>, variable: &str) -> Result<Option<Self>> {
        let from_environment = std::env::var(variable).ok().filter(|word| !word.is_empty());
        let password = password.map(String::from).or(from_environment);
        // Without a password no AUTH is sent, and the work would be done as the default user.
        let mistake = format!("the user needs a password: give one, or set {variable}");
        ensure!(user.is_none() || password.is_some(), usage(mistake));
        let user = user.map(String::from);
        Ok(password.map(|password| Self { user, password }))
    }
}

/// What a server says of itself in reply to HELLO, which unlike INFO is open to every ACL user.
pub struct Hello {
    /// `redis` or `valkey`.
    pub server: String,
    pub version: String,
    pub module_version: Option<u32>,
    pub is_cluster: bool,
    pub is_primary: bool,
    is_sentinel: bool,
}

impl Hello {
    pub fn ask(connection: &mut Connection) -> Result<Self> {
        fn item<T: FromRedisValue>(map: &HashMap<String, Value>, name: &str) -> Option<T> {
            T::from_redis_value_ref(map.get(name)?).ok()
        }
        let hello = connection.ask(cmd("HELLO").arg(2))?;
        let text = |map, name| item::<String>(map, name).unwrap_or_default();
        let modules: Vec<_> = item(&hello, "modules").unwrap_or_default();
        let xhash = modules.iter().find(|it| text(it, "name") == "xhash");
        Ok(Self {
            server: text(&hello, "server"),
            version: text(&hello, "version"),
            module_version: xhash.and_then(|module| item(module, "ver")),
            is_cluster: text(&hello, "mode") == "cluster",
            is_primary: text(&hello, "role") == "master",
            is_sentinel: text(&hello, "mode") == "sentinel",
        })
    }

    pub fn has_module(&self) -> bool {
        self.module_version.is_some()
    }

    pub fn is_valkey(&self) -> bool {
        self.server == "valkey"
    }

    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        let numbers = self.version.split('.').flat_map(str::parse::<u32>);
        numbers.ge([major, minor])
    }
}

impl Connector {
    pub fn new(options: &ConnectOptions) -> Result<Self> {
        let info = match (&options.uri, &options.socket) {
            (Some(uri), _) => uri.as_str().into_connection_info(),
            (None, Some(path)) => ConnectionAddr::Unix(path.clone()).into_connection_info(),
            (None, None) => (options.host.as_str(), options.port).into_connection_info(),
        };
        let info = info.map_err(|error| usage(format!("bad server address: {error}")))?;
        let (first, has_tls, insecure) = match info.addr().clone() {
            ConnectionAddr::Tcp(host, port) => (Address::Tcp(host, port), options.tls, false),
            ConnectionAddr::TcpTls {
                host,
                port,
                insecure,
                ..
            } => (Address::Tcp(host, port), true, insecure),
            ConnectionAddr::Unix(path) if !options.tls => (Address::Unix(path), false, false),
            _ => bail!(usage("--tls does not work over a socket")),
        };
        let insecure = insecure || options.insecure;
        let has_files = options.cacert.is_some() || options.cert.is_some();
        ensure!(
            has_tls || !(has_files || insecure || options.sni.is_some()),
            usage(match options.is_target {
                true => "--to-cacert, --to-cert and --to-sni need a rediss:// address",
                false => "--cacert, --cert, --sni and --insecure need --tls or a rediss:// address",
            })
        );

        let uri = info.redis_settings();
        // redis-cli reads the single word in redis://word@host as a password.
        let (uri_user, uri_password) = match (uri.username(), uri.password()) {
            (word, None) => (None, word),
            both => both,
        };
        let is_target = options.is_target;
        let (variable, sentinel_variable) = match is_target {
            true => ("XHASH_TO_AUTH", "XHASH_TO_SENTINEL_AUTH"),
            false => ("REDISCLI_AUTH", "XHASH_SENTINEL_AUTH"),
        };
        Ok(Self {
            first,
            db: options.db.map_or(uri.db().try_into(), Ok)?,
            names_db: options.db.is_some() || options.uri.as_deref().is_some_and(names_db),
            timeout: Duration::from_secs(options.timeout.into()),
            login: Login::new(
                options.user.as_deref().or(uri_user),
                options.pass.as_deref().or(uri_password),
                variable,
            )?,
            sentinel_login: Login::new(
                options.sentinel_user.as_deref(),
                options.sentinel_pass.as_deref(),
                sentinel_variable,
            )?,
            tls: has_tls.then(|| Tls::new(options, insecure)).transpose()?,
            advice: Advice { is_target, has_tls },
        })
    }

    /// The address of a node as a server names it. An empty host means the one that the user gave.
    pub fn node_address(&self, host: &str, port: u16) -> Address {
        let host = match (host, &self.first) {
            ("", Address::Tcp(given, _)) => given,
            ("", Address::Unix(_)) => "127.0.0.1",
            _ => host,
        };
        Address::Tcp(host.into(), port)
    }

    /// Connects to a primary or a replica, logs in and selects the database.
    pub fn open(&self, address: &Address, wait: Duration) -> Result<(Connection, Hello)> {
        let mut connection = self.open_socket(address, wait)?;
        let hello = greet(&mut connection, self.login.as_ref());
        // A Sentinel often has no password though its servers have, and then refuses theirs.
        if (hello.as_ref()).map_or_else(|_| is_sentinel(&mut connection), |hello| hello.is_sentinel)
        {
            let (option, groups) = (self.advice.option("sentinel"), group_names(&mut connection));
            bail!("{address} is a Sentinel: name a group with {option}{groups}");
        }
        let hello = hello.map_err(|error| self.explain(&connection, error, false))?;
        if self.db != 0 {
            (connection.ask::<()>(cmd("SELECT").arg(self.db)))
                .with_context(|| format!("cannot select database {}", self.db))?;
        }
        connection.set_timeout(self.timeout)?;
        Ok((connection, hello))
    }

    /// Connects to a Sentinel. If it wants a password and was given none, it gets the servers'.
    pub fn open_sentinel(&self, address: &Address, wait: Duration) -> Result<Connection> {
        let mut connection = self.open_socket(address, wait)?;
        let mut hello = greet(&mut connection, self.sentinel_login.as_ref());
        if (hello.as_ref()).is_err_and(|error| has_code(error, &["NOAUTH"])) {
            hello = greet(&mut connection, self.login.as_ref());
        }
        let hello = hello.map_err(|error| self.explain(&connection, error, true))?;
        ensure!(
            hello.is_sentinel,
            "{address} is not a Sentinel: give a Sentinel's port, often 26379, or leave out {}",
            self.advice.option("sentinel")
        );
        Ok(connection)
    }

    fn open_socket(&self, address: &Address, wait: Duration) -> Result<Connection> {
        let failed = |why: String| Lost(format!("cannot connect to {address}: {why}"));
        let no_connection = |error| failed(self.advice.on_no_connection(&error));
        let plain = address.connect(wait).map_err(no_connection)?;
        let socket = match (&self.tls, address) {
            (Some(tls), Address::Tcp(host, _)) => (tls.handshake(host, plain, wait))
                .map_err(|error| failed(self.advice.on_no_greeting(&error)))?,
            _ => Socket::Plain(plain),
        };
        Ok(Connection::new(address.clone(), socket, wait)?)
    }

    fn explain(&self, connection: &Connection, error: Error, is_sentinel: bool) -> Error {
        let failed = |why: String| format!("cannot connect to {}: {why}", connection.address);
        match (error.downcast_ref::<Refused>(), &connection.failure) {
            (Some(refused), _) => anyhow!(failed(self.advice.on_refusal(refused, is_sentinel))),
            (_, Some(failure)) => Lost(failed(self.advice.on_no_greeting(failure))).into(),
            _ => error,
        }
    }
}

fn names_db(uri: &str) -> bool {
    redis::parse_redis_url(uri).is_some_and(|uri| match uri.scheme().ends_with("unix") {
        true => uri.query_pairs().any(|(name, _)| name == "db"),
        false => !uri.path().trim_matches('/').is_empty(),
    })
}

fn greet(connection: &mut Connection, login: Option<&Login>) -> Result<Hello> {
    if let Some(Login { user, password }) = login {
        connection.ask::<()>(cmd("AUTH").arg(user).arg(password))?;
    }
    Hello::ask(connection)
}

fn is_sentinel(connection: &mut Connection) -> bool {
    Hello::ask(connection).is_ok_and(|hello| hello.is_sentinel)
}

/// The end of a message, which lists the Sentinel's groups if it will tell them.
pub fn group_names(sentinel: &mut Connection) -> String {
    let groups = sentinel.ask::<Vec<HashMap<String, String>>>(cmd("SENTINEL").arg("MASTERS"));
    let groups = groups.unwrap_or_default().into_iter();
    let names = Vec::from_iter(groups.filter_map(|mut group| group.remove("name")));
    match names.is_empty() {
        true => String::new(),
        false => format!(" (it watches {})", names.join(", ")),
    }
}
