import type { Agent } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { enforceBudgets } from "./budget.ts";
import { revoke } from "./calls.ts";
import { label } from "./envelope.ts";
import { readMail } from "./mail.ts";
import { type Ending, keepAnswer, recordEnd, settle, type WorkspaceFacts } from "./outcomes.ts";
import { isActive, isOwed, refresh, setState } from "./states.ts";
import { fail } from "./stop.ts";

const LAUNCHES_MAX = 3;

/** A provider's failure is `transient`: the same request may work later. */
export type RunEnding = Ending & { transient?: boolean };

/** The one stop check: whether whoever began to act for the agent at `attempt` may still write for it. */
export function mayAct(tables: Tables, agent: Agent, attempt: number): boolean {
  return agent.attempt === attempt && (isActive(agent.state) || !tables.traitsOf(agent).supervised);
}

/** Counts a launch before it has any effect, so that a run cannot kill the daemon for ever. False if it has failed. */
export function launchRun(tx: Tx, agent: Agent): boolean {
  const allowed = agent.launches < LAUNCHES_MAX;
  tx.trees.update(agent.rootId, { aliveAt: tx.now() });
  if (allowed) {
    tx.agents.update(agent.id, { launches: agent.launches + 1, needsCleanup: true });
    return true;
  }
  const parent = agent.parentId === null ? undefined : tx.agents.get(agent.parentId);
  const failing = parent && tx.traitsOf(parent).failsInPlaceOf?.(tx, agent.id) ? parent : agent;
  const run = failing.id === agent.id ? "this run" : `its step ${label(agent)}`;
  fail(tx, failing, `The daemon died ${LAUNCHES_MAX} times while ${run} made no progress. Resume it to try again.`);
  return false;
}

export function markRunning(tx: Tx, agent: Agent): void {
  if (agent.state === "starting") setState(tx, agent.id, "running");
}

/** Sets a run aside without ending it. Its next launch is not held against it. */
export function suspendRun(tx: Tx, agent: Agent): void {
  setState(tx, agent.id, agent.state === "running" ? "starting" : agent.state, { launches: 0 });
}

/** Admits one model call. Returns false if a limit has ended the run instead. */
export function admitStep(tx: Tx, agent: Agent): boolean {
  if (enforceBudgets(tx, agent)) return false;
  const profile = tx.profiles.get(agent.profile);
  const steps = Math.min(profile.limits.steps, profile.steps ?? Infinity);
  if (agent.steps >= steps) {
    fail(
      tx,
      agent,
      `It made ${steps} model calls, the most that ${steps < profile.limits.steps ? "its type" : "limits.steps"} allows until the user next speaks to the tree.`,
    );
    return false;
  }
  markRunning(tx, agent);
  tx.agents.update(agent.id, { steps: agent.steps + 1 });
  return true;
}

/** Admits one model call and reads all waiting mail. Returns undefined if a limit has ended the run instead. */
export function beginStep(tx: Tx, agent: Agent): ReturnType<typeof readMail> | undefined {
  return admitStep(tx, agent) ? readMail(tx, agent.id) : undefined;
}

/** Whether ending the run now would give an outcome, rather than go on or wait. */
export function wouldSettle(tables: Tables, id: string): boolean {
  return !tables.mailbox.wakes(id) && !isOwed(tables, id);
}

/** Ends a run and checks the mailbox in one transaction. If mail has come, a new run starts at once. */
export function endRun(tx: Tx, agent: Agent, { transient, ...ending }: RunEnding, facts: WorkspaceFacts = {}): void {
  const outlives = transient && agent.parentId === null && !wouldSettle(tx, agent.id);
  if (ending.status === "failed" && !outlives) {
    fail(tx, agent, ending.cause ?? "It failed.", facts);
    return;
  }
  revoke(tx, agent.id, "The run ended.");
  if (ending.status === "failed") recordEnd(tx, agent.id, ending);
  else if (wouldSettle(tx, agent.id)) settle(tx, agent.id, ending, "waking", facts);
  else keepAnswer(tx, agent.id, ending);
  setState(tx, agent.id, isOwed(tx, agent.id) ? "waiting" : "idle");
  refresh(tx, agent.id);
}

/** Records that `released`, the agent as it was then, has had its processes ended and its workspace released. */
export function markCleanedUp(tx: Tx, released: Agent): void {
  const agent = tx.agents.get(released.id);
  // A close that came meanwhile frees more.
  if (agent.state !== released.state || !isDueForCleanup(agent)) return;
  if (agent.state === "stopping") setState(tx, agent.id, "stopped", { needsCleanup: false });
  else tx.agents.update(agent.id, { needsCleanup: false });
}

export function isDueForCleanup(agent: Agent): boolean {
  return agent.needsCleanup && !isActive(agent.state) && agent.state !== "waiting";
}
