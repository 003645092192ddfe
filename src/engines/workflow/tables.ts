import { Blobs } from "../../core/store/blobs.ts";
import { type Sql, Table } from "../../core/store/table.ts";
import { featureTable } from "../../core/store/tables.ts";

/** A script that has been checked, as it was when it was read. */
export interface Script {
  name: string;
  description: string;
  /** The titles that its `meta` announces. */
  phases: string[];
  source: string;
  /** The source as the body of an async function, line for line. */
  body: string;
  /** The file that a resume reads again. */
  path?: string;
}

/** What an agent whose engine is a script has beside its row in `agents`. */
export interface Workflow {
  agentId: string;
  rootId: string;
  /** The blob that holds its `Script`. */
  script: string;
  /** As JSON. */
  args: string | null;
  concurrency: number;
  paused: boolean;
  /** The agent's `attempt` when this pass through the script began. A resume begins a new pass; a crash does not. */
  pass: number;
  /** What `budget.total` is in this pass. */
  tokensMax: number | null;
  /** Lines logged in this pass. A replay does not log them again. */
  logged: number;
  /** The last `sequence` that it gave a step. None is given twice, though steps are replaced. */
  sequence: number;
  /** Agents that it has started since `spokenAt`. */
  started: number;
  spokenAt: number;
}

export type StepKind = "agent" | "merge" | "checkpoint" | "workflow";
export type StepStatus = "queued" | "running" | "done" | "failed" | "stopped";

/** One call that a script awaits: an entry of its workflow's journal. */
export interface WorkflowStep {
  workflowId: string;
  key: string;
  kind: StepKind;
  /** Of all that was asked. A call with the same key and another digest is a changed step. */
  digest: string;
  label: string;
  phase: string | null;
  /** The last pass that called it, and how many calls that pass had made before. */
  pass: number;
  position: number;
  status: StepStatus;
  /** It was done in an earlier pass. */
  reused: boolean;
  agentId: string | null;
  schema: Record<string, unknown> | null;
  /** Results that missed the schema or the check, and were sent back. */
  misses: number;
  /** What the script gets, as JSON. If a settled step has none, the script is thrown `cause`. */
  value: string | null;
  cause: string | null;
  /** Rises with each step that settles. The script always learns of steps in this order. */
  sequence: number | null;
  /** The workflow's tokens when it settled, so that `budget.spent()` replays too. */
  tokens: number;
}

export const WORKFLOWS_SCHEMA = `
  CREATE TABLE workflows (
    agentId TEXT PRIMARY KEY, rootId TEXT NOT NULL, script TEXT NOT NULL, args TEXT, concurrency INT NOT NULL,
    paused INT NOT NULL, pass INT NOT NULL, tokensMax REAL, logged INT NOT NULL, sequence INT NOT NULL,
    started INT NOT NULL, spokenAt INT NOT NULL
  ) STRICT;
  CREATE INDEX workflowsByRoot ON workflows (rootId);
  CREATE TABLE steps (
    workflowId TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, digest TEXT NOT NULL, label TEXT NOT NULL, phase TEXT,
    pass INT NOT NULL, position INT NOT NULL, status TEXT NOT NULL, reused INT NOT NULL, agentId TEXT, schema TEXT,
    misses INT NOT NULL, value TEXT, cause TEXT, sequence INT, tokens INT NOT NULL, PRIMARY KEY (workflowId, key)
  ) STRICT;
  CREATE INDEX stepsByAgent ON steps (agentId) WHERE agentId IS NOT NULL;
  CREATE INDEX stepsBySequence ON steps (workflowId, sequence);`;

export class Workflows extends Table<Workflow> {
  constructor(sql: Sql) {
    super(sql, { name: "workflows", booleans: ["paused"] });
  }

  add(workflow: Workflow): void {
    this.insert(workflow);
  }

  get(agentId: string): Workflow {
    const workflow = this.first("WHERE agentId = ?", agentId);
    if (!workflow) throw new Error(`The store has no workflow ${agentId}.`);
    return workflow;
  }

