import type { Clock } from "../../base/clock.ts";
import type { Env } from "../../base/env.ts";
import type { ToolSpec } from "../../base/message.ts";
import type { AcpCommand, Profile } from "../../base/profile.ts";
import type { Agent } from "./agents.ts";
import { AGENTS_SCHEMA, Agents } from "./agents.ts";
import { BLOBS_SCHEMA, Blobs } from "./blobs.ts";
import { CALLS_SCHEMA, Calls } from "./calls.ts";
import { DUE_REVIEWS_SCHEMA, DueReviews } from "./due-reviews.ts";
import { EVENTS_SCHEMA, Events } from "./events.ts";
import { JOBS_SCHEMA, Jobs } from "./jobs.ts";
import { KEYS_SCHEMA, Keys } from "./keys.ts";
import { MAIL_SCHEMA, Mailbox } from "./mail.ts";
import { REQUESTS_SCHEMA, Requests } from "./requests.ts";
import type { Reader, Sql } from "./table.ts";
import { type Draft, TRANSCRIPTS_SCHEMA, Transcripts } from "./transcripts.ts";
import { TREES_SCHEMA, Trees } from "./trees.ts";
import { TRUST_SCHEMA, Trust } from "./trust.ts";

/** What every request of an agent begins with, byte for byte, until a compaction. */
export interface Prefix {
  system: string;
  tools: ToolSpec[];
}

export interface StoredEnv {
  plain: Env;
  /** The fingerprint of each secret variable. Its value is held in memory only. */
  secrets: Env;
  /** The same, for those that nothing waits for. */
  optional?: Env;
}

/** The core's tables. The daemon adds those of the features. */
export const CORE_SCHEMA = [
  TREES_SCHEMA,
  AGENTS_SCHEMA,
  TRANSCRIPTS_SCHEMA,
  MAIL_SCHEMA,
  CALLS_SCHEMA,
  DUE_REVIEWS_SCHEMA,
  REQUESTS_SCHEMA,
  JOBS_SCHEMA,
  EVENTS_SCHEMA,
  BLOBS_SCHEMA,
  KEYS_SCHEMA,
  TRUST_SCHEMA,
].join("\n");

/** What the rules need to know of an engine. They ask for these, and never compare its name. */
export interface EngineTraits {
  /** Mail starts a run, which Coppice drives. Otherwise its conversation goes on elsewhere and fetches its own mail. */
  supervised: boolean;
  /** A model reads its mail, so a person may write to it and interrupt it. */
  converses: boolean;
  /** Coppice holds its history and calls its model, so it can be forked, compacted and given another model. */
  keepsHistory: boolean;
  /** Its commands run in Coppice's sandbox. */
  sandboxed: boolean;
  /** It queues its children under a cap of its own, in place of `limits.children` and `limits.agents`. */
  queuesChildren: boolean;
  /** Its model has a name of another program's, which Coppice cannot resolve. */
  foreignModel: boolean;
  /** For an engine whose agents can be paused. A resume lifts the pause. */
  pause?: { holds(tables: Tables, id: string): boolean; lift(tx: Tx, id: string): void };
  /** Whether it has parts that failed, though it may have completed. A resume plays it again, to retry those. */
  hasFailedSteps?(tables: Tables, id: string): boolean;
  /** Whether its result must not depend on this child's crashes, so that it fails in the child's place. */
  failsInPlaceOf?(tables: Tables, childId: string): boolean;
  /** The program that runs the agents below this root, for want of a model in Coppice, and the model that it uses. */
  programForChildren?(tables: Tables, root: Agent): { program: AcpCommand; model: string } | undefined;
}

function openCoreTables(sql: Sql) {
  return {
    trees: new Trees(sql),
    agents: new Agents(sql),
    transcripts: new Transcripts(sql),
    mailbox: new Mailbox(sql),
    calls: new Calls(sql),
    dueReviews: new DueReviews(sql),
    requests: new Requests(sql),
    jobs: new Jobs(sql),
    events: new Events(sql),
    profiles: new Blobs<Profile>(sql),
    prefixes: new Blobs<Prefix>(sql),
    envs: new Blobs<StoredEnv>(sql),
    keys: new Keys(sql),
    trust: new Trust(sql),
  };
}

type CoreTables = ReturnType<typeof openCoreTables>;
type Readers = { [Name in keyof CoreTables]: Reader<CoreTables[Name]> };

interface Common {
  now(): number;
  /** How many commits have failed, each taking back what could be read before it. */
  rollbacks(): number;
  traitsOf(agent: Pick<Agent, "engine">): EngineTraits;
  /** For `featureTable`. */
  open(table: (sql: Sql) => object): object;
}

/** For reading. Writes belong inside `Store.transact`. */
export interface Tables extends Readers, Common {}

/** The tables, inside a transaction. */
export interface Tx extends CoreTables, Common {
  readonly writable: true;
  /** Takes the reply that the agent is writing, which until then is in memory only. */
  takeDraft(agentId: string): Draft | undefined;
}

export function openTables(sql: Sql, clock: Clock, traitsOf: (engine: string) => EngineTraits): CoreTables & Common {
  const opened = new Map<(sql: Sql) => object, object>();
  return {
    ...openCoreTables(sql),
    now: () => clock.now(),
    rollbacks: () => sql.rollbacks,
    traitsOf: ({ engine }) => traitsOf(engine),
    open: (table) => opened.getOrInsertComputed(table, () => table(sql)),
  };
}

/** Declares a feature's table. What it returns finds that table: whole in a transaction, and otherwise to read. */
export function featureTable<Whole extends object>(table: (sql: Sql) => Whole) {
  return <From extends Tables>(from: From) => from.open(table) as From extends Tx ? Whole : Reader<Whole>;
}
