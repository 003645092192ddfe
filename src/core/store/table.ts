import type { Database, SQLQueryBindings, Statement } from "bun:sqlite";

/** Prepares each statement once, and notes which agents a transition has touched. */
export class Sql {
  private readonly statements = new Map<string, Statement>();
  readonly touched = new Set<string>();
  rollbacks = 0;
  /** Caches of rows, which a rollback makes stale. */
  readonly caches: Map<string, unknown>[] = [];
  /** Set by the store for the length of a transition. */
  inTransition = false;

  constructor(private readonly db: Database) {}

  prepare<Row = unknown>(text: string): Statement<Row, SQLQueryBindings[]> {
    let statement = this.statements.get(text);
    if (!statement) {
      statement = this.db.prepare(text);
      this.statements.set(text, statement);
    }
    return statement as Statement<Row, SQLQueryBindings[]>;
  }

  /** Returns how many rows changed. */
  write(text: string, ...values: SQLQueryBindings[]): number {
    if (!this.inTransition) throw new Error(`A write must be inside Store.transact: ${text}`);
    return this.prepare(text).run(...values).changes;
  }

  rolledBack(): void {
    for (const cache of this.caches) cache.clear();
  }

  finalize(): void {
    for (const statement of this.statements.values()) statement.finalize();
  }
}

export interface Layout<Row> {
  name: string;
  json?: (keyof Row & string)[];
  booleans?: (keyof Row & string)[];
}

type Raw = Record<string, SQLQueryBindings>;

/** The name of a method that writes begins with one of these verbs, which is how a reader is kept from it. */
type Writing = `${"add" | "append" | "put" | "update" | "mark" | "remove"}${string}`;

export type Reader<Whole> = Omit<Whole, Writing>;

/** Rows whose fields are a table's columns. Subclasses name the queries, and SQL does not leave them. */
export abstract class Table<Row extends object> {
  constructor(
    protected readonly sql: Sql,
    protected readonly layout: Layout<Row>,
  ) {}

  protected all(clause: string, ...values: SQLQueryBindings[]): Row[] {
    const rows = this.sql.prepare<Raw>(`SELECT * FROM ${this.layout.name} ${clause}`).all(...values);
    return rows.map((row) => this.decode(row));
  }

  protected first(clause: string, ...values: SQLQueryBindings[]): Row | undefined {
    const row = this.sql.prepare<Raw>(`SELECT * FROM ${this.layout.name} ${clause} LIMIT 1`).get(...values);
    return row ? this.decode(row) : undefined;
  }

  protected exists(clause: string, ...values: SQLQueryBindings[]): boolean {
    return this.sql.prepare(`SELECT 1 FROM ${this.layout.name} ${clause} LIMIT 1`).get(...values) !== null;
  }

  protected count(clause: string, ...values: SQLQueryBindings[]): number {
    return (
      this.sql.prepare<{ n: number }>(`SELECT count(*) n FROM ${this.layout.name} ${clause}`).get(...values)?.n ?? 0
    );
  }

  protected insert(row: Partial<Row>, verb: "INSERT" | "REPLACE" = "INSERT"): void {
    const columns = Object.keys(row);
    const text = `${verb} INTO ${this.layout.name} (${columns}) VALUES (${columns.map(() => "?")})`;
    this.sql.write(text, ...this.encode(row));
  }

  protected set(patch: Partial<Row>, clause: string, ...values: SQLQueryBindings[]): void {
    const assignments = Object.keys(patch).map((column) => `${column} = ?`);
    this.sql.write(`UPDATE ${this.layout.name} SET ${assignments} ${clause}`, ...this.encode(patch), ...values);
  }

  /** Returns how many rows went. */
  protected delete(clause: string, ...values: SQLQueryBindings[]): number {
    return this.sql.write(`DELETE FROM ${this.layout.name} ${clause}`, ...values);
  }

  private encode(row: Partial<Row>): SQLQueryBindings[] {
    return Object.entries(row).map(([column, value]) => {
      const isJson = value !== null && this.layout.json?.includes(column as keyof Row & string);
      return isJson ? JSON.stringify(value) : (value as SQLQueryBindings);
    });
  }

  private decode(raw: Raw): Row {
    for (const column of this.layout.json ?? [])
      if (raw[column] !== null) raw[column] = JSON.parse(String(raw[column]));
    for (const column of this.layout.booleans ?? []) if (raw[column] !== null) raw[column] = raw[column] === 1;
    return raw as Row;
  }
}

const CACHED_ROWS_MAX = 2048;

/** A table whose rows are read by id many times a step. What `find` returns must not be changed. */
export abstract class CachedTable<Row extends { id: string }> extends Table<Row> {
  private readonly cache = new Map<string, Row>();

  constructor(sql: Sql, layout: Layout<Row>) {
    super(sql, layout);
    sql.caches.push(this.cache);
  }

  find(id: string): Row | undefined {
    const cached = this.cache.get(id);
    if (cached) return cached;
    const row = this.first("WHERE id = ?", id);
    if (this.cache.size >= CACHED_ROWS_MAX) this.cache.clear();
    if (row) this.cache.set(id, row);
    return row;
  }

  get(id: string): Row {
    const row = this.find(id);
    if (!row) throw new Error(`The store has no row ${id} in ${this.layout.name}.`);
    return row;
  }

  add(row: Row): void {
    this.insert(row);
  }

  /** The only way in which a row may change. */
  update(id: string, patch: Partial<Row>): void {
    const row = this.get(id);
    const changed = Object.entries(patch).filter(([column, value]) => value !== row[column as keyof Row]);
    if (changed.length === 0) return;
    this.set(Object.fromEntries(changed) as Partial<Row>, "WHERE id = ?", id);
    this.cache.set(id, { ...row, ...patch });
  }
}
