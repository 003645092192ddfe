import type { Sql } from "./table.ts";

export const WORKFLOWS_SCHEMA = "";

export function workflowTables(_sql: Sql) {
  return {};
}
