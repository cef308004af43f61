// node-redis's own hash methods, on keys under native-names.
// Usage: node_redis.js PORT PROTOCOL [cluster]
// It logs in with XHASH_USER and XHASH_PASSWORD, if they are set.

const assert = require("node:assert/strict");
const process = require("node:process");
const { createClient, createCluster } = require("redis");

const FAR = 4_000_000_000;

async function exercise(client, key) {
  const same = async (reply, expected) => assert.deepEqual(await reply, expected);
  const seconds = (value) => ({ expiration: { type: "EX", value } });

  await client.hSet(key, "name", "ada");
  await same({ ...(await client.hGetAll(key)) }, { name: "ada" });
  await same(client.hTTL(key, ["name", "missing"]), [-1, -2]);

  await same(client.hSetEx(key, { otp: "123", token: "abc" }, seconds(1000)), 1);
  await same(client.hSetEx(key, { otp: "456" }, { mode: "FNX" }), 0);
  const [left] = await client.hTTL(key, "otp");
  assert(left > 0 && left <= 1000);
  await same(client.hGetEx(key, ["token", "missing"], seconds(5000)), ["abc", null]);
  assert((await client.hpTTL(key, "token"))[0] > 1_000_000);
  await same(client.hExpire(key, ["otp", "name"], 2000, "GT"), [1, 0]);
  await same(client.hExpireAt(key, "otp", FAR), [1]);
  await same(client.hExpireTime(key, "otp"), [FAR]);
  await same(client.hpExpireAt(key, "otp", FAR * 1000 + 1), [1]);
  await same(client.hpExpireTime(key, "otp"), [FAR * 1000 + 1]);
  await same(client.hPersist(key, ["token", "name"]), [1, -1]);
  await same((await client.hScanNoValues(key, "0")).fields.sort(), ["name", "otp", "token"]);

  const spendTwice = client.multi().hGetDel(key, "otp").hGetDel(key, "otp");
  await same(spendTwice.exec(), [["123"], [null]]);

  // The test waits for the key to go.
  await same(client.hpExpire(key, ["name", "token"], 50), [1, 1]);
}

async function main() {
  const [port, RESP] = process.argv.slice(2).map(Number);
  const socket = { host: "127.0.0.1", port, reconnectStrategy: false, connectTimeout: 90_000 };
  const login = { username: process.env.XHASH_USER, password: process.env.XHASH_PASSWORD };
  const client = process.argv.includes("cluster")
    ? createCluster({ rootNodes: [{ socket }], defaults: login, RESP })
    : createClient({ socket, ...login, RESP });
  await client.connect();
  // The test has made user:old, a native hash.
  for (const key of ["user:old", "user:new"]) {
    await exercise(client, key);
  }
  await client.close();
}

main();
