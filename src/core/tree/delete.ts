import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import { type OtherColumns, removalIn } from "../store/removal.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { label } from "./envelope.ts";

/** Refuses unless `root` heads a tree that is at rest, and whose history no other tree continues. */
export function requireDeletable(tables: Tables, root: Agent): void {
  if (root.parentId !== null) {
    const advice = `\`coppice delete ${root.rootId}\` deletes the whole tree, and \`coppice close\` frees one child.`;
    throw new Refusal("bad_input", `${label(root)} is not a root. ${advice}`);
  }
  const hasJobs = tables.agents.inTree(root.id).some(({ id }) => tables.jobs.of(id).length > 0);
  if (hasJobs || tables.agents.anyUnfinished(root.id)) {
    throw new Refusal("agent_busy", `The tree of ${label(root)} is at work. \`coppice close ${root.id}\` ends that.`);
  }
  const fork = tables.trees.latest(undefined).find(({ id }) => tables.transcripts.forkedFrom(id).includes(root.id));
  if (fork) {
    const heir = label(tables.agents.get(fork.id));
    throw new Refusal(
      "has_fork",
      `The tree of ${heir} continues the history of ${label(root)}. Delete that one first.`,
    );
  }
}

export function deleteTree(tx: Tx, rootId: string, others: OtherColumns): void {
  const agents = tx.agents.inTree(rootId);
  // Another call may have deleted it meanwhile.
  if (!agents[0]) return;
  requireDeletable(tx, agents[0]);
  removalIn(tx).removeTree(
    rootId,
    agents.map(({ id }) => id),
    others,
  );
}
