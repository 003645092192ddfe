import { Refusal } from "../../base/refusal.ts";
import type { AgentCaller, Context, User } from "../../core/operations/operation.ts";
import { speakTo, TO_SPEAK } from "../../core/operations/turn.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { admitDelegation } from "../../core/tree/mail.ts";
import { sourceOf } from "../files.ts";
import { type Conflict, oneMergeAtATime, planHandBack, takeSnapshot } from "../git/index.ts";
import type { WorkingTree } from "../git/working-tree.ts";
import { write } from "../pending-writes.ts";
import { askToResolve } from "../rules.ts";
import { bringIn, worktreeOf } from "../worktrees.ts";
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
  return oneMergeAtATime(worktreeOf(context.workspaceManager.deps, child), async () => {
    const [worktree, theirs] = await Promise.all([bringIn(context.workspaceManager.deps, child), takeSnapshot(into)]);
    const { conflicts, ...plan } = await planHandBack(worktree, { base: sourceOf(child).base, theirs: theirs.commit });
    context.signal.throwIfAborted();
    const purpose = { kind: "handBack", agentId: child.id, base: theirs.commit, conflicts, byUser } as const;
    const applied = await write(context.workspaceManager.deps, context, {
      ...plan,
      rootId: child.rootId,
      top: worktree.top,
      purpose,
    });
    return applied.kind === "applied" ? handedBack(child, conflicts, byUser) : conflicted(child, applied, byUser);
  });
}
