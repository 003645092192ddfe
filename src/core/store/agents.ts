import { randomId } from "../../base/id.ts";
import type { Effort, Usage } from "../../base/message.ts";
import type { Budget } from "../../base/profile.ts";
import type { Outcome, Report, Tally } from "./outcome.ts";
import { CachedTable, type Sql } from "./table.ts";
import type { Workspace } from "./workspace.ts";

export type State =
  "starting" | "running" | "needs_input" | "waiting" | "stopping" | "idle" | "stopped" | "interrupted" | "closed";

export interface Agent {
  id: string;
  parentId: string | null;
  rootId: string;
  depth: number;
  name: string | null;
  title: string;
  type: string;
  engine: string;
  model: string;
  effort: Effort | null;
  /** The blob that holds its `Profile`. */
  profile: string;
  /** The blob that holds its frozen system prompt and tools, once it has run. */
  prefix: string | null;
  /** The user has asked for a compaction before its next step. */
  compactNext: boolean;
  workspace: Workspace;
  /** The command that Coppice runs on its finished work. */
  checkCommand: string | null;
  /** Ceilings on `total` and `busyMs`. With `acceptsUnpriced`, spend of unknown price does not use up the dollars. */
  budget: (Budget & { acceptsUnpriced?: boolean }) | null;

  state: State;
  /** Rises whenever a run ends or is cut off. An engine that holds an older number may no longer write. */
  attempt: number;
  /** Times that its run has been launched since it last made progress. */
  launches: number;
  /** A delegation is open: its parent, or for a root the user, is owed an outcome. */
  owes: boolean;
  /** The stop that holds it. While set, mail is kept and wakes no one. */
  latch: string | null;
  /** How many stops have reached it, whatever its state. Work that was begun before one must not wake it. */
  stops: number;
  /** It has run since its processes and workspace were last released. */
  needsCleanup: boolean;
  /** The last entry of its transcript when a run last ended. A final reply after it is an answer not yet given. */
  endedSeq: number;
  /** What it has reported in this run. */
  report: Report | null;
  /** An answer that mail overtook. It joins the next outcome. */
  undelivered: string | null;
  /** How its last run ended; the whole outcome is that entry of its transcript. Null while it works. */
  ended: (Pick<Outcome, "status" | "verdict"> & { seq: number }) | null;
  /** Null until someone chooses: a merged pass then hides itself. */
  hidden: boolean | null;

  /** Model calls since the user last spoke to its tree. */
  steps: number;
  tally: Tally;
  usage: Usage;
  /** Its own usage and that of all below it. */
  total: Usage;
  /** The part of the cost in `total` whose price is known. A budget in dollars counts this. */
  pricedUsd: number;
  /** Something at or below it has cost an unknown amount since it was last given a budget. */
  spentUnpriced: boolean;
  /** Time spent busy, not counting the stretch that began at `busySince`. */
  busyMs: number;
  busySince: number | null;
  createdAt: number;
  updatedAt: number;
}

export type TreeCounts = Record<"agents" | "failed" | "unmerged", number>;

const UNFINISHED = "(busySince IS NOT NULL OR needsCleanup)";

export const AGENTS_SCHEMA = `
  CREATE TABLE agents (
    id TEXT PRIMARY KEY, parentId TEXT, rootId TEXT NOT NULL, depth INT NOT NULL,
    name TEXT, title TEXT NOT NULL, type TEXT NOT NULL, engine TEXT NOT NULL, model TEXT NOT NULL, effort TEXT,
    profile TEXT NOT NULL, prefix TEXT, compactNext INT NOT NULL,
    workspace TEXT NOT NULL, checkCommand TEXT, budget TEXT,
    state TEXT NOT NULL, attempt INT NOT NULL, launches INT NOT NULL, owes INT NOT NULL, latch TEXT,
    needsCleanup INT NOT NULL, endedSeq INT NOT NULL, report TEXT, undelivered TEXT, ended TEXT, hidden INT,
    steps INT NOT NULL, tally TEXT NOT NULL, usage TEXT NOT NULL, total TEXT NOT NULL,
    busyMs INT NOT NULL, busySince INT, createdAt INT NOT NULL, updatedAt INT NOT NULL,
    pricedUsd REAL NOT NULL DEFAULT 0, spentUnpriced INT NOT NULL DEFAULT 0, stops INT NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX agentsByParent ON agents (parentId);
  CREATE INDEX agentsByRoot ON agents (rootId);
  CREATE INDEX agentsNamed ON agents (rootId) WHERE name IS NOT NULL;
  CREATE INDEX agentsOwing ON agents (parentId) WHERE owes;
  CREATE INDEX agentsUnfinished ON agents (rootId) WHERE ${UNFINISHED};`;

