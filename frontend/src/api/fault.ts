/** An error that a person reads: what happened, and what to do about it. */
export class Fault extends Error {
  constructor(
    readonly kind: string,
    message: string,
    readonly remedy = "",
    /** The end of what a failed check or hook printed. */
    readonly output = "",
  ) {
    super(message);
  }

  static is(error: unknown, kind: string): error is Fault {
    return error instanceof Fault && error.kind === kind;
  }

  static of(error: unknown): Fault {
    if (error instanceof Fault) return error;
    return new Fault("unknown", error instanceof Error ? error.message : String(error));
  }
}

/** Whether a kind of error comes from the model or its provider. */
export const isModelError = (kind: string) =>
  /^(provider_|route_impossible|unsupported_model|upstream_error|model_not_configured)/.test(kind);
