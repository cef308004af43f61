// Workers in a cluster that changes under them.

const assert = require("node:assert/strict");
const { nodes, until } = require("./support");
const { expire, liveNodes, ownerOf, startWorkers, untilAcknowledged } = require("./workers");

async function untilAllAgree(slot, owner) {
  const agrees = async (node) => {
    const range = (await node.cluster("SLOTS")).find(([first, last]) => first <= slot && slot <= last);
    return range?.[2][1] === owner.options.port;
  };
  for (const node of liveNodes()) await until("the nodes agree on the slot's owner", () => agrees(node));
}

// Valkey refuses while its replicas are slow to confirm.
const setSlot = (node, ...words) => until("SETSLOT works", () => node.cluster("SETSLOT", ...words).catch(() => false));

async function resharding() {
  const fields = [..."abcdefgh"];
  await expire("{moving}", fields);
  const workers = startWorkers({ group: "resharding", count: 2, holdAt: 1 });
  await workers.goOnTo(1);

  const [[{ stream }]] = Object.values(workers.seen);
  const source = await ownerOf(stream);
  const target = nodes.slice(0, 2).find((node) => node !== source);
  const slot = await source.cluster("KEYSLOT", stream);
  const [sourceId, targetId] = [await source.cluster("MYID"), await target.cluster("MYID")];
  await setSlot(target, slot, "IMPORTING", sourceId);
  await setSlot(source, slot, "MIGRATING", targetId);
  await source.migrate(target.options.host, target.options.port, stream, 0, 60_000);
  await workers.goOnTo(4);
  assert.match(await source.info("errorstats"), /errorstat_ASK/);

  for (const node of [target, source]) await setSlot(node, slot, "NODE", targetId);
  await untilAllAgree(slot, target);
  await workers.see(fields);
  await expire("{moving}", ["later"]);
  await workers.see(["later"]);
  await untilAcknowledged(stream, "resharding");
  await workers.stop();
  for (const seen of Object.values(workers.seen)) assert.equal(seen.length, fields.length + 1);
}

/** The primary goes while one entry is being handled, one more has been read, and two have not. */
async function failover() {
  const fields = [..."abcd"];
  await expire("{moving}", fields);
  const workers = startWorkers({ group: "failover", count: 2, claimAfter: 100, holdAt: 1 });
  await workers.goOnTo(1);

  const [[{ stream }]] = Object.values(workers.seen);
  const primary = await ownerOf(stream);
  const replica = nodes[nodes.indexOf(primary) + 2];
  await primary.set(`{moving}marker`, 1);
  await primary.wait(1, 0);
  await assert.rejects(primary.shutdown("NOSAVE"), /Connection is closed/);
  workers.holdAt = Infinity;
  await until("a worker has met the loss", () => workers.retries.length > 0);
  await replica.cluster("FAILOVER", "TAKEOVER");

  await workers.see(fields);
  await expire("{moving}", ["later"]);
  await workers.see(["later"]);
  await untilAcknowledged(stream, "failover");
  await workers.stop();
}

module.exports = { failover, resharding };
