//! Sends many requests in bursts, and follows a cluster's redirections.
//!
//! A request is sent again only after a reply saying that it did not run. A lost connection is an
//! error, because there is no telling whether its requests ran.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use redis::{FromRedisValue, ServerError, Value, cmd};
use xhash_slots::SLOTS;

use super::connection::Connection;
use super::error::Lost;
use super::request::{Request, Requests};
use super::servers::Servers;
use super::slot_ranges::range_of;
use crate::ui::interrupt;
use crate::ui::read_only::is_refused_by_replica;

const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A request that has not been answered yet.
struct Pending {
    index: usize,
    /// The node that an ASK reply pointed to.
    asked: Option<usize>,
}

impl Servers {
    /// Runs requests that change nothing, and returns the replies in order or the first error.
    pub fn run<T: FromRedisValue>(&mut self, requests: impl Requests) -> Result<Vec<T>> {
        self.run_each(requests).into_iter().collect()
    }

    /// Runs the requests, each on the node that has its keys, and returns their results in order.
    /// One that fails does not stop the others.
    pub fn run_each<T: FromRedisValue>(&mut self, requests: impl Requests) -> Vec<Result<T>> {
        self.run_all(&Vec::from_iter(Vec::from_iter(requests).iter()))
    }

    pub(super) fn run_all<T: FromRedisValue>(&mut self, requests: &[&Request]) -> Vec<Result<T>> {
        let mut replies: Vec<_> = requests.iter().map(|_| Ok(Value::Nil)).collect();
        let mut queues = BTreeMap::<usize, VecDeque<usize>>::new();
        for (index, request) in requests.iter().enumerate() {
            let node = self.primary_for_key(request.first_key());
            queues.entry(node).or_default().push_back(index);
        }
        let mut patience = self.connector.timeout;
        while !queues.is_empty() {
            let mut burst = Vec::new();
            for queue in queues.values_mut() {
                let size = self.pace.burst_size(requests[queue[0]].kind());
                let taken = queue.drain(..size.min(queue.len()));
                burst.extend(taken.map(|index| Pending { index, asked: None }));
            }
            queues.retain(|_, queue| !queue.is_empty());

            // Retries come before the next burst, so that a key's requests keep their order.
            burst = self.exchange(requests, burst, &mut replies, true);
            let start = Instant::now();
            for retry in 0.. {
                if burst.is_empty() {
                    break;
                }
                if retry > 0 {
                    std::thread::sleep(RETRY_PAUSE);
                }
                let may_retry =
                    start.elapsed() < patience && !(retry > 2 && interrupt::requested());
                burst = self.exchange(requests, burst, &mut replies, may_retry);
            }
            patience = patience.saturating_sub(start.elapsed());
        }
        let parse = |reply: Result<Value>| Ok(T::from_redis_value(reply?)?);
        replies.into_iter().map(parse).collect()
    }

    /// Sends one burst and stores its replies. Returns the requests to send again.
    fn exchange(
        &mut self,
        requests: &[&Request],
        burst: Vec<Pending>,
        replies: &mut [Result<Value>],
        may_retry: bool,
    ) -> Vec<Pending> {
        let start = self.pace.rest();
        let mut again = Vec::new();
        let mut longest = Duration::ZERO;
        for (number, sent) in self.send(requests, burst) {
            let (received, busy) = self.nodes[number].connection.read_timed(start, |it| {
                Vec::from_iter(sent.iter().map(|item| receive(it, item)))
            });
            let kind = requests[sent[0].index].kind();
            self.pace.learn(kind, sent.len(), busy);
            longest = longest.max(busy);
            for (Pending { index, .. }, reply) in sent.into_iter().zip(received) {
                let Ok(Value::ServerError(error)) = reply else {
                    replies[index] = reply;
                    continue;
                };
                let retry = self.prepare_retry(number, &error, may_retry);
                match retry.with_context(|| requests[index].describe()) {
                    Ok(asked) => again.push(Pending { index, asked }),
                    Err(error) => replies[index] = Err(error),
                }
            }
        }
        self.pace.spent(start, longest);
        again
    }

    /// Writes to all nodes before reading from any, so that they work side by side.
    fn send(
        &mut self,
        requests: &[&Request],
        burst: Vec<Pending>,
    ) -> BTreeMap<usize, Vec<Pending>> {
        let mut by_node = BTreeMap::<usize, Vec<Pending>>::new();
        for item in burst {
            let owner = self.primary_for_key(requests[item.index].first_key());
            let node = item.asked.unwrap_or(owner);
            by_node.entry(node).or_default().push(item);
        }
        for (&node, items) in &by_node {
            let node = self.awake(node);
            let mut bytes = Vec::new();
            for item in items {
                if item.asked.is_some() {
                    cmd("ASKING").write_packed_command(&mut bytes);
                }
                requests[item.index].encode(node, &mut bytes);
            }
            node.connection.write_timed(&bytes);
        }
        by_node
    }

    /// Fails unless sending again can help. Returns the node to go to if the error is an ASK.
    fn prepare_retry(
        &mut self,
        node: usize,
        error: &ServerError,
        may_retry: bool,
    ) -> Result<Option<usize>> {
        let details = error.details().unwrap_or_default();
        let node = &mut self.nodes[node];
        let refused = node.connection.refusal(error);
        match error.code() {
            "MOVED" | "ASK" if may_retry && self.is_cluster => {
                let (slot, host, port) = parse_redirect(details).context("bad redirection")?;
                let address = self.connector.node_address(host, port);
                self.resharded |= !range_of(&self.ranges, slot).has(&address);
                let target = self.node_at(&address)?;
                if error.code() == "ASK" {
                    return Ok(Some(target));
                }
                self.owners[slot] = target;
            }
            "NOSCRIPT" if may_retry => node.cached_scripts.clear(),
            _ if may_retry && refused.may_pass() => {}
            _ if node.hello.is_primary && is_refused_by_replica(details) => {
                bail!(Lost(format!("{} has become a replica", node.address())))
            }
            _ => return Err(refused.into_error()),
        }
        Ok(None)
    }
}

/// Returns the reply to one request, or the error of the ASKING that was sent before it.
fn receive(connection: &mut Connection, item: &Pending) -> Result<Value> {
    let asking = item.asked.map(|_| connection.read()).transpose()?;
    let reply = connection.read()?;
    asking.map_or(Ok(()), |asking| connection.parse(asking))?;
    Ok(reply)
}

fn parse_redirect(details: &str) -> Option<(usize, &str, u16)> {
    let (slot, address) = details.split_once(' ')?;
    let (host, port) = address.rsplit_once(':')?;
    let slot: usize = slot.parse().ok()?;
    Some((slot % SLOTS, host, port.parse().ok()?))
}
