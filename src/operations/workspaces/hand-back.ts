import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../../store/agents.ts";
import { type Files, sourceOf } from "../../supervisor/workspaces/files.ts";
import { write } from "../../supervisor/workspaces/intents.ts";
import { bringIn, worktreeOf } from "../../supervisor/workspaces/worktrees.ts";
import { label } from "../../tree/envelope.ts";
import { askToResolve } from "../../tree/merges.ts";
import { type Conflict, oneMergeAtATime, planHandBack, takeSnapshot } from "../../workspaces/index.ts";
import type { Context } from "../operation.ts";
import { speakTo } from "../turn.ts";
import { conflicted, handedBack, type Merged } from "./merged.ts";

/** Puts the parent's newer files into the child's worktree, with markers, and wakes the child to resolve them. */
export async function handBack(context: Context, child: Agent, into: Files, conflict: Conflict): Promise<Merged> {
  const { store, caller } = context;
  const byUser = caller.kind === "user";
  const parent = store.read.agents.get(child.parentId ?? child.id);
  if (parent.state === "closed") {
    throw new Refusal("parent_closed", `It conflicts, and its parent ${label(parent)} is closed. Resume that first.`);
  }
  if (byUser) await store.transact((tx) => speakTo(context, tx, child.rootId, {}));
  if (conflict.cause === "markers") {
    await store.transact((tx) => askToResolve(tx, tx.agents.get(child.id), { conflicts: conflict.files, byUser }));
    return handedBack(child, conflict.files, byUser);
  }
  return oneMergeAtATime(worktreeOf(context, child), async () => {
    const [worktree, theirs] = await Promise.all([bringIn(context, child), takeSnapshot(into)]);
    const { conflicts, ...plan } = await planHandBack(worktree, { base: sourceOf(child).base, theirs: theirs.commit });
    context.signal.throwIfAborted();
    const purpose = { kind: "handBack", agentId: child.id, base: theirs.commit, conflicts, byUser } as const;
    const applied = await write(context, { ...plan, rootId: child.rootId, top: worktree.top, purpose });
    return applied.kind === "applied" ? handedBack(child, conflicts, byUser) : conflicted(child, applied, byUser);
  });
}
