// The life of a workflow: its start, its passes through the script, pause and resume.

import { tokensOf } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import { remaining } from "../../core/tree/budget.ts";
import type { Caller } from "../../core/tree/caller.ts";
import { label } from "../../core/tree/envelope.ts";
import { resume } from "../../core/tree/resume.ts";
import { isActive } from "../../core/tree/states.ts";
import type { Script } from "./tables.ts";
import { scriptsIn, stepsIn, workflowsIn } from "./tables.ts";

const CONCURRENCY = 8;

export interface Plan {
  script: Script;
  args?: unknown;
  concurrency?: number;
}

/** The least that is left of any budget at or above the agent. */
export function leftFor(tables: Tables, agent: Agent, measure: "tokens" | "minutes"): number {
  return Math.min(...tables.agents.lineage(agent).map((holder) => remaining(holder, measure, tables.now())));
}

function passOf(tables: Tables, agent: Agent) {
  const left = leftFor(tables, agent, "tokens");
  return { pass: agent.attempt, tokensMax: left === Infinity ? null : tokensOf(agent.total) + left, logged: 0 };
}

/** Gives a new agent its script. */
export function addWorkflow(tx: Tx, agent: Agent, { script, args, concurrency = CONCURRENCY }: Plan): void {
  const { depth } = tx.profiles.get(agent.profile).limits;
  if (agent.depth >= depth) {
    throw new Refusal(
      "limit_depth",
      `Agents nest at most ${depth} deep (limits.depth), which leaves no room for a workflow's steps. Do without one.`,
    );
  }
  workflowsIn(tx).add({
    agentId: agent.id,
    rootId: agent.rootId,
    script: scriptsIn(tx).put(script),
    args: JSON.stringify(args) ?? null,
    concurrency,
    paused: false,
    sequence: 0,
    started: 0,
    spokenAt: 0,
    ...passOf(tx, agent),
  });
}

/** It has ended or been stopped since its last pass began, and someone has asked for its value again. */
export function isResumed(tables: Tables, agent: Agent): boolean {
  return agent.owes && agent.attempt !== workflowsIn(tables).get(agent.id).pass;
}

/** Starts the script over. Steps that are done stay done; the others will be tried again when it calls them. */
export function beginPass(tx: Tx, agent: Agent, script: Script): void {
  workflowsIn(tx).update(agent.id, { ...passOf(tx, agent), script: scriptsIn(tx).put(script) });
  stepsIn(tx).markQueued(agent.id);
}

export function pause(tx: Tx, agent: Agent): void {
  if (!isActive(agent.state)) {
    throw new Refusal("not_running", `${label(agent)} is ${agent.state}, so there is nothing to pause.`);
  }
  workflowsIn(tx).update(agent.id, { paused: true });
}

/**
 * Lifts a pause, or wakes a workflow that has ended, even one that completed. Steps that were cut off wait until the
 * script calls them, since it may have been edited. A workflow that is at work cannot take a change.
 */
export function reopen(tx: Tx, caller: Caller, agent: Agent, { script, args, concurrency }: Partial<Plan>): void {
  if (isActive(agent.state) && (script || args !== undefined)) {
    throw new Refusal("still_running", `${label(agent)} is still running. Stop it, then resume it with the change.`);
  }
  workflowsIn(tx).update(agent.id, {
    paused: false,
    ...(script && { script: scriptsIn(tx).put(script) }),
    ...(args !== undefined && { args: JSON.stringify(args) }),
    ...(concurrency && { concurrency }),
  });
  resume(tx, caller, agent, { replay: true });
}
