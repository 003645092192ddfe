import type { Tx } from "../store/tables.ts";
import { notify } from "./mail.ts";
import { revise } from "./profiles.ts";
import { isActive } from "./states.ts";

const PLAN_ON = "The user has turned plan mode on. Nothing can be edited: study the task and propose a plan.";
const PLAN_OFF = "The user has turned plan mode off. You may edit again.";

/** Plan mode belongs to the whole tree. Those at work are told at once, and the root when it next runs. */
export function setPlanning(tx: Tx, rootId: string, planning: boolean): void {
  if (tx.profiles.get(tx.agents.get(rootId).profile).planning === planning) return;
  revise(tx, rootId, (profile) => ({ ...profile, planning }));
  for (const agent of tx.agents.inTree(rootId)) {
    if (agent.id === rootId || isActive(agent.state)) notify(tx, agent.id, planning ? PLAN_ON : PLAN_OFF);
  }
}
