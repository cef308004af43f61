// ioredis's own hash and set methods. Usage: ioredis.js [cluster] [sets]

const assert = require("node:assert/strict");
const { Cluster, Redis } = require("ioredis");
const { FAR, address, hasSets, isCluster, login, same, url } = require("./support");

const named = (...names) => ["FIELDS", names.length, ...names];
const succeeded = (...replies) => replies.map((reply) => [null, reply]);

async function checkReads(client, key, fields) {
  await same(client.hgetall(key), fields);
  await same(client.type(key), "hash");
  await same((await client.hscan(key, 0))[1].sort(), Object.entries(fields).flat().sort());
  for (const batch of [client.pipeline(), client.multi()]) {
    batch.hgetall(key).httl(key, ...named("name", "missing"));
    await same(batch.exec(), succeeded(fields, [-1, -2]));
  }
}

async function exercise(client, key) {
  await client.hset(key, "name", "ada");
  await checkReads(client, key, { name: "ada" });
  await same(client.call("XHTYPE", key), "hash");

  await same(client.hsetex(key, "EX", 1000, "FIELDS", 2, "otp", "123", "token", "abc"), 1);
  await same(client.call("XHTYPE", key), "xhash-ttl");
  await checkReads(client, key, { name: "ada", otp: "123", token: "abc" });

  await same(client.hsetex(key, "FNX", "FIELDS", 1, "otp", "456"), 0);
  await same(client.hgetex(key, "EX", 5000, ...named("token", "missing")), ["abc", null]);
  assert((await client.hpttl(key, ...named("token")))[0] > 1_000_000);
  await same(client.hexpire(key, 2000, "GT", ...named("otp", "name")), [1, 0]);
  await same(client.hexpireat(key, FAR, ...named("otp")), [1]);
  await same(client.hexpiretime(key, ...named("otp")), [FAR]);
  await same(client.hpexpireat(key, FAR * 1000 + 1, ...named("otp")), [1]);
  await same(client.hpexpiretime(key, ...named("otp")), [FAR * 1000 + 1]);
  await same(client.hpersist(key, ...named("token", "name")), [1, -1]);

  const otp = named("otp");
  const spendTwice = client.multi().hgetdel(key, ...otp).hgetdel(key, ...otp);
  await same(spendTwice.exec(), succeeded(["123"], [null]));

  // The test waits for the key to go.
  await same(client.hpexpire(key, 50, ...named("name", "token")), [1, 1]);
}

async function exerciseSet(client, key) {
  await same(client.sadd(key, "a"), 1);
  await same(client.saddex(key, "EX", 1000, "MEMBERS", 2, "b", "c"), 1);
  await same(client.call("XHTYPE", key), "xhash-set");
  await same((await client.smembers(key)).sort(), ["a", "b", "c"]);
  await same(client.sexpire(key, 2000, "GT", "MEMBERS", 3, "a", "b", "missing"), [0, 1, -2]);
  assert((await client.sttl(key, "MEMBERS", 1, "b"))[0] > 1000);
  await same(client.spexpire(key, 50, "MEMBERS", 3, "a", "b", "c"), [1, 1, 1]);
}

async function main() {
  // The default is RESP3.
  for (const [name, options] of Object.entries({ default: {}, resp2: { protocol: 2 } })) {
    const client = isCluster
      ? new Cluster([address], { redisOptions: { ...login, ...options } })
      : new Redis(url, options);
    await exercise(client, `user:${name}:a`);
    await exercise(client, `user:${name}:b`);
    if (hasSets) await exerciseSet(client, `user:${name}:set`);
    await client.quit();
  }
}

main();
