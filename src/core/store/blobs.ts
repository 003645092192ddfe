import { type Sql, Table } from "./table.ts";

export const BLOBS_SCHEMA = "CREATE TABLE blobs (digest TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;";

const CACHED_MAX = 64;

export function digestOf(text: string): string {
  return Bun.CryptoHasher.hash("sha256", text, "base64url");
}

/** Values stored once under their digest, however many agents share them. What `get` returns must not be changed. */
export class Blobs<Value> extends Table<{ digest: string; json: string }> {
  private readonly cache = new Map<string, Value>();

  constructor(sql: Sql) {
    super(sql, { name: "blobs" });
  }

  put(value: Value): string {
    const json = JSON.stringify(value);
    const digest = digestOf(json);
    if (!this.exists("WHERE digest = ?", digest)) this.insert({ digest, json });
    return digest;
  }

  get(digest: string): Value {
    const cached = this.cache.get(digest);
    if (cached) return cached;
    const row = this.first("WHERE digest = ?", digest);
    if (!row) throw new Error(`The store has no blob ${digest}.`);
    const value: Value = JSON.parse(row.json);
    if (this.cache.size >= CACHED_MAX) this.cache.clear();
    this.cache.set(digest, value);
    return value;
  }
}
