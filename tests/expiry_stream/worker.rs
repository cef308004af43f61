//! A client that follows `XHSTREAMS expired`.

use xhash_testkit::{Client, Server, sorted, wait_until};

pub struct Worker {
    pub client: Client,
    pub cursor: String,
}

impl Worker {
    pub fn on(server: &Server) -> Self {
        Self {
            client: server.client(),
            cursor: "0".into(),
        }
    }

    pub fn send(&mut self, options: &str) {
        let call = format!("XHSTREAMS expired {} {options}", self.cursor);
        self.client.send(call);
    }

    /// The streams in the next reply.
    #[track_caller]
    pub fn read(&mut self) -> Vec<String> {
        let reply = self.client.read();
        self.cursor = reply.items()[0].text();
        reply.items()[1].texts()
    }

    #[track_caller]
    pub fn ask(&mut self, options: &str) -> Vec<String> {
        self.send(options);
        self.read()
    }

    /// Returns once it is the one client of the server that is blocked.
    #[track_caller]
    pub fn block(&mut self, server: &Server) {
        self.send("BLOCK 0");
        server.client().wait_for_info("blocked_clients", 1);
    }

    /// Calls until it has heard of this many streams, and returns them sorted.
    #[track_caller]
    pub fn hear_of(&mut self, count: usize) -> Vec<String> {
        let mut streams = Vec::new();
        wait_until("the worker has heard of the streams", || {
            let news = self.ask("BLOCK 1000");
            assert!(news.len() <= 1024);
            streams.extend(news);
            streams.len() >= count
        });
        sorted(streams)
    }
}
