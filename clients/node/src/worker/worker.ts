// Consumes an expiry stream as `xhash watch` does, so that the two can share a group.

import { setTimeout as sleep } from "node:timers/promises";
import { join, refuseUnknown } from "../arguments";
import type { Bytes } from "../arguments";
import type { Driver } from "../drivers/driver";
import { asError } from "../errors";
import type { Encoding } from "../replies";
import { Agenda } from "./agenda";
import { toExpiration } from "./entries";
import type { Delivery, Expiration } from "./entries";
import { Setback, backoff, says } from "./failures";
import { Group } from "./group";
import { Listeners } from "./listeners";
import { Router } from "./router";
import type { Stream } from "./router";

const SURVEY_INTERVAL = 30_000;
const LONGEST_TIMER = 2 ** 31 - 1;

export interface ExpirationOptions {
  /** Workers of one group share the entries, and each group gets them all. Under a key prefix its name is `group@prefix`. */
  group: string;
  /** The default is `xhash`. Workers need no names of their own. */
  consumer?: string;
  /** Milliseconds after which an unacknowledged entry is handed out again. The default is 10,000. */
  claimAfter?: number;
  /** How many entries to read at a time. The default is 100. */
  count?: number;
  /** Ends the loop and closes its connections. */
  signal?: AbortSignal;
  /** Told of each failure that the worker waits out, such as a lost connection. */
  onRetry?: (error: Error) => void;
}

type Settings = ExpirationOptions & Required<Pick<ExpirationOptions, "consumer" | "claimAfter" | "count">>;

export function expirations<S extends Bytes>(
  driver: Driver,
  encoding: Encoding<S>,
  stream: string,
  options: ExpirationOptions,
): AsyncGenerator<Expiration<S>, void, undefined> {
  const worker = new Worker(driver, encoding, stream, settle(stream, options));
  const entries = worker.run();
  // A generator's own `return` would wait behind a `next` that may never finish.
  const finish = entries.return.bind(entries);
  entries.return = (value) => {
    worker.stop();
    return finish(value);
  };
  return entries;
}

function settle(stream: string, options: ExpirationOptions): Settings {
  refuseUnknown("the options", options, ["group", "consumer", "claimAfter", "count", "signal", "onRetry"]);
  const { group, consumer = "xhash", claimAfter = 10_000, count = 100 } = options;
  for (const [name, value] of Object.entries<unknown>({ stream, group, consumer })) {
    if (typeof value !== "string" || value === "") throw new TypeError(`${name} must be a string that is not empty`);
  }
  for (const [name, value] of Object.entries({ claimAfter, count })) {
    if (!Number.isInteger(value) || value < 1 || value > LONGEST_TIMER) {
      throw new RangeError(`${name} must be an integer from 1 to ${String(LONGEST_TIMER)}`);
    }
  }
  return { ...options, consumer, claimAfter, count };
}

/** Each prefix has groups of its own, so skipping another's entry takes it from nobody. */
function groupName(group: string, prefix: Bytes): Bytes {
  if (prefix.length === 0) return group;
  if (group.includes("@")) throw new TypeError("under a key prefix, group cannot contain @");
  return join(`${group}@`, prefix);
}

class Worker<S extends Bytes> {
  private readonly stopping = new AbortController();
  private readonly agenda = new Agenda();
  private readonly prefix: Buffer;
  private readonly router: Router;
  private readonly group: Group;
  private readonly listeners: Listeners;
  /** Aborted when the primaries may have changed. */
  private untilSurvey = new AbortController();
  private failure?: Error;

  constructor(
    private readonly driver: Driver,
    private readonly encoding: Encoding<S>,
    private readonly streamName: string,
    private readonly settings: Settings,
  ) {
    this.prefix = Buffer.from(driver.prefix);
    this.router = new Router(driver, this.stopping.signal, (node) => {
      if (!this.listeners.has(node)) this.untilSurvey.abort();
    });
    this.group = new Group(this.router, groupName(settings.group, driver.prefix), settings.consumer);
    this.listeners = new Listeners(driver, streamName, {
      onStream: (stream) => {
        this.agenda.add(stream);
      },
      onFailure: (error) => {
        this.fail(error);
      },
    });
  }

