import type { Tx } from "../store/tables.ts";
import type { Tree } from "../store/trees.ts";
import { type Policy, revise, withPolicy } from "./profiles.ts";
import { applyStandingAnswers } from "./requests.ts";

export interface TurnSettings extends Pick<Tree, "auto" | "unattended" | "env"> {
  /** The user's settings as they are now. */
  settings: Policy;
}

/** The user speaks to a tree: its limits count afresh, and it takes their approval mode, environment and settings. */
export function beginTurn(tx: Tx, rootId: string, { auto, unattended, env, settings }: TurnSettings): void {
  const now = tx.now();
  tx.trees.update(rootId, { auto, unattended, env, started: 0, spokenAt: now, aliveAt: now });
  for (const agent of tx.agents.inTree(rootId)) if (agent.steps > 0) tx.agents.update(agent.id, { steps: 0 });
  revise(tx, rootId, (profile) => withPolicy(profile, settings));
  applyStandingAnswers(tx, rootId);
}
