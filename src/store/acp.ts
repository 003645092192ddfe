import type { Sql } from "./table.ts";

export const ACP_SCHEMA = "";

export function acpTables(_sql: Sql) {
  return {};
}
