import type { Bytes } from "../arguments";
import { buffer, integer, pairs, text } from "../replies";
import type { Encoding } from "../replies";

interface Entry<S extends Bytes> {
  /** The key's name, without the client's prefix. */
  key: S;
  /** Unix milliseconds. */
  deadline: number;
  /** The stream that holds the entry, and its id there. */
  stream: string;
  id: string;
}

export interface FieldExpiration<S extends Bytes = string> extends Entry<S> {
  field: S;
  value: S;
  member?: undefined;
}

export interface MemberExpiration<S extends Bytes = string> extends Entry<S> {
  member: S;
  field?: undefined;
  value?: undefined;
}

export type Expiration<S extends Bytes = string> = FieldExpiration<S> | MemberExpiration<S>;

/** An entry as the stream has it. */
export interface Delivery {
  id: string;
  fields: unknown;
}

/** Gives nothing for a key outside the prefix, or an entry that the module cannot have written. */
export function toExpiration<S extends Bytes>(
  stream: Buffer,
  { id, fields }: Delivery,
  prefix: Buffer,
  { bytes }: Encoding<S>,
): Expiration<S> | undefined {
  const named = new Map(pairs(fields).map(([name, value]) => [text(name), buffer(value)]));
  const [key, deadline, field, value, member] = ["key", "deadline", "field", "value", "member"].map((name) =>
    named.get(name),
  );
  if (!key?.subarray(0, prefix.length).equals(prefix) || !/^\d{1,15}$/.test(text(deadline ?? ""))) return undefined;
  const entry = { key: bytes(key.subarray(prefix.length)), deadline: integer(deadline), stream: text(stream), id };
  if (field && value) return { ...entry, field: bytes(field), value: bytes(value) };
  return member && { ...entry, member: bytes(member) };
}
