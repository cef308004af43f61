// What the JavaScript scripts share. REDIS_URL names the test's server.

const assert = require("node:assert/strict");
const process = require("node:process");
const { URL } = require("node:url");

const url = process.env.REDIS_URL;
const { hostname, port, username, password } = new URL(url);

module.exports = {
  url,
  address: { host: hostname, port: Number(port) },
  login: username ? { username, password } : {},
  isCluster: process.argv.includes("cluster"),
  hasSets: process.argv.includes("sets"),
  // A distant deadline, in Unix seconds.
  FAR: 4_000_000_000,
  same: async (reply, expected) => assert.deepEqual(await reply, expected),
};
