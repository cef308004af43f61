//! A redis_exporter with the script, on loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use xhash_testkit::{PATIENCE, Port, Server, repo_root, wait_until};

const SCRIPT_SERIES: &str = "redis_script_values{key=\"";

pub struct Exporter {
    process: Child,
    port: Port,
}

/// The text that Prometheus would get.
pub struct Metrics(pub String);

impl Exporter {
    pub fn start(program: &Path, server: &Server, options: &[&str]) -> Exporter {
        let port = Port::reserve();
        let process = Command::new(program)
            .env_clear()
            .arg(format!("-web.listen-address=127.0.0.1:{}", port.number()))
            .arg(format!("-redis.addr=redis://127.0.0.1:{}", server.port()))
            .arg("-script")
            .arg(repo_root().join("monitoring/xhash.lua"))
            .args(options)
            .stderr(Stdio::null())
            .spawn()
            .expect("the exporter runs");
        let mut exporter = Exporter { process, port };
        wait_until("the exporter listens", || {
            assert_eq!(exporter.process.try_wait().unwrap(), None);
            exporter.connect().is_ok()
        });
        exporter
    }

    fn connect(&self) -> std::io::Result<TcpStream> {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port.number()))
    }

    pub fn scrape(&self) -> Metrics {
        let (mut stream, mut text) = (self.connect().unwrap(), String::new());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut text).unwrap();
        assert!(text.starts_with("HTTP/1.0 200"), "{text}");
        Metrics(text)
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Metrics {
    #[track_caller]
    pub fn value(&self, series: &str) -> &str {
        let mut lines = self.0.lines();
        let value = lines.find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in {}", self.0))
    }

    #[track_caller]
    pub fn script_value(&self, key: &str) -> &str {
        self.value(&format!("{SCRIPT_SERIES}{key}\"}}"))
    }

    /// In alphabetical order, as the exporter lists them.
    pub fn script_keys(&self) -> Vec<&str> {
        let lines = self.0.lines();
        let keys = lines.filter_map(|line| line.strip_prefix(SCRIPT_SERIES)?.split('"').next());
        keys.collect()
    }
}
