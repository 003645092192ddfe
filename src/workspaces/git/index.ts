/**
 * Git and file mechanics for agents' workspaces. It knows no agent and no database; the caller stores commit ids.
 * Every function can be called again after a crash.
 *
 * - Spawn: `takeSnapshot(parent)`, store its commit as the child's base, `ensureWorktree(worktreeOf(parent, id), ...)`.
 * - Wake: `ensureWorktree` again. Run commands with `environmentFor`.
 * - Settle: `takeSnapshot(worktree)`, `changesBetween(base, it)`, and `removeWorktree` if there are none.
 * - Merge: inside `oneMergeAtATime(parent)`: `planMerge`, check `result` in `withScratchWorktree`, store the write,
 *   `applyMerge`, then store `theirs` as the new base and drop the write. After a crash, apply the stored write.
 * - Hand back: the same with `planHandBack`, into the child's worktree, with a snapshot of the parent as `theirs`.
 * - Undo a turn: merge `{ base: after, theirs: before }`. Redo: `{ base: before, theirs: after }`. To make undone work
 *   mergeable again, restore the base that the child had before its merge.
 * - Prune: `sweepWorktrees`, then for each of `listWorktrees` that is not in use, `takeSnapshot` and `removeWorktree`.
 */
export { makeBranch } from "./branch.ts";
export { type Change, changesBetween, diffBetween } from "./diff.ts";
export { environmentFor } from "./environment.ts";
export type { Applied, Conflict, MergePlan, PlannedWrite, Sides } from "./merge.ts";
export { applyMerge, oneMergeAtATime, planHandBack, planMerge } from "./merge.ts";
export { readCommit, refOf } from "./objects.ts";
export { inOrder } from "./queue.ts";
export { besidesSnapshot, providing, type Removal, removeWorktree } from "./remove.ts";
export { isIgnored, type LeftOut, type Snapshot, takeSnapshot, UNTRACKED_BYTES_MAX, without } from "./snapshot.ts";
export { findWorkingTree, isPresent, WORKTREES, type WorkingTree, worktreeOf } from "./working-tree.ts";
export {
  ensureWorktree,
  listWorktrees,
  type Origin,
  setUpOnce,
  sweepWorktrees,
  wasMade,
  withScratchWorktree,
} from "./worktree.ts";
