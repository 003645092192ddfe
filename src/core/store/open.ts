import { Database } from "bun:sqlite";
import { rmSync } from "node:fs";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import { SCHEMA } from "./tables.ts";

/** Step N takes a store from version N + 1 to the next. A released step is never changed. */
const MIGRATIONS: readonly string[] = [];

/** Opens the store, creating or migrating it. The caller must hold the daemon's lock. */
export function openDatabase(path: string, migrations = MIGRATIONS): Database {
  let db: Database | undefined;
  try {
    db = new Database(path, { strict: true });
    const version = db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
    const latest = migrations.length + 1;
    if (version > latest) {
      throw new Refusal(
        "store_too_new",
        `${path} was written by a newer Coppice (format ${version}; this one reads ${latest}). Upgrade Coppice.`,
      );
    }
    // macOS flushes its drive's cache only with fullfsync; elsewhere the setting does nothing.
    db.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY");
    if (version === latest) return db;
    if (version > 0) backUp(db, `${path}.format-${version}.backup`);
    const steps = version === 0 ? [SCHEMA] : migrations.slice(version - 1);
    db.transaction((open: Database) => {
      for (const step of steps) open.run(step);
      open.run(`PRAGMA user_version = ${latest}`);
    })(db);
    return db;
  } catch (error) {
    db?.close();
    throw explainStoreError(error, path);
  }
}

function backUp(db: Database, path: string): void {
  rmSync(path, { force: true });
  db.run("VACUUM INTO ?", [path]);
}

/** Turns the failures that a user can mend into refusals, and leaves the rest as they are. */
export function explainStoreError(error: unknown, path: string): unknown {
  if (hasCode(error, "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC", "SQLITE_IOERR_SHMSIZE")) {
    return new Refusal(
      "disk_full",
      `Coppice cannot write ${path}: the disk is full or failing. Nothing was lost. Free some space and work goes on.`,
    );
  }
  if (hasCode(error, "SQLITE_CORRUPT", "SQLITE_NOTADB")) {
    return new Refusal(
      "store_damaged",
      `${path} is damaged (${messageOf(error)}), and Coppice has left it as it is. Restore it from a backup, salvage ` +
        "it with `sqlite3 FILE .recover`, or move it aside to start afresh. Agents' files are safe under refs/coppice/.",
    );
  }
  return error;
}
