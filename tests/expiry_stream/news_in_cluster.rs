//! `XHSTREAMS` in a cluster.

use crate::worker::Worker;
use xhash_testkit::{Server, args, each_version, sorted, wait_until, with_expiry_stream};

fn streams_on(node: &Server) -> Vec<String> {
    sorted(node.client().ok("KEYS expired:*").texts())
}

/// Expires a field in each key of this node among `user:0` and the following.
fn expire_fields(node: &Server, keys: usize) {
    let mut client = node.client();
    let before = client.info_int("xhash_stream_entries");
    let writes = (0..keys).map(|number| format!("XHSETEX user:{number} PX 1 FIELDS 1 f v"));
    let replies = client.pipeline(writes);
    let written = replies.iter().filter(|reply| !reply.is_error()).count();
    client.wait_for_info("xhash_stream_entries", before + written as i64);
}

/// A call blocks only once its node has looked at every slot. There must be no further news.
fn see_every_slot(worker: &mut Worker) {
    for _ in 0..8 {
        assert_eq!(worker.ask(""), [""; 0]);
    }
}

/// One cluster serves every step, since it takes seconds to form.
#[test]
fn each_primary_names_its_streams_wherever_they_came_from() {
    each_version(|version| {
        let cluster = with_expiry_stream(version, "").start_cluster(2, 1);
        let [first, second, replica, _] = &cluster.nodes[..] else {
            unreachable!()
        };

        // More streams than fit in one reply, from before the first call.
        expire_fields(first, 3000);
        let streams = streams_on(first);
        assert!(streams.len() > 1024);
        let mut worker = Worker::on(first);
        assert_eq!(worker.hear_of(streams.len()), streams);
        see_every_slot(&mut worker);

        // A user who may read only some slots' streams hears of none.
        let mut limited = first.client();
        limited.ok("ACL SETUSER w on >secret +xhstreams ~expired:{0} ~expired:{1*");
        limited.ok("AUTH w secret");
        assert!(limited.error("XHSTREAMS expired 0").starts_with("NOPERM"));
        first.client().ok("ACL SETUSER w ~expired:{*}");
        limited.ok("XHSTREAMS expired 0");

        // An append names its own stream alone. The tag 3 is in slot 1584.
        let (stream, slot) = ("expired:{3}", 1584);
        worker.block(first);
        cluster.run("XHSETEX user:{3} PX 1 FIELDS 1 f v");
        assert_eq!(worker.read(), [stream]);

        // A stream arrives by resharding. The sweep has passed its slot, and comes to it again soon.
        let mut receiver = Worker::on(second);
        see_every_slot(&mut receiver);
        receiver.block(second);
        cluster.open_slot(slot, 0, 1);
        let migrate = args!["MIGRATE", "127.0.0.1", second.port(), stream, 0, 60_000];
        first.client().ok(migrate);
        cluster.set_slot(1, slot, "NODE", 1);
        cluster.set_slot(0, slot, "NODE", 1);
        assert_eq!(receiver.read(), [stream]);

        // A promoted replica names all that it has, whatever the cursor.
        replica.catch_up_with(first);
        let refusal = replica.client().error("XHSTREAMS expired 0");
        assert!(refusal.starts_with("READONLY"), "{refusal}");
        let streams = streams_on(first);
        worker.block(first);
        replica.client().ok("CLUSTER FAILOVER TAKEOVER");
        wait_until("the old primary gives way", || {
            first.client().info("role") == "slave"
        });
        assert!(worker.client.read().is_error());
        worker.client = replica.client();
        assert_eq!(worker.hear_of(streams.len()), streams);
        see_every_slot(&mut worker);

        // Only some servers end a wait when the cluster goes down.
        let (id, mut admin) = (worker.client.int("CLIENT ID"), replica.client());
        worker.block(replica);
        admin.ok("CLUSTER DELSLOTS 0");
        if version.at_least(7, 0) && !version.is_valkey() {
            assert!(worker.client.read().to_string().starts_with("-CLUSTERDOWN"));
        } else {
            wait_until("the cluster is down", || {
                admin.text("CLUSTER INFO").contains("cluster_state:fail")
            });
            admin.check(format!("CLIENT UNBLOCK {id}"), "1");
            assert_eq!(worker.read(), [""; 0]);
        }
    });
}
