import { Refusal } from "../../base/refusal.ts";
import type { AgentCaller, Context, User } from "../../core/operations/operation.ts";
import { speakTo, TO_SPEAK } from "../../core/operations/turn.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { admitDelegation } from "../../core/tree/mail.ts";
import { oneMergeAtATime, sourceOf } from "../files.ts";
import { write } from "../pending-writes.ts";
import { askToResolve } from "../rules.ts";
import { type Conflict, planWithMarkers } from "../snapshots/merge.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import { withFiles } from "../worktrees.ts";
import { conflicted, handedBack, type Merged } from "./merged.ts";

export const TO_MERGE = [...TO_SPEAK, "workspaceManager"] as const;
export type MergeContext = Context<User | AgentCaller, (typeof TO_MERGE)[number]>;

/** Puts the parent's newer files into the child's worktree, with markers, and wakes the child to resolve them. */
export async function handBack(
  context: MergeContext,
  child: Agent,
  into: WorkingTree,
  conflict: Conflict,
): Promise<Merged> {
  const { read, transact, caller } = context;
  const byUser = caller.kind === "user";
  const parent = child.parentId === null ? undefined : read.agents.get(child.parentId);
  if (parent?.state === "closed") {
    throw new Refusal("parent_closed", `It conflicts, and its parent ${label(parent)} is closed. Resume that first.`);
  }
  // Waking the child would be refused too, but only once the markers were in its files.
  if (parent && !byUser && !child.owes) admitDelegation(read, parent);
  if (byUser) await transact((tx) => speakTo(context, tx, child.rootId, {}));
  if (conflict.cause === "markers") {
    await transact((tx) => askToResolve(tx, tx.agents.get(child.id), { conflicts: conflict.files, byUser }));
    return handedBack(child, conflict.files, byUser);
  }
  const { deps } = context.workspaceManager;
  const { rootId, workspace } = child;
  const bringOver = async (worktree: WorkingTree) => {
    const { base } = sourceOf(child);
    const theirs = await into.snapshot();
    const { changes } = await into.snapshots.workBetween(base, theirs.id);
    const { ours, result, conflicts } = await planWithMarkers(worktree, { base, changes });
    context.signal.throwIfAborted();
    const purpose = { kind: "handBack", agentId: child.id, base: theirs.id, conflicts, byUser } as const;
    const applied = await write(deps, context, { ours, result, rootId, top: worktree.top, purpose });
    return applied.kind === "applied" ? handedBack(child, conflicts, byUser) : conflicted(child, applied, byUser);
  };
  return oneMergeAtATime(deps, workspace.root, () => withFiles(deps, rootId, workspace.root, bringOver));
}
