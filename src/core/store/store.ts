import type { Database } from "bun:sqlite";
import type { Clock } from "../../base/clock.ts";
import { Refusal } from "../../base/refusal.ts";
import type { StoreFormat } from "./open.ts";
import { explainStoreError, openDatabase } from "./open.ts";
import { Sql } from "./table.ts";
import type { EngineTraits } from "./tables.ts";
import { openTables, type Tables, type Tx } from "./tables.ts";

/** A change that is applied in its caller's transaction, so that both happen or neither does. */
export type Commit<Value> = (tx: Tx) => Value;

/** What an operation or a tool returns. Work that changes only the store ends in a `Commit`, left for its caller. */
export type Returned<Value> = Value | Commit<Value>;

export function isCommit<Value>(returned: Returned<Value>): returned is Commit<Value> {
  return typeof returned === "function";
}

interface StoreOptions {
  clock: Clock;
  format: StoreFormat;
  traitsOf(engine: string): EngineTraits;
  takeDraft?: Tx["takeDraft"];
}

/** The transitions that share a commit, and the agents whose rows they changed. */
type Group = PromiseWithResolvers<void> & { touched: Set<string> };

/**
 * The one SQLite file. Each transition runs at once, atomically, and all those of one turn of the event loop share a
 * synced commit. So `read` can run ahead of the disk: await `transact` or `durable` before acting on what was read.
 */
export class Store {
  readonly read: Tables;
  private readonly tx: Tx;
  private readonly db: Database;
  private readonly sql: Sql;
  private readonly listeners: ((agentIds: ReadonlySet<string>) => void)[] = [];
  private group: Group | undefined;
  private closed = false;

  constructor(
    private readonly path: string,
    { clock, format, traitsOf, takeDraft = () => undefined }: StoreOptions,
  ) {
    this.db = openDatabase(path, format);
    this.sql = new Sql(this.db);
    const tables = openTables(this.sql, clock, traitsOf);
    this.read = tables;
    this.tx = { ...tables, writable: true, takeDraft };
  }

  /** Applies `change` now and resolves once it is on disk. If it throws, nothing of it is kept. */
  async transact<Value>(change: Commit<Value>): Promise<Value> {
    if (this.closed) throw new Refusal("daemon_leaving", "The daemon is shutting down. Try again.");
    const group = this.group ?? this.begin();
    let value: Value;
    this.sql.touched.clear();
    try {
      this.sql.prepare("SAVEPOINT transition").run();
      value = this.apply(change);
      this.sql.prepare("RELEASE transition").run();
    } catch (error) {
      this.sql.rolledBack();
      // On a full disk SQLite may roll back the whole group by itself.
      if (this.db.inTransaction) this.db.run("ROLLBACK TO transition; RELEASE transition");
      else this.abandon(error);
      // A refusal may rest on an earlier member of the group, so it too stands only once that is on disk.
      await group.promise;
      throw explainStoreError(error, this.path);
    }
    for (const id of this.sql.touched) group.touched.add(id);
    await group.promise;
    return value;
  }

  /** Resolves once all that can be read now is on disk. Rejects if it was rolled back instead. */
  async durable(): Promise<void> {
    await this.group?.promise;
  }

  /** After each commit, `listener` is told whose rows changed. */
  onCommit(listener: (agentIds: ReadonlySet<string>) => void): void {
    this.listeners.push(listener);
  }

  /** Gives the room of deleted rows back, and leaves nothing of them in the file or its log. It blocks meanwhile. */
  compact(): void {
    if (this.closed) return;
    this.commit();
    this.db.run("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.commit();
    this.closed = true;
    this.sql.finalize();
    this.db.close();
  }

  private apply<Value>(change: Commit<Value>): Value {
    this.sql.inTransition = true;
    try {
      return change(this.tx);
    } finally {
      this.sql.inTransition = false;
    }
  }

  private begin(): Group {
    this.sql.prepare("BEGIN IMMEDIATE").run();
    this.group = { ...Promise.withResolvers(), touched: new Set() };
    setImmediate(() => this.commit());
    return this.group;
  }

  private commit(): void {
    const group = this.group;
    if (!group) return;
    try {
      this.sql.prepare("COMMIT").run();
    } catch (error) {
      if (this.db.inTransaction) this.db.run("ROLLBACK");
      this.abandon(error);
      return;
    }
    this.group = undefined;
    group.resolve();
    for (const listener of this.listeners) listener(group.touched);
  }

  private abandon(error: unknown): void {
    this.sql.rolledBack();
    this.sql.rollbacks++;
    this.group?.reject(explainStoreError(error, this.path));
    this.group = undefined;
  }
}
