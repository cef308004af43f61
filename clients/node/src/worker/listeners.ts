// Keeps one XHSTREAMS outstanding on each primary.

import { setTimeout as sleep } from "node:timers/promises";
import type { Driver } from "../drivers/driver";
import { buffer, items, listOf, text } from "../replies";
import { Connection, PATIENCE } from "./connection";
import { backoff } from "./failures";
import { nodeName } from "./router";
import type { Node, Stream } from "./router";

const BLOCK = 30_000;

export interface News {
  onStream(stream: Stream): void;
  onFailure(error: unknown): void;
}

export class Listeners {
  private readonly running = new Map<string, AbortController>();

  constructor(
    private readonly driver: Driver,
    private readonly stream: string,
    private readonly news: News,
  ) {}

  has(node: Node): boolean {
    return this.running.has(nodeName(node));
  }

  /** Listens to these nodes and no others. */
  listenTo(nodes: Node[]): void {
    const wanted = new Set(nodes.map(nodeName));
    for (const [name, stopping] of this.running) {
      if (wanted.has(name)) continue;
      stopping.abort();
      this.running.delete(name);
    }
    for (const node of nodes.filter((node) => !this.has(node))) {
      const stopping = new AbortController();
      this.running.set(nodeName(node), stopping);
      void this.listen(node, stopping.signal);
    }
  }

  private async listen(node: Node, signal: AbortSignal): Promise<void> {
    const connection = new Connection(this.driver, node);
    signal.addEventListener("abort", () => {
      connection.close();
    });
    const isStopped = () => signal.aborted;
    let cursor = "0";
    let failures = 0;
    while (!isStopped()) {
      try {
        const words = ["XHSTREAMS", this.stream, cursor, "BLOCK", String(BLOCK)];
        const [next, keys] = items(await connection.send([words], BLOCK + PATIENCE));
        for (const key of listOf(buffer)(keys)) this.news.onStream({ key, node });
        cursor = text(next);
        failures = 0;
      } catch (error) {
        if (isStopped()) return;
        this.news.onFailure(error);
        await sleep(backoff(++failures), undefined, { signal }).catch(() => undefined);
      }
    }
  }
}
