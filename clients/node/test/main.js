// Usage: main.js [cluster] PORT...
// A cluster's ports are those of its two primaries, then of their replicas. One primary is shut down.

const process = require("node:process");
const { testCommands } = require("./commands");
const { testExpirations } = require("./expirations");
const { LOGIN, disconnect, onEachNode } = require("./support");

async function main() {
  // Node would end quietly if a test waited for something that can no longer happen.
  process.exitCode = 1;
  await onEachNode("ACL", "SETUSER", LOGIN.username, "on", `>${LOGIN.password}`, "~*", "+@all");
  await testCommands();
  await testExpirations();
  // The process must now end by itself, so a leaked connection or timer fails the test.
  disconnect();
  process.exitCode = 0;
}

main();