  update(agentId: string, patch: Partial<Workflow>): void {
    this.set(patch, "WHERE agentId = ?", agentId);
    this.sql.touched.add(agentId);
  }

  isPaused(agentId: string): boolean {
    return this.exists("WHERE agentId = ? AND paused", agentId);
  }

  /** The newest of all the trees that were started in a folder. */
  latest(folder: string): Workflow | undefined {
    return this.first("WHERE rootId IN (SELECT id FROM trees WHERE folder = ?) ORDER BY rowid DESC", folder);
  }

  /** The agents that a tree's workflows have started since the user spoke to it at `spokenAt`. */
  startedSince(rootId: string, spokenAt: number): number {
    const sum = "SELECT total(started) n FROM workflows WHERE rootId = ? AND spokenAt = ?";
    return this.sql.prepare<{ n: number }>(sum).get(rootId, spokenAt)?.n ?? 0;
  }
}

export type StepId = Pick<WorkflowStep, "workflowId" | "key">;

export type StepSummary = Pick<
  WorkflowStep,
  "key" | "kind" | "label" | "phase" | "status" | "agentId" | "cause" | "reused"
>;

export class Steps extends Table<WorkflowStep> {
  constructor(sql: Sql) {
    super(sql, { name: "steps", json: ["schema"], booleans: ["reused"] });
  }

  put(step: WorkflowStep): void {
    this.insert(step, "REPLACE");
    this.sql.touched.add(step.workflowId);
  }

  find({ workflowId, key }: StepId): WorkflowStep | undefined {
    return this.first("WHERE workflowId = ? AND key = ?", workflowId, key);
  }

  get(id: StepId): WorkflowStep {
    const step = this.find(id);
    if (!step) throw new Error(`The journal of ${id.workflowId} has no step ${id.key}.`);
    return step;
  }

  update({ workflowId, key }: StepId, patch: Partial<WorkflowStep>): void {
    this.set(patch, "WHERE workflowId = ? AND key = ?", workflowId, key);
    this.sql.touched.add(workflowId);
  }

  /** The step that waits for this agent's outcome. */
  awaiting(agentId: string): WorkflowStep | undefined {
    return this.first("WHERE agentId = ? AND status = 'running'", agentId);
  }

  anyFailed(workflowId: string, pass: number): boolean {
    return this.exists("WHERE workflowId = ? AND pass = ? AND status = 'failed'", workflowId, pass);
  }

  unsettled(workflowId: string): WorkflowStep[] {
    return this.all("WHERE workflowId = ? AND sequence IS NULL", workflowId);
  }

  /** In the order in which they settled. */
  settledAfter(workflowId: string, sequence: number): WorkflowStep[] {
    return this.all("WHERE workflowId = ? AND sequence > ? ORDER BY sequence", workflowId, sequence);
  }

  /** Forgets every ending but a success. A nested script is never kept, since it may have been edited. */
  markQueued(workflowId: string): void {
    const queued = { status: "queued", misses: 0, value: null, cause: null, sequence: null } as const;
    this.set(queued, "WHERE workflowId = ? AND (status IN ('failed', 'stopped') OR kind = 'workflow')", workflowId);
  }

  /** In the order in which they were called, and without their values, which may be large. */
  ofPass(workflowId: string, pass: number): StepSummary[] {
    const summaries = `SELECT key, kind, label, phase, status, agentId, cause, reused FROM steps
      WHERE workflowId = ? AND pass = ? ORDER BY position`;
    const rows = this.sql.prepare<StepSummary>(summaries).all(workflowId, pass);
    return rows.map((row) => ({ ...row, reused: Boolean(row.reused) }));
  }
}

export const workflowsIn = featureTable((sql) => new Workflows(sql));
export const stepsIn = featureTable((sql) => new Steps(sql));
export const scriptsIn = featureTable((sql) => new Blobs<Script>(sql));
