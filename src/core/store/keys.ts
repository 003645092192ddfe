import { type Sql, Table } from "./table.ts";

/** The first answer to an operation that was given a `key`. */
interface KeyedAnswer {
  /** An agent's id, or "user". */
  caller: string;
  key: string;
  inputDigest: string;
  answer: unknown;
}

export const KEYS_SCHEMA = `
  CREATE TABLE keys (
    caller TEXT NOT NULL, key TEXT NOT NULL, inputDigest TEXT NOT NULL, answer TEXT, PRIMARY KEY (caller, key)
  ) STRICT, WITHOUT ROWID;`;

export class Keys extends Table<KeyedAnswer> {
  constructor(sql: Sql) {
    super(sql, { name: "keys", json: ["answer"] });
  }

  find(caller: string, key: string): KeyedAnswer | undefined {
    return this.first("WHERE caller = ? AND key = ?", caller, key);
  }

  add(keyed: KeyedAnswer): void {
    this.insert(keyed);
  }
}