export class Agents extends CachedTable<Agent> {
  constructor(sql: Sql) {
    super(sql, {
      name: "agents",
      json: ["workspace", "budget", "report", "ended", "tally", "usage", "total"],
      booleans: ["owes", "needsCleanup", "hidden", "compactNext", "spentUnpriced"],
    });
  }

  newId(): string {
    const id = randomId();
    return this.exists("WHERE id = ?", id) ? this.newId() : id;
  }

  override add(agent: Agent): void {
    super.add(agent);
    this.sql.touched.add(agent.id);
  }

  override update(id: string, patch: Partial<Agent>): void {
    super.update(id, patch);
    this.sql.touched.add(id);
  }

  /** Oldest first, like every list here. */
  children(parentId: string): Agent[] {
    return this.all("WHERE parentId = ? ORDER BY rowid", parentId);
  }

  /** The newest children, newest first. */
  youngest(parentId: string, count: number): Agent[] {
    return this.all("WHERE parentId = ? ORDER BY rowid DESC LIMIT ?", parentId, count);
  }

  namedChildren(parentId: string): Agent[] {
    return this.all("WHERE parentId = ? AND name IS NOT NULL ORDER BY rowid", parentId);
  }

  namedInTree(rootId: string): Agent[] {
    return this.all("INDEXED BY agentsNamed WHERE rootId = ? AND name IS NOT NULL ORDER BY rowid", rootId);
  }

  /** The agent and all below it, each parent before its children. */
  subtree(id: string): Agent[] {
    const below = "SELECT ? UNION ALL SELECT agents.id FROM agents JOIN below ON agents.parentId = below.id";
    return this.all(`WHERE id IN (WITH RECURSIVE below(id) AS (${below}) SELECT id FROM below) ORDER BY rowid`, id);
  }

  /** The agent and all above it, nearest first. */
  lineage(agent: Agent): Agent[] {
    return agent.parentId ? [agent, ...this.lineage(this.get(agent.parentId))] : [agent];
  }

  inTree(rootId: string): Agent[] {
    return this.all("WHERE rootId = ? ORDER BY rowid", rootId);
  }

  /** `failed` counts the children that failed or reported FAIL, until they are hidden or closed. */
  countsInTree(rootId: string): TreeCounts {
    const failed = `parentId IS NOT NULL AND state = 'idle' AND hidden IS NOT 1
      AND (ended ->> 'status' = 'failed' OR ended ->> 'verdict' = 'FAIL')`;
    const counts = `SELECT count(*) agents, count(*) FILTER (WHERE ${failed}) failed,
      count(*) FILTER (WHERE workspace ->> 'unmerged' > 0) unmerged FROM agents WHERE rootId = ?`;
    return this.sql.prepare<TreeCounts>(counts).get(rootId) as TreeCounts;
  }

  /** The open delegations of a parent. */
  countOwing(parentId: string): number {
    return this.count("WHERE parentId = ? AND owes", parentId);
  }

  anyOwing(parentId: string): boolean {
    return this.exists("WHERE parentId = ? AND owes", parentId);
  }

  /** Agents that are busy, or whose processes and workspace have yet to be released. */
  unfinished(): Agent[] {
    return this.all(`WHERE ${UNFINISHED}`);
  }

  /** Those, of any tree, whose workspace has this top. */
  unfinishedIn(top: string): Agent[] {
    return this.all(`WHERE ${UNFINISHED} AND workspace ->> 'root' = ?`, top);
  }

  /** Unlike `anyUnfinished`, it leaves out those that only have a worktree or a process to give up. */
  anyBusy(rootId: string): boolean {
    return this.exists(
      `INDEXED BY agentsUnfinished WHERE rootId = ? AND ${UNFINISHED} AND busySince IS NOT NULL`,
      rootId,
    );
  }

  anyUnfinished(rootId: string): boolean {
    // This is asked at every change, and the root's row is in memory.
    if (this.find(rootId)?.needsCleanup) return true;
    return this.exists(`INDEXED BY agentsUnfinished WHERE rootId = ? AND ${UNFINISHED}`, rootId);
  }
}
