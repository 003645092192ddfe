import type { Call, Result } from "../../base/message.ts";

export const REPEATS_WARNED = 3;
export const REPEATS_FAILED = 6;
export const CHANGE_APPROACH = `The same call has failed ${REPEATS_WARNED} times. Change your approach or give up; more repeats will fail your run.`;

/** Counts the steps in a row that made the same calls and had all of them fail. */
export class Repeats {
  count = 0;
  private last = "";

  observe(calls: Call[], results: Result[]): void {
    const failed = results.length > 0 && results.every((result) => result.isError);
    const signature = failed ? JSON.stringify(calls.map(({ name, input }) => [name, input])) : "";
    if (signature !== this.last) this.count = 0;
    if (failed) this.count++;
    this.last = signature;
  }
}
