//! Running one test on a standalone server and on a cluster.

use xhash_testkit::{Builder, Cluster, Command, Reply, Server, Snapshot, Version, each_version};

use super::run::{Run, xhash};

/// A standalone server or a cluster.
pub enum Site {
    Standalone(Box<Server>),
    Cluster(Cluster),
}

/// Runs a test on a standalone server of every version, and on clusters of the oldest and the newest.
pub fn each_site(test: impl FnMut(&Site)) {
    each_site_with("", test);
}

pub fn each_site_with(module_args: &str, mut test: impl FnMut(&Site)) {
    each_version(|version| test(&Site::standalone(version.server().module_args(module_args))));
    each_cluster_with(module_args, test);
}

pub fn each_cluster(test: impl FnMut(&Site)) {
    each_cluster_with("", test);
}

fn each_cluster_with(module_args: &str, mut test: impl FnMut(&Site)) {
    let mut versions = Version::all();
    versions.drain(1..versions.len().max(2) - 1);
    for version in versions {
        eprintln!("on a cluster of {version}");
        let builder = version.server().module_args(module_args);
        test(&Site::Cluster(builder.start_cluster(3, 0)));
    }
}

impl Site {
    pub fn standalone(builder: Builder) -> Site {
        Site::Standalone(Box::new(builder.start()))
    }

    pub fn nodes(&self) -> &[Server] {
        match self {
            Site::Standalone(server) => std::slice::from_ref(server),
            Site::Cluster(cluster) => &cluster.nodes,
        }
    }

    pub fn first(&self) -> &Server {
        &self.nodes()[0]
    }

    pub fn xhash(&self, line: &str) -> Run {
        xhash(self.first(), line)
    }

    #[track_caller]
    pub fn ok(&self, command: impl Into<Command>) -> Reply {
        let reply = match self {
            Site::Standalone(server) => server.client().run(command),
            Site::Cluster(cluster) => cluster.run(command),
        };
        assert!(!reply.is_error(), "{reply}");
        reply
    }

    #[track_caller]
    pub fn check(&self, command: impl Into<Command>, expected: &str) {
        let command = command.into();
        assert_eq!(self.ok(&command).to_string(), expected, "{command}");
    }

    pub fn on_every_node(&self, command: &str) {
        for node in self.nodes() {
            node.client().ok(command);
        }
    }

    /// Pipelines the commands to every node, of which exactly one must accept each.
    pub fn load(&self, commands: impl IntoIterator<Item: Into<Command>>) {
        let commands: Vec<Command> = commands.into_iter().map(Into::into).collect();
        let replies = (self.nodes().iter()).flat_map(|node| node.client().pipeline(&commands));
        let accepted = replies.filter(|reply| !reply.is_error());
        assert_eq!(accepted.count(), commands.len());
    }

    pub fn snapshot(&self) -> Snapshot {
        let fields = self.nodes().iter().flat_map(|node| node.snapshot().0);
        Snapshot(fields.collect())
    }

    /// A counter that grows with every write.
    pub fn changes(&self) -> i64 {
        let changes = |node: &Server| node.client().info_int("rdb_changes_since_last_save");
        self.nodes().iter().map(changes).sum()
    }

    pub fn count_keys(&self, glob: &str) -> usize {
        let count = |node: &Server| node.client().ok(["KEYS", glob]).items().len();
        self.nodes().iter().map(count).sum()
    }
}
