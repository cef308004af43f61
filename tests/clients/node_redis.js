// node-redis's own hash and set methods. Usage: node_redis.js [cluster] [sets]

const assert = require("node:assert/strict");
const { createClient, createCluster } = require("redis");
const { FAR, hasSets, isCluster, login, same, url } = require("./support");

const seconds = (value) => ({ expiration: { type: "EX", value } });

function realType(client, key) {
  const command = ["XHTYPE", key];
  return isCluster ? client.sendCommand(key, true, command) : client.sendCommand(command);
}

// The first name is outside the prefixes of native-names.
async function plantNative(client, key) {
  await client.hSet(`{${key}}`, "name", "ada");
  await client.rename(`{${key}}`, key);
  await same(realType(client, key), "hash");
}

async function checkReads(client, key, fields) {
  const names = Object.keys(fields);
  await same({ ...(await client.hGetAll(key)) }, fields);
  await same((await client.hScanNoValues(key, "0")).fields.sort(), names);
  await same(client.hTTL(key, ["name", "missing"]), [-1, -2]);
  for (const run of ["execAsPipeline", "exec"]) {
    const [all, ...rest] = await client.multi().hGetAll(key).hLen(key).hTTL(key, "name")[run]();
    await same([{ ...all }, ...rest], [fields, names.length, [-1]]);
  }
}

async function exercise(client, key) {
  await client.hSet(key, "name", "ada");
  await checkReads(client, key, { name: "ada" });
  await same(client.hRandFieldCountWithValues(key, 1), [{ field: "name", value: "ada" }]);

  await same(client.hSetEx(key, { otp: "123", token: "abc" }, seconds(1000)), 1);
  await same(realType(client, key), "xhash-ttl");
  await checkReads(client, key, { name: "ada", otp: "123", token: "abc" });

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

  const spendTwice = client.multi().hGetDel(key, "otp").hGetDel(key, "otp");
  await same(spendTwice.exec(), [["123"], [null]]);

  // The test waits for the key to go.
  await same(client.hpExpire(key, ["name", "token"], 50), [1, 1]);
}

async function exerciseSet(client, key) {
  await same(client.sAdd(key, "a"), 1);
  await same(client.sAddEx(key, ["b", "c"], seconds(1000)), 1);
  await same(realType(client, key), "xhash-set");
  await same((await client.sMembers(key)).sort(), ["a", "b", "c"]);
  await same(client.sExpire(key, ["a", "b", "missing"], 2000, "GT"), [0, 1, -2]);
  assert((await client.sTTL(key, "b"))[0] > 1000);
  await same(client.spExpire(key, ["a", "b", "c"], 50), [1, 1, 1]);
}

async function main() {
  // The default is RESP3.
  for (const [name, options] of Object.entries({ default: {}, resp2: { RESP: 2 } })) {
    const client = isCluster
      ? createCluster({ rootNodes: [{ url }], defaults: login, ...options })
      : createClient({ url, ...options });
    await client.connect();
    await plantNative(client, `user:${name}:old`);
    await exercise(client, `user:${name}:old`);
    await exercise(client, `user:${name}:new`);
    if (hasSets) await exerciseSet(client, `user:${name}:set`);
    await client.close();
  }
}

main();
