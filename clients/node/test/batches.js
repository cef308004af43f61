// Transactions and pipelines.

const assert = require("node:assert/strict");
const { BatchError, WatchError, key } = require("..");
const { isCluster, same } = require("./support");

async function results(xh, h) {
  for (const batch of [xh.multi(), xh.pipeline()]) {
    await same(batch.exec(), []);
    batch.xhsetex(h, { a: 1 }, { get: true }).xhincrby(h, "a", 2).xhget(h, "a").call("DEL", key(h));
    await same(batch.exec(), [{ set: true, old: [null] }, 3, "3", 1]);
  }
}

async function failures(xh, h) {
  for (const batch of [xh.multi(), xh.pipeline()]) {
    await assert.rejects(batch.xhset(h, { a: "x" }).xhincrby(h, "a", 1).xhdel(h, "a").exec(), (error) => {
      assert(error instanceof BatchError);
      assert.match(error.message, /not an integer/);
      assert.deepEqual(error.results, [1, error.cause, 1]);
      return true;
    });
  }
  await assert.rejects(xh.multi().xhset(h, { a: 1 }).call("GET", key(h), "extra").exec(), /wrong number of arguments/);
  await same(xh.xhlen(h), 0);
}

async function manyKeys(xh, name) {
  const names = Array.from({ length: 30 }, (_, number) => `${name}${number}`);
  const pipeline = xh.pipeline();
  for (const h of names) pipeline.xhset(h, { h }).xhget(h, "h");
  await same(pipeline.exec(), names.flatMap((h) => [1, h]));
}

async function watching(xh, h, client) {
  // A cluster client has no connection of its own to watch on.
  if (isCluster) return;
  await client.watch(Buffer.from(h));
  await xh.xhset(h, { a: 1 });
  await assert.rejects(xh.multi().xhdel(h, "a").exec(), WatchError);
  await client.watch(Buffer.from(h));
  await same(xh.multi().xhdel(h, "a").exec(), [1]);
}

module.exports = { results, failures, manyKeys, watching };
