import type { Sql } from "./table.ts";

export const GUESTS_SCHEMA = "";

export function guestTables(_sql: Sql) {
  return {};
}
