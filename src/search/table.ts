import { type Sql, Table } from "../core/store/table.ts";
import { featureTable } from "../core/store/tables.ts";
import type { Entry } from "../core/store/transcripts.ts";
import { indexedForm, queryFor } from "./words.ts";

export const SEARCH_SCHEMA = `
  CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'unicode61 remove_diacritics 2');`;

const BATCH_ENTRIES = 200;

/** A word index of all transcripts. It trails them, so that no step pays for it. */
export class SearchIndex extends Table<Entry & { id: number }> {
  constructor(sql: Sql) {
    super(sql, { name: "entries", json: ["body"] });
  }

  isBehind(): boolean {
    return this.exists("WHERE id > ?", this.lastIndexed());
  }

  addBatch(textOf: (entry: Entry) => string): void {
    for (const entry of this.all("WHERE id > ? ORDER BY id LIMIT ?", this.lastIndexed(), BATCH_ENTRIES)) {
      this.sql.write("INSERT INTO words (rowid, text) VALUES (?, ?)", entry.id, indexedForm(textOf(entry)));
    }
  }

  /** Entries' ids are used again once they are deleted, and single ones cannot be taken out. The index fills anew. */
  removeAll(): void {
    this.sql.write("INSERT INTO words (words) VALUES ('delete-all')");
  }

  /** The newest entries that hold every term. */
  find(terms: string[], limit: number): Entry[] {
    const query = queryFor(terms);
    if (!query) return [];
    const hits = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?";
    return this.all(`WHERE id IN (${hits}) ORDER BY id DESC`, query, limit);
  }

  private lastIndexed(): number {
    return this.sql.prepare<{ id: number | null }>("SELECT max(id) id FROM words_docsize").get()?.id ?? 0;
  }
}

export const searchIndexIn = featureTable((sql) => new SearchIndex(sql));
