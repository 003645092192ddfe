import type { Tx } from "../store/tables.ts";
import { notify } from "./mail.ts";
import { revise } from "./profiles.ts";

export const PLAN_ON = "The user has turned plan mode on. Nothing can be edited: study the task and propose a plan.";
const PLAN_OFF = "The user has turned plan mode off. You may edit again.";

/** Plan mode belongs to the whole tree. Those at work are told at once, and the others when they next run. */
export function setPlanning(tx: Tx, rootId: string, planning: boolean): void {
  if (tx.profiles.get(tx.agents.get(rootId).profile).planning === planning) return;
  revise(tx, rootId, (profile) => ({ ...profile, planning }));
  for (const agent of tx.agents.inTree(rootId)) notify(tx, agent.id, planning ? PLAN_ON : PLAN_OFF);
}
