/** Some commands of a transaction or a pipeline failed. The others have run. */
export class BatchError extends Error {
  override readonly name = "BatchError";

  /** @param results Each command's result or its error, in order. */
  constructor(
    readonly results: unknown[],
    first: Error,
  ) {
    super(first.message, { cause: first });
  }
}

/** A transaction did not run, because a watched key may have changed. */
export class WatchError extends Error {
  override readonly name = "WatchError";

  constructor() {
    super("the transaction did not run: a watched key may have changed");
  }
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}
