import type { RefusalCode } from "./refusal-codes.ts";

/**
 * An expected "no". The message names the cause and the next step, and is shown as it is to a person or a model.
 * Anything else that is thrown is a fault.
 */
export class Refusal extends Error {
  constructor(
    readonly code: RefusalCode,
    message: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether `error` carries one of these system, SQLite or refusal codes. */
export function hasCode(error: unknown, ...codes: (RefusalCode | `E${string}` | `SQLITE_${string}`)[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}
