import { Database } from "bun:sqlite";
import { rmSync } from "node:fs";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";

export interface StoreFormat {
  /** Makes a new store, of the latest format. */
  schema: string;
  /** The Nth, counting from 1, takes a store from format N to the next. A released one is never changed. */
  migrations: ((db: Database) => void)[];
}

/** Opens the store, creating or migrating it. The caller must hold the daemon's lock. */
export function openDatabase(path: string, { schema, migrations }: StoreFormat): Database {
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
    db.transaction((open: Database) => {
      if (version === 0) open.run(schema);
      else for (const migrate of migrations.slice(version - 1)) migrate(open);
      open.run(`PRAGMA user_version = ${latest}`);
    })(db);
    // What a migration removed must not linger in free pages or in the log.
    if (version > 0) db.run("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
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

/** So that a tree which is deleted for good is not left in the copy that a migration made. */
export function removeBackupsHolding(home: string, rootId: string): void {
  for (const path of new Bun.Glob("*.format-*.backup").scanSync({ cwd: home, absolute: true })) {
    using backup = new Database(path, { readonly: true });
    if (backup.query("SELECT 1 FROM agents WHERE id = ?").get(rootId)) rmSync(path);
  }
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
        "it with `sqlite3 FILE .recover`, or move it aside to start afresh. Agents' worktrees stay beside it.",
    );
  }
  return error;
}
