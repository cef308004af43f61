import type { Bytes } from "../arguments";
import type { Address, Driver, Link } from "../drivers/driver";
import { Setback, classify } from "./failures";

/** How many milliseconds a node may take to answer before it counts as lost. */
export const PATIENCE = 10_000;

/** Waits for `work`, but no longer than `limit` milliseconds, or than the signal allows. */
export async function within<T>(limit: number, signal: AbortSignal, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let onAbort = (): void => undefined;
  const givenUp = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, limit, new Error("the server did not answer in time"));
    onAbort = () => {
      reject(new Error("the connection was closed"));
    };
  });
  signal.addEventListener("abort", onAbort);
  if (signal.aborted) onAbort();
  try {
    return await Promise.race([work, givenUp]);
  } catch (error) {
    throw classify(error);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
  }
}

/** A connection to one node. It is made when it is first used, and made anew after a setback or `close`. */
export class Connection {
  private current?: { link: Promise<Link>; closing: AbortController };

  constructor(
    private readonly driver: Driver,
    private readonly address: Address | undefined,
  ) {}

  /** Sends commands with nothing in between, and returns the last one's reply. */
  async send(commands: Bytes[][], limit = PATIENCE): Promise<unknown> {
    const current = (this.current ??= { link: this.driver.open(this.address), closing: new AbortController() });
    const { signal } = current.closing;
    try {
      const link = await within(PATIENCE, signal, current.link.then(connected));
      const replies = await within(limit, signal, Promise.all(commands.map((words) => link.send(words))));
      return replies.at(-1);
    } catch (error) {
      // After READONLY too: the same name may now lead to the new primary.
      if (error instanceof Setback && this.current === current) this.close();
      throw error;
    }
  }

  close(): void {
    this.current?.closing.abort();
    this.current?.link.then(release, () => undefined);
    this.current = undefined;
  }
}

async function connected(link: Link): Promise<Link> {
  await link.ready;
  return link;
}

function release(link: Link): void {
  link.close();
  // A socket that was still being opened survives the first call in node-redis.
  const again = (): void => {
    link.close();
  };
  link.ready.then(again, () => undefined);
}
