//! Sends many requests at once, and follows a cluster's redirections.
//!
//! A request is sent again only after a reply saying that it did not run. A lost connection is an
//! error, because there is no telling whether its requests ran.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use redis::{FromRedisValue, ServerError, Value, cmd};
use xhash_slots::{SLOTS, slot_of};

use super::request::{Action, Request};
use super::servers::Servers;

const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A request that has not been answered yet.
struct Pending {
    index: usize,
    /// The node that an ASK reply pointed to.
    asked: Option<usize>,
}

impl Servers {
    /// Runs requests that change nothing, and returns the replies in order or the first error.
    pub fn run<T: FromRedisValue>(&mut self, requests: &[Request]) -> Result<Vec<T>> {
        self.run_each(requests).into_iter().collect()
    }

    /// Runs the requests, each on the node that has its keys, and returns their results in order.
    /// They are sent together, so one that fails does not stop the others.
    pub fn run_each<T: FromRedisValue>(&mut self, requests: &[Request]) -> Vec<Result<T>> {
        let mut replies: Vec<_> = requests.iter().map(|_| Ok(Value::Nil)).collect();
        let mut pending: Vec<_> = (0..requests.len())
            .map(|index| Pending { index, asked: None })
            .collect();
        let give_up = Instant::now() + self.connector.timeout;
        for round in 0.. {
            if pending.is_empty() {
                break;
            }
            if round > 1 {
                std::thread::sleep(RETRY_PAUSE);
            }
            for (node, sent) in self.send(requests, std::mem::take(&mut pending)) {
                for Pending { index, asked } in sent {
                    match self.receive(node, asked.is_some()) {
                        Ok(Value::ServerError(error)) => {
                            let in_time = round == 0 || Instant::now() < give_up;
                            let retry = self.prepare_retry(node, &error, in_time);
                            match retry.with_context(|| requests[index].describe()) {
                                Ok(asked) => pending.push(Pending { index, asked }),
                                Err(error) => replies[index] = Err(error),
                            }
                        }
                        reply => replies[index] = reply,
                    }
                }
            }
        }
        let parse = |reply: Result<Value>| Ok(T::from_redis_value(reply?)?);
        replies.into_iter().map(parse).collect()
    }

    /// Writes to all nodes before reading from any, so that they work side by side.
    fn send(
        &mut self,
        requests: &[Request],
        pending: Vec<Pending>,
    ) -> BTreeMap<usize, Vec<Pending>> {
        let mut by_node = BTreeMap::<usize, Vec<Pending>>::new();
        for item in pending {
            let owner = self.owners.get(slot_of(requests[item.index].first_key()));
            let node = item.asked.or(owner.copied()).unwrap_or(0);
            by_node.entry(node).or_default().push(item);
        }
        for (&node, items) in &by_node {
            let node = &mut self.nodes[node];
            let mut bytes = Vec::new();
            for item in items {
                if item.asked.is_some() {
                    cmd("ASKING").write_packed_command(&mut bytes);
                }
                let request = &requests[item.index];
                let cached = match request.action {
                    Action::Script(script) => !node.cached_scripts.insert(script.sha()),
                    Action::Command(..) => false,
                };
                request.encode(cached, &mut bytes);
            }
            node.write(&bytes);
        }
        by_node
    }

    /// Returns the reply to one request, or the error of the ASKING that was sent before it.
    fn receive(&mut self, node: usize, after_asking: bool) -> Result<Value> {
        let node = &mut self.nodes[node];
        let asking = after_asking.then(|| node.read()).transpose()?;
        let reply = node.read()?;
        asking.map(Value::extract_error).transpose()?;
        Ok(reply)
    }

    /// Fails unless sending again can help. Returns the node to go to if the error is an ASK.
    fn prepare_retry(
        &mut self,
        node: usize,
        error: &ServerError,
        in_time: bool,
    ) -> Result<Option<usize>> {
        let details = error.details().unwrap_or_default();
        match error.code() {
            "MOVED" | "ASK" if in_time && self.is_cluster() => {
                self.redirected = true;
                let (slot, host, port) = parse_redirect(details).context("bad redirection")?;
                let target = self.node_at(self.connector.node_address(host, port))?;
                if error.code() == "ASK" {
                    return Ok(Some(target));
                }
                self.owners[slot % SLOTS] = target;
            }
            "NOSCRIPT" if in_time => self.nodes[node].cached_scripts.clear(),
            "TRYAGAIN" | "CLUSTERDOWN" | "LOADING" | "BUSY" if in_time => {}
            code => bail!("{}: {code} {details}", self.address(node)),
        }
        Ok(None)
    }
}

fn parse_redirect(details: &str) -> Option<(usize, &str, u16)> {
    let (slot, address) = details.split_once(' ')?;
    let (host, port) = address.rsplit_once(':')?;
    Some((slot.parse().ok()?, host, port.parse().ok()?))
}
