import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import type { AgentCaller, Context, User } from "../../core/operations/operation.ts";
import { goOn, TO_SPEAK } from "../../core/operations/turn.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { admitDelegation } from "../../core/tree/mail.ts";
import { isBusy } from "../../core/tree/states.ts";
import { oneMergeAtATime, sourceOf } from "../files.ts";
import { write } from "../pending-writes.ts";
import { askToResolve, hasResolved } from "../rules.ts";
import { sidesOf } from "../snapshots/markers.ts";
import { type Conflict, planWithMarkers } from "../snapshots/merge.ts";
import { pathsOf } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import { readWork, withFiles } from "../worktrees.ts";
import type { Candidate } from "./merge-candidates.ts";
import {
  answer,
  canHandBack,
  conflicted,
  handedBack,
  listed,
  type Merged,
  queued,
  type ShownConflict,
} from "./merged.ts";

export const TO_MERGE = [...TO_SPEAK, "workspaceManager"] as const;
export type MergeContext = Context<User | AgentCaller, (typeof TO_MERGE)[number]>;

interface HandingBack {
  context: MergeContext;
  into: WorkingTree;
  /** As they were when the merge was asked for. */
  children: Agent[];
  /** Those that this merge has left out for failing a check. Nobody waits for them. */
  passedOver: string[];
}

/** Hands back each conflict, unless the merge of a sibling's resolution would make the child do it all again. */
export async function handBackInOrder(at: HandingBack, conflicts: Map<Candidate, ShownConflict>): Promise<Merged[]> {
  const answers: Merged[] = [];
  for (const [candidate, conflict] of conflicts) {
    const { child } = candidate;
    const ahead = conflict.cause === "edits" ? await siblingAhead(at, candidate) : undefined;
    if (!canHandBack(conflict)) answers.push(conflicted(child, conflict, at.context.caller.kind === "user"));
    else if (ahead) answers.push(queued(child, ahead, conflict.files));
    else answers.push(await handBack(at, child.id, conflict).catch((error) => refused(at, child, conflict, error)));
  }
  return answers;
}

/** Other children may have been merged by now, and a refusal of the whole call would hide that. */
function refused({ children }: HandingBack, child: Agent, { files }: Conflict, error: unknown): Merged {
  if (children.length === 1 || !hasCode(error, "limit_children", "parent_closed")) throw error;
  const message = `${label(child)} conflicts in ${listed(files)}, and was not handed back. ${messageOf(error)}`;
  return answer(child, "conflict", message, { conflicts: files, canHandBack: true });
}

async function siblingAhead(
  { context, passedOver }: HandingBack,
  { child, work }: Candidate,
): Promise<Agent | undefined> {
  const { top, handedBack } = sourceOf(child);
  const paths = new Set(pathsOf(work.changes));
  for (const sibling of child.parentId === null ? [] : context.read.agents.children(child.parentId)) {
    const { source, unmerged } = sibling.workspace;
    if (sibling.id === child.id || !source?.handedBack || source.top !== top || passedOver.includes(sibling.id))
      continue;
    // Two that have both had their turn must not wait for each other.
    const awaitsMerge = !handedBack && unmerged > 0 && sibling.state === "idle" && hasResolved(sibling);
    if (!isBusy(sibling.state) && !awaitsMerge) continue;
    const { changes } = await readWork(context.workspaceManager.deps, sibling.id);
    if ([...source.handedBack.conflicts, ...pathsOf(changes)].some((path) => paths.has(path))) return sibling;
  }
  return undefined;
}

/** Puts the parent's newer files into the child's worktree, with markers, and wakes the child to resolve them. */
async function handBack({ context, into, children }: HandingBack, id: string, conflict: Conflict): Promise<Merged> {
  const { read, transact, caller } = context;
  const child = read.agents.get(id);
  const byUser = caller.kind === "user";
  const { stops } = children.find((each) => each.id === id) ?? child;
  const parent = child.parentId === null ? undefined : read.agents.get(child.parentId);
  if (parent?.state === "closed") {
    throw new Refusal("parent_closed", `It conflicts, and its parent ${label(parent)} is closed. Resume that first.`);
  }
  // Waking the child would be refused too, but only once the markers were in its files.
  if (parent && !byUser && !child.owes) admitDelegation(read, parent);
  if (byUser) await transact((tx) => goOn(context, tx, child.rootId, {}));
  const { base, handedBack: earlier } = sourceOf(child);
  const told = (conflicts: string[]) => {
    if (!byUser || read.agents.get(id).latch === null) return handedBack(child, conflicts, byUser);
    const message = `${label(child)} was stopped meanwhile. \`coppice resume ${id}\` has it resolve ${listed(conflicts)}.`;
    return answer(child, "handedBack", message, { conflicts });
  };
  if (conflict.cause !== "edits") {
    const unmarked = earlier?.unmarked;
    const conflicts = [...new Set([...conflict.files, ...(unmarked ? pathsOf(unmarked) : (earlier?.conflicts ?? []))])];
    await transact((tx) => askToResolve(tx, tx.agents.get(id), { conflicts, unmarked, byUser, stops }));
    return told(conflicts);
  }
  const { deps } = context.workspaceManager;
  const { rootId, workspace } = child;
  const bringOver = async (worktree: WorkingTree) => {
    const theirs = await into.snapshot();
    const { changes } = await into.snapshots.workBetween(base, theirs.id);
    const sides = sidesOf(id);
    const labels = { current: sides.child, incoming: sides.parent };
    const { ours, result, conflicts, unmarked, hunks } = await planWithMarkers(worktree, { base, changes }, labels);
    const markers = hunks.map(({ path, line }) => ({ path, line }));
    context.signal.throwIfAborted();
    const purpose = {
      kind: "handBack",
      agentId: id,
      base: theirs.id,
      conflicts,
      unmarked,
      markers,
      byUser,
      stops,
    } as const;
    const applied = await write(deps, context, { ours, result, rootId, top: worktree.top, purpose });
    return applied.kind === "applied" ? told(conflicts) : conflicted(child, applied, byUser);
  };
  return oneMergeAtATime(deps, workspace.root, () => withFiles(deps, rootId, workspace.root, bringOver));
}
