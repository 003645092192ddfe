// A workflow's journal. Each change to a step commits together with the change to its agent.

import { tokensOf } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tx } from "../../core/store/tables.ts";
import { allow } from "../../core/tree/budget.ts";
import { send } from "../../core/tree/mail.ts";
import { withdrawRequest } from "../../core/tree/requests.ts";
import { isResumable, resume } from "../../core/tree/resume.ts";
import { stop } from "../../core/tree/stop.ts";
import { leftFor } from "./rules.ts";
import type { StepId, WorkflowStep } from "./tables.ts";
import { stepsIn, workflowsIn } from "./tables.ts";

/** Shared by all the workflows of a tree, so that starting more of them gains a model nothing. */
const STARTED_MAX = 5000;
const MISSES_MAX = 2;
const CAUSE_CHARS_MAX = 2000;

export type Called = StepId &
  Pick<WorkflowStep, "kind" | "digest" | "label" | "phase" | "schema" | "pass" | "position">;

export interface Settlement {
  status: "done" | "failed" | "stopped";
  /** If undefined, the script is thrown `cause`. */
  value?: unknown;
  cause?: string;
}

const callerOf = ({ workflowId }: StepId) => ({ kind: "agent", id: workflowId }) as const;

/** Returns whether its agent was still at work. */
function stopAgent(tx: Tx, step: WorkflowStep): boolean {
  const agent = step.agentId === null ? undefined : tx.agents.get(step.agentId);
  if (agent?.owes) stop(tx, callerOf(step), agent);
  return agent?.owes ?? false;
}

/** Finds the step that a call stands for, or queues a new one. */
export function claimStep(tx: Tx, called: Called): WorkflowStep {
  const earlier = stepsIn(tx).find(called);
  if (earlier?.digest === called.digest) {
    const { label, phase, pass, position } = called;
    if (earlier.pass !== pass) {
      stepsIn(tx).update(called, { label, phase, pass, position, reused: earlier.status === "done" });
    }
    return earlier;
  }
  if (earlier) stopAgent(tx, earlier);
  const unsettled = { agentId: null, misses: 0, value: null, cause: null, sequence: null, tokens: 0 };
  const step: WorkflowStep = { ...called, ...unsettled, status: "queued", reused: false };
  stepsIn(tx).put(step);
  return step;
}

/** Counts one more agent against the cap, which the user renews by speaking to the tree. */
export function countStep(tx: Tx, { id, rootId }: Agent): void {
  const { spokenAt } = tx.trees.get(rootId);
  if (workflowsIn(tx).startedSince(rootId, spokenAt) >= STARTED_MAX) {
    throw new Refusal(
      "limit_workflow_steps",
      `This tree's workflows have started ${STARTED_MAX} agents since the user last spoke, which is the most ` +
        "allowed. Finished steps are kept, and the user can resume it to go on.",
    );
  }
  const workflow = workflowsIn(tx).get(id);
  workflowsIn(tx).update(id, { spokenAt, started: workflow.spokenAt === spokenAt ? workflow.started + 1 : 1 });
}

/** Ties a step to the agent that now works on it. A timeout is that agent's budget, so it outlives a restart. */
export function runStep(tx: Tx, id: StepId, agentId: string, timeoutMs = Infinity): void {
  const minutes = timeoutMs / 60_000;
  if (minutes < leftFor(tx, tx.agents.get(id.workflowId), "minutes")) allow(tx, tx.agents.get(agentId), { minutes });
  else tx.agents.update(agentId, { budget: null });
  stepsIn(tx).update(id, { status: "running", agentId });
  withdrawRequest(tx, id.workflowId, id.key);
}

/** An agent that was cut off or failed goes on with its history and files. Returns false if the step needs a new one. */
export function continueStep(tx: Tx, step: WorkflowStep, timeoutMs?: number): boolean {
  const agent = step.agentId === null ? undefined : tx.agents.get(step.agentId);
  if (!agent || !(agent.owes || isResumable(agent))) return false;
  if (!agent.owes) resume(tx, callerOf(step), agent);
  runStep(tx, step, agent.id, timeoutMs);
  return true;
}

export function settleStep(tx: Tx, id: StepId, { status, value, cause }: Settlement): void {
  if (stepsIn(tx).get(id).sequence !== null) return;
  const sequence = workflowsIn(tx).get(id.workflowId).sequence + 1;
  workflowsIn(tx).update(id.workflowId, { sequence });
  stepsIn(tx).update(id, {
    status,
    value: JSON.stringify(value) ?? null,
    cause: cause?.slice(0, CAUSE_CHARS_MAX) ?? null,
    sequence,
    tokens: tokensOf(tx.agents.get(id.workflowId).total),
  });
  withdrawRequest(tx, id.workflowId, id.key);
}

/** Tells a step's agent why its result will not do, or fails the step if that has been tried enough. */
export function sendBack(tx: Tx, step: WorkflowStep, agent: Agent, why: string): void {
  if (step.misses >= MISSES_MAX || agent.state === "closed") {
    settleStep(tx, step, { status: "failed", value: null, cause: why });
    return;
  }
  stepsIn(tx).update(step, { misses: step.misses + 1 });
  send(tx, callerOf(step), agent, `${why}\n\nPut that right, then give your whole result again.`);
}

/** Stops the steps that this pass has not called. Should it call one later, that one goes on. */
export function shelveUncalled(tx: Tx, workflowId: string): void {
  const { pass } = workflowsIn(tx).get(workflowId);
  for (const step of stepsIn(tx).unsettled(workflowId)) {
    if (step.pass !== pass && stopAgent(tx, step)) stepsIn(tx).update(step, { status: "queued" });
  }
}

/** When the script has returned, nothing is left to take the values of the steps that it did not wait for. */
export function abandonSteps(tx: Tx, workflowId: string): void {
  for (const step of stepsIn(tx).unsettled(workflowId)) {
    stopAgent(tx, step);
    settleStep(tx, step, { status: "stopped", value: null, cause: "The script returned without waiting for it." });
  }
}
