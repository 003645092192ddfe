// Format 1 kept snapshots and worktrees in the user's repository. The rows that name them wait here until `upgrade` has
// brought them over, which takes git and so cannot be part of the migration's transaction.
import type { Database } from "bun:sqlite";
import { type Sql, Table } from "../../core/store/table.ts";
import { featureTable } from "../../core/store/tables.ts";
import { type BaseMove, WORKSPACES_SCHEMA } from "../tables.ts";

/** Snapshots are commits of the user's repository. */
export type Former =
  | { kind: "agent"; id: string }
  | {
      kind: "interval";
      id: number;
      rootId: string;
      turn: number;
      top: string;
      before: string;
      after: string | null;
      huge: string[];
      taken: BaseMove[];
      undone: number | null;
    }
  | { kind: "write"; id: string; rootId: string; top: string; ours: string; result: string; purpose: FormerPurpose }
  /** All is brought over, and what these agents had in the repository is still to be removed. */
  | { kind: "leftovers"; ids: string[] };

export type FormerPurpose =
  | { kind: "merge"; taken: BaseMove; byUser: boolean }
  | { kind: "handBack"; agentId: string; base: string; conflicts: string[]; byUser: boolean }
  | { kind: "undo" | "redo"; spanIds: number[]; files: string[] };

export function setFormat1RowsAside(db: Database): void {
  const checkoutOf = "(SELECT workspace ->> 'checkout' FROM agents WHERE id = rootId)";
  db.run(WORKSPACES_SCHEMA);
  db.run(`
    INSERT INTO format1Rows (checkout, row)
      SELECT workspace ->> 'checkout', json_object('kind', 'agent', 'id', id) FROM agents
      WHERE instr(workspace ->> 'root', '/.coppice/worktrees/') ORDER BY rowid;
    INSERT INTO format1Rows (checkout, row)
      SELECT ${checkoutOf}, json_object('kind', 'interval', 'id', id, 'rootId', rootId, 'turn', turn, 'top', top,
        'before', before, 'after', after, 'huge', json(huge), 'taken', json(taken), 'undone', undone) FROM spans;
    INSERT INTO format1Rows (checkout, row)
      SELECT ${checkoutOf}, json_object('kind', 'write', 'id', id, 'rootId', rootId, 'top', top, 'ours', ours,
        'result', result, 'purpose', json(purpose)) FROM intents;
    INSERT INTO format1Rows (checkout, row)
      SELECT DISTINCT workspace ->> 'checkout', json_object('kind', 'leftovers', 'ids', json_array()) FROM agents;
    DROP TABLE spans;
    DROP TABLE intents;`);
}

class Format1Rows extends Table<{ id: number; checkout: string; row: Former }> {
  constructor(sql: Sql) {
    super(sql, { name: "format1Rows", json: ["row"] });
  }

  checkouts(): string[] {
    return this.all("GROUP BY checkout").map(({ checkout }) => checkout);
  }

  of(checkout: string): Former[] {
    return this.all("WHERE checkout = ? ORDER BY id", checkout).map(({ row }) => row);
  }

  add(checkout: string, row: Former): void {
    this.insert({ checkout, row });
  }

  remove(checkout: string): void {
    this.delete("WHERE checkout = ?", checkout);
  }
}

export const format1RowsIn = featureTable((sql) => new Format1Rows(sql));
