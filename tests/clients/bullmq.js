// BullMQ runs a flow of jobs whose hashes are native, and then one whose hashes become xhashes.

const { FlowProducer, Queue, Worker } = require("bullmq");
const { Redis } = require("ioredis");
const { address: connection, same, url } = require("./support");

const server = new Redis(url);
const queue = new Queue("sums", { connection });
const flows = new FlowProducer({ connection });
// With no processor it takes a job only when asked, so the script can look between two jobs.
const worker = new Worker("sums", null, { connection });

async function staysNative(key) {
  await same(server.call("XHTYPE", key), "hash");
}

async function getsDeadline(key, field) {
  await same(server.hexpire(key, 10_000, "FIELDS", 1, field), [1]);
  await same(server.call("XHTYPE", key), "xhash-ttl");
}

async function finishNextJob(resultOf) {
  const job = await worker.getNextJob("token");
  await job.updateProgress(50);
  await job.moveToCompleted(await resultOf(job), "token", false);
}

async function runFlow(prepare) {
  const { job: parent, children } = await flows.add({
    name: "total",
    queueName: "sums",
    children: [3, 4].map((n) => ({ name: "square", queueName: "sums", data: { n } })),
  });
  const keyOf = (job) => queue.toKey(job.id);
  const [first, second] = children.map(({ job }) => keyOf(job));
  const results = `${keyOf(parent)}:processed`;
  const square = (job) => job.data.n ** 2;

  for (const key of [keyOf(parent), first, second]) {
    await prepare(key, "data");
  }
  await prepare(queue.toKey("meta"), "opts.maxLenEvents");
  await finishNextJob(square);
  await prepare(results, first);
  await same(parent.getDependencies().then(({ unprocessed }) => unprocessed), [second]);
  await finishNextJob(square);

  await same((await parent.getDependencies()).processed, { [first]: 9, [second]: 16 });
  await same((await parent.getDependenciesCount()).processed, 2);
  // This one asks for the TYPE of the results, in a script.
  const { items, total } = await queue.getDependencies(parent.id, "processed", 0, -1);
  await same([total, items.map(({ v }) => v).sort((a, b) => a - b)], [2, [9, 16]]);

  await finishNextJob(async (job) => {
    return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
  });
  const done = await queue.getJob(parent.id);
  await same([await done.getState(), done.returnvalue, done.progress], ["completed", 25, 50]);

  await queue.pause();
  await same(queue.isPaused(), true);
  await queue.resume();
  await done.remove();
  await same(server.exists(keyOf(parent), results, first, second), 0);
}

async function main() {
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
  await runFlow(staysNative);
  await runFlow(getsDeadline);
  await Promise.all([worker.close(), flows.close(), queue.close(), server.quit()]);
}

main();
