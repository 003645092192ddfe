// Watching, pausing and resuming a workflow.

import { z } from "zod";
import type { Budget } from "../../../base/profile.ts";
import { Refusal } from "../../../base/refusal.ts";
import * as field from "../../../core/operations/fields.ts";
import { operation, type User } from "../../../core/operations/operation.ts";
import type { SpeakContext } from "../../../core/operations/turn.ts";
import { goOn, TO_SPEAK } from "../../../core/operations/turn.ts";
import type { Agent } from "../../../core/store/agents.ts";
import type { Tables, Tx } from "../../../core/store/tables.ts";
import { resolveAddress, resolveOwn } from "../../../core/tree/addresses.ts";
import { renewBudget } from "../../../core/tree/budget.ts";
import { isActive } from "../../../core/tree/states.ts";
import { pause, reopen } from "../rules.ts";
import type { StepKind, StepStatus } from "../tables.ts";
import { scriptsIn, stepsIn, workflowsIn } from "../tables.ts";
import { asWorkflow, plan, scriptFrom } from "./plan.ts";

export interface StepView {
  key: string;
  kind: StepKind;
  label: string;
  status: StepStatus;
  /** Null until it has started, and for a merge or a checkpoint. */
  agent: string | null;
  /** Why it failed or stopped. */
  cause: string | null;
  /** It was done before the last resume, and did not run again. */
  reused: boolean;
}

export interface WorkflowProgress {
  id: string;
  name: string;
  description: string;
  paused: boolean;
  /** Those that the script announces, then others as they appear. Steps outside any phase have a null title. */
  phases: { title: string | null; steps: StepView[] }[];
}

const target = field.address.optional().describe("By default, the folder's latest workflow");

export function findWorkflow(tables: Tables, user: User, address: string | undefined): Agent {
  if (address) return asWorkflow(resolveAddress(tables, user, address));
  const latest = workflowsIn(tables).latest(user.folder);
  if (latest) return tables.agents.get(latest.agentId);
  throw new Refusal("no_tree", `No workflow has run in ${user.folder}. Start one with \`coppice workflow run\`.`);
}

function progressOf(tables: Tables, { id, state }: Agent): WorkflowProgress {
  const { script, pass, paused } = workflowsIn(tables).get(id);
  const { name, description, phases: announced } = scriptsIn(tables).get(script);
  const phases = new Map<string | null, StepView[]>([null, ...announced].map((title) => [title, []]));
  for (const { phase, agentId, ...step } of stepsIn(tables).ofPass(id, pass)) {
    if (step.kind === "workflow" && step.status !== "failed") continue;
    // The journal hears of a stop only when the workflow next runs.
    const status = step.status === "running" && !isActive(state) ? "stopped" : step.status;
    phases.getOrInsert(phase, []).push({ ...step, status, agent: agentId });
  }
  const shown = [...phases].filter(([title, steps]) => title !== null || steps.length > 0);
  return {
    id,
    name,
    description,
    paused: paused && isActive(state),
    phases: shown.map(([title, steps]) => ({ title, steps })),
  };
}

export const workflowProgress = operation({
  summary: "Give a workflow's phases and steps. Whenever they change, `watch` gives the workflow's agent again.",
  input: z.strictObject({ target }),
  query: true,
  run: ({ read, caller }, input) => progressOf(read, findWorkflow(read, caller, input.target)),
});

export const workflowLog = operation({
  summary: "Give the lines that a workflow has logged, and the entry after which to ask for more.",
  input: z.strictObject({
    target,
    after: z.int().nonnegative().optional().describe("The `seq` of the last answer"),
    since: z.number().default(0).describe("Without `after`, the time to begin at"),
  }),
  query: true,
  run({ read, caller }, { after, since, ...input }) {
    const { id } = findWorkflow(read, caller, input.target);
    const entries = read.transcripts.after(id, after ?? read.transcripts.lastSeqBefore(id, since));
    const lines = entries.flatMap(({ body }) => (body.kind === "log" ? body.text : []));
    return { lines, seq: read.transcripts.lastSeq(id) };
  },
});

export const pauseWorkflow = operation({
  summary: "Let a workflow's running steps finish, and start no more until it is resumed.",
  input: z.strictObject({ target }),
  run:
    ({ caller }, input) =>
    (tx: Tx) => {
      const agent = findWorkflow(tx, caller, input.target);
      pause(tx, agent);
      return progressOf(tx, agent);
    },
});

interface Reopening {
  target: string;
  script?: string;
  name?: string;
  file?: string;
  args?: unknown;
  concurrency?: number;
  budget?: Budget;
  auto?: boolean;
  unattended?: boolean;
}

export async function reopening(context: SpeakContext, input: Reopening) {
  const { read, caller, environments } = context;
  const { id, rootId } = asWorkflow(resolveOwn(read, caller, input.target));
  const lookup =
    caller.kind === "user" ? environments.lookupAt(caller.folder, caller.env) : environments.lookupOf(rootId);
  const script = await scriptFrom(lookup, input);
  return (tx: Tx) => {
    goOn(context, tx, rootId, input);
    if (input.budget) renewBudget(tx, caller, tx.agents.get(id), input.budget);
    reopen(tx, caller, tx.agents.get(id), { ...input, script });
    return { id, root: rootId };
  };
}

export const resumeWorkflow = operation({
  summary:
    "Lift a workflow's pause, or play it again even if it completed, perhaps with another script or other arguments. " +
    "Only steps that failed or changed run.",
  input: z.strictObject({ target, ...plan, ...field.approvalMode }),
  needs: TO_SPEAK,
  run: (context, input) =>
    reopening(context, { ...input, target: findWorkflow(context.read, context.caller, input.target).id }),
});
