import type { Bytes, Request } from "../arguments";

/** A node as the cluster announces it. An empty host is that of the nodes already known. */
export interface Address {
  host: string;
  port: number;
}

/** A client's option that says where announced addresses are really reached. */
export type AddressMap = Record<string, Address | undefined> | ((address: string) => Address | null | undefined);

/** A connection of our own. It never reconnects, so that whoever uses it learns of each loss. */
export interface Link {
  /** Settles once it has connected and logged in. */
  ready: Promise<unknown>;
  send(words: Bytes[]): Promise<unknown>;
  close(): void;
}

/** What the package needs of a client library. Replies are as replies.ts describes. */
export interface Driver {
  prefix: Bytes;
  isCluster: boolean;
  send(request: Request): Promise<unknown>;
  /** Runs MULTI and EXEC. A command that fails has its error in place of a reply. */
  transact(requests: Request[]): Promise<unknown[]>;
  /** Connects with the client's options to its server, or to a node of its cluster. */
  open(address?: Address): Promise<Link>;
}

export function nameOf({ host, port }: Address): string {
  return `${host}:${String(port)}`;
}

export function reach(address: Address, map: AddressMap | undefined): Partial<Address> {
  const { host, port } = (typeof map === "function" ? map(nameOf(address)) : map?.[nameOf(address)]) ?? address;
  return host === "" ? { port } : { host, port };
}