  async *run(): AsyncGenerator<Expiration<S>, void, undefined> {
    const { signal } = this.settings;
    if (signal?.aborted) return;
    signal?.addEventListener("abort", this.stop);
    try {
      await this.register();
      void this.survey();
      let failures = 0;
      for (let stream; (stream = await this.agenda.take()); ) {
        try {
          yield* this.visit(stream);
          failures = 0;
        } catch (error) {
          this.fail(error);
          this.agenda.addIn(backoff(++failures), stream);
        }
      }
      if (this.failure) throw this.failure;
    } finally {
      signal?.removeEventListener("abort", this.stop);
      this.stop();
    }
  }

  readonly stop = (): void => {
    this.stopping.abort();
    this.untilSurvey.abort();
    this.agenda.close();
    this.listeners.listenTo([]);
    this.router.close();
  };

  private isStopped(): boolean {
    return this.stopping.signal.aborted;
  }

  /** Notes a setback, or ends the worker with any other error. */
  private fail(error: unknown): void {
    if (this.isStopped()) return;
    try {
      if (!(error instanceof Setback)) throw error;
      this.untilSurvey.abort();
      this.settings.onRetry?.(error.cause);
    } catch (fatal) {
      this.failure = asError(fatal);
      this.stop();
    }
  }

  /** The groups of one stream are the register of all groups, which trimming goes by. */
  private async register(): Promise<void> {
    const key = Buffer.from(this.driver.isCluster ? `${this.streamName}:{0}` : this.streamName);
    for (let failures = 1; !this.isStopped(); failures++) {
      try {
        const [node] = await this.router.findPrimaries();
        // A misspelt name fails here, before a stream is made for it.
        if (!this.isStopped()) await this.router.send({ key, node }, ["XHSTREAMS", this.streamName, "0"]);
        if (!this.isStopped()) await this.group.create({ key, node }, "MKSTREAM");
        return;
      } catch (error) {
        this.fail(error);
        await pause(backoff(failures), this.stopping.signal);
      }
    }
  }

  /** Keeps a listener on each primary. */
  private async survey(): Promise<void> {
    while (!this.isStopped()) {
      this.untilSurvey = new AbortController();
      try {
        const primaries = await this.router.findPrimaries();
        if (!this.isStopped()) this.listeners.listenTo(primaries);
      } catch (error) {
        this.fail(error);
      }
      await pause(SURVEY_INTERVAL, this.untilSurvey.signal);
      // Many failures at once need only one survey.
      await pause(200, this.stopping.signal);
    }
  }

  private async *visit(stream: Stream): AsyncGenerator<Expiration<S>, void, undefined> {
    try {
      const deliveries = await this.group.readNew(stream, this.settings.count);
      for (const delivery of deliveries) yield* this.handOver(stream, delivery);
      if (deliveries.length === this.settings.count) this.agenda.add(stream);
      else if (!this.isStopped()) yield* this.claimAbandoned(stream);
    } catch (error) {
      if (!says(error, "NOGROUP")) throw error;
      if (await this.group.create(stream)) this.agenda.add(stream);
    }
  }

  private async *claimAbandoned(stream: Stream): AsyncGenerator<Expiration<S>, void, undefined> {
    const { claimAfter, count } = this.settings;
    const pending = await this.group.pending(stream, count);
    if (pending.length === 0) return;
    for (const { id, idle } of pending) {
      const delivery = idle >= claimAfter && !this.isStopped() && (await this.group.claim(stream, id, claimAfter));
      if (delivery) yield* this.handOver(stream, delivery);
    }
    const longestIdle = pending.reduce((longest, { idle }) => Math.max(longest, idle), 0);
    this.agenda.addIn(Math.max(claimAfter - longestIdle, 0), stream);
  }

  private async *handOver(stream: Stream, delivery: Delivery): AsyncGenerator<Expiration<S>, void, undefined> {
    if (this.isStopped()) return;
    const expiration = toExpiration(stream.key, delivery, this.prefix, this.encoding);
    if (expiration) yield expiration;
    // Also after an abort, on a new connection: the loop has come back, so it has dealt with the entry.
    await this.group.acknowledge(stream, delivery.id);
  }
}

/** A sleep that the signal cuts short. */
async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => undefined);
}
