import type { Agent, State } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";

/** It has a run, which the supervisor must keep an engine on. */
export function isActive(state: State): boolean {
  return state === "starting" || state === "running" || state === "needs_input";
}

/** It will change state by itself, or when a person answers. */
export function isBusy(state: State): boolean {
  return isActive(state) || state === "waiting" || state === "stopping";
}

/** A child's outcome or a job's end is still to come. */
export function isOwed(tables: Tables, id: string): boolean {
  return tables.agents.anyOwing(id) || tables.jobs.anyOwed(id);
}

export function busyMsOf(agent: Pick<Agent, "busyMs" | "busySince">, now: number): number {
  return agent.busyMs + (agent.busySince === null ? 0 : Math.max(0, now - agent.busySince));
}

/** The only way in which a state changes. */
export function setState(tx: Tx, id: string, state: State, patch: Partial<Agent> = {}): void {
  const agent = tx.agents.get(id);
  const now = tx.now();
  const clock = { busyMs: busyMsOf(agent, now), busySince: isBusy(state) ? now : null, updatedAt: now };
  tx.agents.update(id, { ...patch, ...clock, state });
  if (state !== agent.state)
    tx.events.add({ rootId: agent.rootId, agentId: id, at: now, body: { type: "state", state } });
}

/** Starts a run for a quiet agent that has mail to wake for. Otherwise keeps `idle` and `waiting` true to the ledger. */
export function refresh(tx: Tx, id: string): void {
  const agent = tx.agents.get(id);
  if (agent.state !== "idle" && agent.state !== "waiting") return;
  if (agent.latch === null && tx.traitsOf(agent).supervised && tx.mailbox.wakes(id)) {
    setState(tx, id, "starting", { ended: null, hidden: null });
    tx.trees.update(agent.rootId, { aliveAt: tx.now() });
    return;
  }
  const state = isOwed(tx, id) ? "waiting" : "idle";
  if (state !== agent.state) setState(tx, id, state);
}
