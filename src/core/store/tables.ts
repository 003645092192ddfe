import type { Clock } from "../../base/clock.ts";
import type { Env } from "../../base/env.ts";
import type { ToolSpec } from "../../base/message.ts";
import type { Profile } from "../../base/profile.ts";
import { HUB_SCHEMA, HubTable } from "../../daemon/http/table.ts";
import { ACP_SCHEMA, acpTables } from "../../engines/acp/tables.ts";
import { GUESTS_SCHEMA, guestTables } from "../../engines/guest/tables.ts";
import { WORKFLOWS_SCHEMA, workflowTables } from "../../engines/workflow/tables.ts";
import { SEARCH_SCHEMA, Search } from "../../search/table.ts";
import { WORKSPACES_SCHEMA, workspaceTables } from "../../workspaces/tables.ts";
import { AGENTS_SCHEMA, Agents } from "./agents.ts";
import { BLOBS_SCHEMA, Blobs } from "./blobs.ts";
import { CALLS_SCHEMA, Calls } from "./calls.ts";
import { EVENTS_SCHEMA, Events } from "./events.ts";
import { JOBS_SCHEMA, Jobs } from "./jobs.ts";
import { KEYS_SCHEMA, Keys } from "./keys.ts";
import { MAIL_SCHEMA, Mailbox } from "./mail.ts";
import { REQUESTS_SCHEMA, Requests } from "./requests.ts";
import type { Sql } from "./table.ts";
import { TRANSCRIPTS_SCHEMA, Transcripts } from "./transcripts.ts";
import { TREES_SCHEMA, Trees } from "./trees.ts";
import { TRUST_SCHEMA, Trust } from "./trust.ts";

/** What every request of an agent begins with, byte for byte, until a compaction. */
export interface Prefix {
  system: string;
  tools: ToolSpec[];
}

export interface StoredEnv {
  plain: Env;
  /** The digest of each secret variable. Its value is held in memory only. */
  secrets: Env;
}

/** The current schema, for a new store. A change to it also needs a step in `MIGRATIONS`. */
export const SCHEMA = [
  TREES_SCHEMA,
  AGENTS_SCHEMA,
  TRANSCRIPTS_SCHEMA,
  MAIL_SCHEMA,
  CALLS_SCHEMA,
  REQUESTS_SCHEMA,
  JOBS_SCHEMA,
  EVENTS_SCHEMA,
  BLOBS_SCHEMA,
  KEYS_SCHEMA,
  TRUST_SCHEMA,
  SEARCH_SCHEMA,
  HUB_SCHEMA,
  WORKSPACES_SCHEMA,
  WORKFLOWS_SCHEMA,
  GUESTS_SCHEMA,
  ACP_SCHEMA,
].join("\n");

export function openTables(sql: Sql, clock: Clock) {
  return {
    now: () => clock.now(),
    /** How many commits have failed, each taking back what could be read before it. */
    rollbacks: () => sql.rollbacks,
    trees: new Trees(sql),
    agents: new Agents(sql),
    transcripts: new Transcripts(sql),
    mailbox: new Mailbox(sql),
    calls: new Calls(sql),
    requests: new Requests(sql),
    jobs: new Jobs(sql),
    events: new Events(sql),
    profiles: new Blobs<Profile>(sql),
    prefixes: new Blobs<Prefix>(sql),
    envs: new Blobs<StoredEnv>(sql),
    keys: new Keys(sql),
    trust: new Trust(sql),
    search: new Search(sql),
    hub: new HubTable(sql),
    ...workspaceTables(sql),
    ...workflowTables(sql),
    ...guestTables(sql),
    ...acpTables(sql),
  };
}

/** For reading. Writes belong inside `Store.transact`. */
export type Tables = ReturnType<typeof openTables>;

/** The tables, inside a transaction. */
export type Tx = Tables & { readonly writable: true };
