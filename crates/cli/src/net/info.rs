//! What a server says in reply to INFO.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use redis::{FromRedisValue, ParsingError, Value};

#[derive(Default)]
pub struct Info(pub HashMap<String, String>);

impl FromRedisValue for Info {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        let text = Vec::from_redis_value(reply)?;
        let text = String::from_utf8_lossy(&text);
        let items = text.lines().filter_map(|line| line.split_once(':'));
        Ok(Self(items.map(|it| (it.0.into(), it.1.into())).collect()))
    }
}

impl Info {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    /// 0 if the server, or its version of the module, has no such item.
    pub fn count(&self, name: &str) -> u64 {
        self.get(name).unwrap_or(0)
    }

    /// One part of an item such as `db0:keys=1,expires=0`.
    pub fn part<T: FromStr>(&self, name: &str, part: &str) -> Option<T> {
        let mut parts = self
            .text(name)?
            .split(',')
            .flat_map(|it| it.split_once('='));
        parts.find(|it| it.0 == part)?.1.parse().ok()
    }

    /// How many keys a database has, and how many of them have a TTL.
    pub fn keys_and_ttls(&self, db: u32) -> [u64; 2] {
        ["keys", "expires"].map(|part| self.part(&format!("db{db}"), part).unwrap_or(0))
    }

    /// Those that hold keys.
    pub fn databases(&self) -> BTreeSet<u32> {
        let number = |name: &String| name.strip_prefix("db")?.parse().ok();
        self.0.keys().filter_map(number).collect()
    }

    /// The names of the items for the replicas that are connected.
    pub fn replicas(&self) -> impl Iterator<Item = String> {
        let names = (0..).map(|number| format!("slave{number}"));
        names.take_while(|name| self.0.contains_key(name))
    }

    pub fn is_link_down(&self) -> bool {
        self.text("master_link_status") == Some("down")
    }
}
