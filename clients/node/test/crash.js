// Workers that are killed while they handle their first entry. Usage: crash.js [cluster]

const process = require("node:process");
const { startWorkers } = require("./workers");

startWorkers({ group: "crashing", holdAt: 1 })
  .goOnTo(1)
  .then(() => process.kill(process.pid, "SIGKILL"));
