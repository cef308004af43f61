//! A session store on a real server, step by step. Each step checks what it reports.

use xhash_testkit::{Builder, Client, Command, Reply, Server, Version, args};

pub const USERS: i64 = 100_000;

/// Each user's fields: name, value and lifetime in seconds.
pub const FIELDS: [(&str, &str, i64); 3] = [
    ("otp", "456789", 60),
    ("session_token", "abc123", 1_800),
    ("refresh_token", "xyz789", 604_800),
];

/// Redis 6.2 and 7.0, or else the server that there is.
pub fn versions() -> Vec<&'static Version> {
    let old = ["redis-6.2", "redis-7.0"].into_iter();
    let found: Vec<_> = old.filter_map(Version::named).collect();
    if found.is_empty() {
        vec![Version::any()]
    } else {
        found
    }
}

pub struct SessionStore {
    pub client: Client,
    pub server: Server,
}

impl SessionStore {
    /// Starts a server and signs all users in.
    pub fn fill(server: Builder) -> SessionStore {
        let server = server.start();
        let bytes = bytes_a_user(&server, |user, (name, value, seconds)| {
            args![
                "XHSETEX",
                format!("user:{user}"),
                "EX",
                seconds,
                "FIELDS",
                1,
                name,
                value
            ]
        });
        println!("{USERS} xhashes of three fields: {bytes} bytes a user");
        SessionStore {
            client: server.client(),
            server,
        }
    }

    /// Shows one user's times, slides their session and spends their code.
    pub fn serve_a_user(&mut self) {
        let key = format!("user:{}", USERS - 1);
        let read_ttls = format!("XHTTL {key} FIELDS 3 otp session_token refresh_token");
        let ttls = self.show(&read_ttls).ints();
        for (ttl, (name, _, seconds)) in ttls.into_iter().zip(FIELDS) {
            assert!(
                (seconds - 59..=seconds).contains(&ttl),
                "{name} has {ttl} s left"
            );
        }

        let session = self.show(&format!("XHGETEX {key} EX 3600 FIELDS 1 session_token"));
        assert_eq!(session.texts(), ["abc123"]);
        let spend = format!("XHGETDEL {key} FIELDS 1 otp");
        assert_eq!(self.show(&spend).texts(), ["456789"]);
        assert_eq!(self.show(&spend).to_string(), "[nil]");
        assert!(matches!(
            self.show(&read_ttls).ints()[..],
            [-2, 3500..=3600, 604_700..=604_800]
        ));
    }

    /// Saves, and starts a new process from the RDB.
    pub fn restart(&mut self) {
        let read = "XHPEXPIRETIME user:0 FIELDS 2 session_token refresh_token";
        let deadlines = self.client.ints(read);
        self.client.ok("SAVE");
        self.server.restart();
        self.client = self.server.client();
        assert_eq!(self.client.ints(read), deadlines);
        println!("Restarted from the RDB with the same deadlines, to the millisecond");
    }

    /// Waits, reading no key, until the unspent codes are gone, then checks every user.
    pub fn outlive_the_codes(&mut self) {
        self.client.wait_for_info("xhash_expired_fields", USERS - 1);
        let read = |user| format!("XHMGET user:{user} otp session_token refresh_token");
        for reply in self.client.pipeline((0..USERS).map(read)) {
            assert_eq!(reply.to_string(), r#"[nil, "abc123", "xyz789"]"#);
        }
        let version = self.server.version();
        println!(
            "{version}: {} codes expired untouched, and every token is still there",
            USERS - 1
        );
    }

    fn show(&mut self, command: &str) -> Reply {
        let reply = self.client.ok(command);
        println!("> {command}\n{reply}");
        reply
    }
}

/// Stores each field of each user with the command that `store` makes, and measures the growth.
pub fn bytes_a_user(server: &Server, store: impl Fn(i64, (&str, &str, i64)) -> Command) -> i64 {
    let mut client = server.client();
    let before = client.info_int("used_memory");
    client.load((0..USERS).flat_map(|user| FIELDS.map(|field| store(user, field))));
    (client.info_int("used_memory") - before) / USERS
}
