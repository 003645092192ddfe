import type { Sql } from "./table.ts";
import { featureTable } from "./tables.ts";

/** A row belongs to the agent that a column of one of these names holds, whichever feature's table it is in. */
const OWNER_COLUMNS = ["rootId", "agentId", "caller"];
/** These hold the digests of blobs. */
const BLOB_COLUMNS = ["profile", "prefix", "env"];

/** The columns that a feature names otherwise. */
export interface OtherColumns {
  owners: string[];
  blobs: string[];
}

const AMONG = "IN (SELECT value FROM json_each(?))";

/** Finds a tree's rows by the schema, so that the core need know no feature's table. */
class Removal {
  constructor(private readonly sql: Sql) {}

  removeTree(rootId: string, agentIds: string[], others: OtherColumns): void {
    const { sql } = this;
    const ids = JSON.stringify(agentIds);
    const owners = [{ table: "trees", column: "id" }, ...this.columnsNamed([...OWNER_COLUMNS, ...others.owners])];
    const holders = this.columnsNamed([...BLOB_COLUMNS, ...others.blobs]);
    const digestsInUse = () =>
      new Set(
        holders.flatMap(({ table, column }) => sql.prepare(`SELECT DISTINCT ${column} FROM ${table}`).values().flat()),
      );
    const before = digestsInUse();
    for (const { table, column } of owners) sql.write(`DELETE FROM ${table} WHERE ${column} ${AMONG}`, ids);
    sql.write(`DELETE FROM blobs WHERE digest ${AMONG}`, JSON.stringify([...before.difference(digestsInUse())]));
    // A retry of the user's own call must not be answered with an agent that is gone.
    sql.write("DELETE FROM keys WHERE instr(answer, ?)", JSON.stringify(rootId));
    for (const cache of sql.caches) cache.clear();
  }

  private columnsNamed(names: string[]): { table: string; column: string }[] {
    const query = `SELECT t.name "table", c.name "column" FROM pragma_table_list t, pragma_table_info(t.name) c
      WHERE t.schema = 'main' AND t.type = 'table' AND c.name ${AMONG}`;
    return this.sql.prepare<{ table: string; column: string }>(query).all(JSON.stringify(names));
  }
}

export const removalIn = featureTable((sql) => new Removal(sql));
