// A root whose changes are thrown away, such as a review, is there to look at the user's files as they are now.
import type { Agent } from "../core/store/agents.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { sourceOf } from "./files.ts";
import { applyChanges, planMerge } from "./snapshots/merge.ts";
import { readWork, withFiles, worktreeOf } from "./worktrees.ts";

/**
 * Gives such a root a new copy if the user has spoken since it got its last. What it had changed is carried over, unless
 * that conflicts with the user's edits. A copy that a child, a job or a shell is using stays.
 */
export async function renewScratchRoot(deps: WorkspaceDeps, root: Agent): Promise<void> {
  const { read } = deps.store;
  if (root.parentId !== null || !root.workspace.source || !read.profiles.get(root.profile).scratch) return;
  const worktree = worktreeOf(deps, root);
  const turn = read.trees.get(root.id).spokenAt;
  if (worktree.record?.turn === turn || read.jobs.of(root.id).length > 0) return;
  if (worktree.record?.wasUsed) await deps.queues.run(`renew ${root.id}`, () => renew(deps, root));
  worktree.update({ turn });
}

async function renew(deps: WorkspaceDeps, root: Agent): Promise<void> {
  const worktree = worktreeOf(deps, root);
  const { base } = sourceOf(root);
  const openedAt = worktree.record?.openedAt;
  const { snapshot, changes } = await readWork(deps, root.id);
  await worktree.release(root.id);
  await worktree.free(deps.environments.programEnvOf(root.id));
  if (!(await worktree.makeVoid(snapshot))) return;
  await withFiles(deps, root.id, worktree.top, async (files) => {
    worktree.update({ openedAt });
    const plan = await planMerge(files, [{ base, changes }]);
    if (plan.kind !== "conflict") await applyChanges(files, plan.changes);
  });
}
