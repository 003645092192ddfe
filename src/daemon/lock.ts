import { Database } from "bun:sqlite";
import { join } from "node:path";
import { hasCode } from "../base/refusal.ts";

/**
 * Takes the home's lock, or returns undefined if another daemon has it. It is the operating system's lock on an empty
 * file, which SQLite takes portably. It goes with the process however that ends, so it is never stale.
 */
export function takeLock(home: string): { release(): void } | undefined {
  const file = new Database(join(home, "daemon.lock"));
  try {
    // RESERVED, which only one can hold. Two that race for EXCLUSIVE can both fail.
    file.run("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE");
    return { release: () => file.close() };
  } catch (error) {
    file.close();
    if (hasCode(error, "SQLITE_BUSY")) return undefined;
    throw error;
  }
}
