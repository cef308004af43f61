//! What to do about the usual mistakes in connecting.

use std::io::{self, ErrorKind};

use super::connection::is_timeout;
use super::error::Refused;

/// Words the advice in the options of the first server, or in those of the one after `--to`.
pub struct Advice {
    pub is_target: bool,
    pub has_tls: bool,
}

impl Advice {
    pub fn option(&self, name: &str) -> String {
        format!("--{}{name}", if self.is_target { "to-" } else { "" })
    }

    pub fn on_no_connection(&self, error: &io::Error) -> String {
        let address = match self.is_target {
            true => "--to",
            false => "the address",
        };
        format!("{error}: check {address}, and that the server is running")
    }

    /// For a socket that was opened, but failed before the first reply.
    pub fn on_no_greeting(&self, error: &io::Error) -> String {
        let text = error.to_string();
        let (turn_on, turn_off) = match self.is_target {
            true => ("write rediss:// in --to", "write redis:// in --to"),
            false => ("give --tls", "leave out --tls and rediss://"),
        };
        if !self.has_tls {
            return match error.kind() {
                _ if is_timeout(error) => "it does not answer".into(),
                ErrorKind::InvalidData => {
                    format!("{text}: check the port; if it uses TLS, {turn_on}")
                }
                _ => format!("it closed the connection: if the port uses TLS, {turn_on}"),
            };
        }
        // The TLS library's errors reach here as text.
        if text.contains("not valid for name") {
            let sni = self.option("sni");
            format!("{text}: give one of the certificate's names with {sni}")
        } else if text.contains("UnknownIssuer") {
            let cacert = self.option("cacert");
            format!("{text}: give its CA's certificate with {cacert}")
        } else if text.contains("invalid peer certificate") {
            text
        } else if is_timeout(error) || text.contains("corrupt message") {
            format!("it does not answer in TLS: if the port does not use TLS, {turn_off}")
        } else {
            let (cert, key) = (self.option("cert"), self.option("key"));
            format!(
                "{text}: it may want a client certificate that it trusts, given with {cert} and {key}"
            )
        }
    }

    /// For a refusal of AUTH, HELLO or SELECT.
    pub fn on_refusal(&self, refused: &Refused, is_sentinel: bool) -> String {
        let Refused { code, details, .. } = refused;
        let password = match (is_sentinel, self.is_target) {
            (true, true) => "--to-sentinel-pass or XHASH_TO_SENTINEL_AUTH",
            (true, _) => "--sentinel-pass or XHASH_SENTINEL_AUTH",
            (_, true) => "XHASH_TO_AUTH, or in --to",
            _ => "-a or REDISCLI_AUTH",
        };
        match code.as_str() {
            "NOAUTH" => format!("NOAUTH it needs a password: give it with {password}"),
            "WRONGPASS" => {
                format!("{code} {details} Check the user, and the password given with {password}")
            }
            _ if details.contains("without any password configured") => {
                format!("it has no password, but one was given with {password}")
            }
            // The rest of this reply repeats the arguments, and so the password.
            _ if details.starts_with("unknown command") => {
                let unknown = details.split(',').next().unwrap_or_default();
                format!("{unknown}: the tool needs Redis 6 or later, with AUTH, HELLO and SELECT")
            }
            _ => format!("{code} {details}"),
        }
    }
}
