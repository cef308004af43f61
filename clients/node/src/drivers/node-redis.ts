import type { Bytes, Request } from "../arguments";
import { WatchError } from "../errors";
import { reach } from "./driver";
import type { AddressMap, Driver, Link } from "./driver";

/** By each type's first byte in RESP: strings as Buffers, numbers as digits, maps and sets as flat arrays. */
const TYPE_MAPPING = Object.fromEntries(
  Object.entries({ $: Buffer, "+": Buffer, "=": Buffer, ":": String, ",": String, "%": Array, "~": Array }).map(
    ([type, mapped]) => [type.charCodeAt(0), mapped],
  ),
);

interface Common {
  /** A cluster has no public way to read its prefix. */
  _keyPrefix?: Bytes;
  withTypeMapping(mapping: object): this;
}

/** What is used of `createClient`'s result. */
interface Lone extends Common {
  options?: { socket?: object };
  isOpen: boolean;
  sendCommand(words: Bytes[]): Promise<unknown>;
  multi(): { addCommand(words: Bytes[]): unknown; exec(): Promise<unknown[]> };
  duplicate(options: object): Lone;
  connect(): Promise<unknown>;
  destroy(): void;
  on(event: "error", listener: () => void): unknown;
}

/** What is used of `createCluster`'s. */
interface Cluster extends Common {
  _options: { nodeAddressMap?: AddressMap };
  masters: { client?: Lone }[];
  nodeClient(node: unknown): Promise<Lone>;
  sendCommand(key: Bytes | undefined, isReadonly: boolean, words: Bytes[]): Promise<unknown>;
  multi(): {
    addCommand(key: Bytes | undefined, isReadonly: boolean, words: Bytes[]): unknown;
    exec(): Promise<unknown[]>;
  };
}

/** Pools and Sentinel clients are neither: they have no `duplicate`, or no `select`. */
export function isNodeRedis(client: unknown): client is Lone | Cluster {
  if (typeof client !== "object" || client === null || !("withTypeMapping" in client)) return false;
  return "nodeClient" in client || ("duplicate" in client && "select" in client && "options" in client);
}

export function nodeRedisDriver(client: Lone | Cluster): Driver {
  const prefix = client._keyPrefix ?? "";
  return { prefix, ...("nodeClient" in client ? clusterDriver(client) : loneDriver(client)) };
}

function loneDriver(client: Lone): Omit<Driver, "prefix"> {
  const mapped = client.withTypeMapping(TYPE_MAPPING);
  return {
    isCluster: false,
    send: ({ words }) => mapped.sendCommand(words),
    transact(requests) {
      const transaction = mapped.multi();
      for (const { words } of requests) transaction.addCommand(words);
      return transaction.exec().catch(repliesOf);
    },
    open: () => Promise.resolve(open(client)),
  };
}

function clusterDriver(cluster: Cluster): Omit<Driver, "prefix"> {
  const mapped = cluster.withTypeMapping(TYPE_MAPPING);
  let model: Lone | undefined;
  return {
    isCluster: true,
    send: ({ words, keys }) => mapped.sendCommand(keys[0], false, words),
    transact(requests: Request[]) {
      const transaction = mapped.multi();
      for (const { words, keys } of requests) transaction.addCommand(keys[0], false, words);
      return transaction.exec().catch(repliesOf);
    },
    async open(address) {
      model ??= cluster.masters.find((node) => node.client)?.client ?? (await cluster.nodeClient(cluster.masters[0]));
      return open(model, address && reach(address, cluster._options.nodeAddressMap));
    },
  };
}

function repliesOf(thrown: unknown): unknown[] {
  const error = thrown as Error & { replies?: unknown[] };
  if (error.replies) return error.replies;
  throw error.constructor.name === "WatchError" ? new WatchError() : error;
}

function open(model: Lone, address?: object): Link {
  const connection = model.duplicate({
    socket: { ...model.options?.socket, ...address, reconnectStrategy: false, socketTimeout: undefined },
    commandOptions: { typeMapping: TYPE_MAPPING },
    clientSideCache: undefined,
    pingInterval: undefined,
    readonly: false,
  });
  // The same error fails `connect` or the command.
  connection.on("error", () => undefined);
  return {
    ready: connection.connect(),
    send: (words) => connection.sendCommand(words),
    close() {
      if (connection.isOpen) connection.destroy();
    },
  };
}
