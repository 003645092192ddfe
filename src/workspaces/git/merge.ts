import { type Change, changesBetween, markersLeft } from "./diff.ts";
import { fields, git, repositoryOf } from "./git.ts";
import { type Commit, extendRef, readCommit, refOf, writeCommit, writeRef } from "./objects.ts";
import { inOrder } from "./queue.ts";
import { capture } from "./snapshot.ts";
import type { WorkingTree } from "./working-tree.ts";
import { findObstacles, findOmitted, stampsOf, writeChanges } from "./write.ts";

/** The work to bring in: whatever changed from the snapshot `base` to the snapshot `theirs`. */
export interface Sides {
  base: string;
  theirs: string;
}

/** All that `applyMerge` needs. Store it before applying, and apply it again after a crash. */
export interface PlannedWrite {
  /** The snapshot of the workspace that was merged against. */
  ours: string;
  /** A snapshot of the merged files. */
  result: string;
}

export interface MergePlan extends PlannedWrite {
  kind: "clean";
  /** Empty if there is nothing new. A change to a submodule is listed but never applied, so name it to the user. */
  changes: Change[];
}

export interface Conflict {
  kind: "conflict";
  /**
   * `edits`: both sides changed these files. `markers`: the conflicts handed back in them are not resolved yet.
   * `obstacle`: they are in the way and no snapshot holds them (they are ignored or huge), so they must be moved.
   * `omitted`: they are to be deleted, but a sparse checkout omits them, and only the index could record that.
   */
  cause: "edits" | "markers" | "obstacle" | "omitted";
  files: string[];
}

/** A conflict here comes from an edit made since the plan. `written` names the files that are merged all the same. */
export type Applied = { kind: "applied" } | (Conflict & { written: string[] });

const ATTEMPTS_MAX = 3;

/** Runs one whole merge (plan, check, record, apply) at a time in a workspace. Snapshots go on meanwhile. */
export function oneMergeAtATime<T>(workspace: WorkingTree, merge: () => Promise<T>): Promise<T> {
  return inOrder(`merge ${workspace.top}`, merge);
}

/**
 * Works out a three-way merge into the workspace's present files, and changes none of them. Once it is applied,
 * `theirs` is the base of the next merge. To undo, pass the later snapshot as `base` and the earlier as `theirs`.
 * Several pieces of work are merged in order, all or none.
 */
export function planMerge(workspace: WorkingTree, ...works: Sides[]): Promise<MergePlan | Conflict> {
  return inOrder(workspace.top, async () => {
    const ours = await capture(workspace);
    let result: Commit = ours;
    for (const sides of works) {
      const [merged, marked] = await Promise.all([
        mergeTrees(workspace, result, sides),
        markersLeft(workspace, sides.base, sides.theirs),
      ]);
      if (marked.length > 0) return { kind: "conflict", cause: "markers", files: marked };
      if (merged.conflicts.length > 0) return { kind: "conflict", cause: "edits", files: merged.conflicts };
      result = merged.result;
    }
    const changes = await changesBetween(workspace, ours.commit, result.commit);
    const { obstacles } = await findObstacles(workspace, changes);
    if (obstacles.length > 0) return { kind: "conflict", cause: "obstacle", files: obstacles };
    const omitted = findOmitted(workspace, changes);
    if (omitted.length > 0) return { kind: "conflict", cause: "omitted", files: omitted };
    return { kind: "clean", ours: ours.commit, result: result.commit, changes };
  });
}

/**
 * Plans to bring the parent's snapshot (`theirs`) into the child's worktree, with markers in the `conflicts` that can
 * hold them; of a binary file the child's version stays, and of a deleted one the edited version. Apply the plan to
 * the worktree, then make `theirs` the child's base.
 */
export function planHandBack(worktree: WorkingTree, sides: Sides): Promise<PlannedWrite & { conflicts: string[] }> {
  return inOrder(worktree.top, async () => {
    const ours = await capture(worktree);
    const { result, conflicts } = await mergeTrees(worktree, ours, sides);
    return { ours: ours.commit, result: result.commit, conflicts };
  });
}

/**
 * Writes a planned merge, each file atomically and only after a snapshot has saved what it replaces. Files that are
 * already merged are passed over, so calling it again finishes the job. Edits made since the plan are merged in.
 */
export function applyMerge(workspace: WorkingTree, planned: PlannedWrite): Promise<Applied> {
  return inOrder(workspace.top, async () => {
    let { ours, result } = planned;
    let disturbed: string[] = [];
    const written = new Set<string>();
    const stop = (cause: Conflict["cause"], files: string[]): Applied => ({
      kind: "conflict",
      cause,
      files,
      written: [...written],
    });
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const changes = await changesBetween(workspace, ours, result);
      if (changes.length === 0) return { kind: "applied" };
      // Stamps come first: a file that still has its stamp later on is the one that the snapshot saved.
      const stamps = stampsOf(workspace, changes);
      const now = await capture(workspace);
      const { merged, pending, edited } = compare(changes, await changesBetween(workspace, ours, now.commit));
      for (const path of merged) written.add(path);
      disturbed = edited;
      if (edited.length > 0) {
        const again = await mergeTrees(workspace, now, { base: ours, theirs: result });
        if (again.conflicts.length > 0) return stop("edits", again.conflicts);
        [ours, result] = [now.commit, again.result.commit];
        continue;
      }
      const { obstacles, writable } = await findObstacles(workspace, pending);
      if (obstacles.length > 0) return stop("obstacle", obstacles);
      disturbed = await writeChanges(workspace, result, writable, stamps);
      if (disturbed.length === 0) return { kind: "applied" };
      for (const { path } of writable) if (!disturbed.includes(path)) written.add(path);
    }
    return stop("edits", disturbed);
  });
}

/** Sorts the planned changes by what has happened to their files since the plan. */
function compare(planned: Change[], happened: Change[]) {
  const byPath = new Map(happened.map((change) => [change.path, change]));
  const sorted = { pending: [] as Change[], merged: [] as string[], edited: [] as string[] };
  for (const change of planned) {
    const actual = byPath.get(change.path);
    if (!actual) sorted.pending.push(change);
    else sorted[actual.object === change.object && actual.mode === change.mode ? "merged" : "edited"].push(change.path);
  }
  return sorted;
}

/** Merges in the object store alone. The caller must have its turn in the workspace's queue. */
export async function mergeTrees(workspace: WorkingTree, ours: Commit, sides: Sides) {
  const base = await readCommit(workspace, sides.base);
  const theirs = await readCommit(workspace, sides.theirs);
  if (theirs.tree === base.tree || theirs.tree === ours.tree) return { result: ours, conflicts: [] };
  const parents = [ours.commit, theirs.commit];
  let [tree = "", ...conflicts] = [theirs.tree] as string[];
  if (ours.tree !== base.tree) {
    // Before 2.40, merge-tree cannot be told the base, so each side is restated as a child of it. The names of the
    // refs become the labels of conflict markers.
    const refs = [];
    for (const [kind, side] of [
      ["current", ours],
      ["incoming", theirs],
    ] as const) {
      const { commit } = writeCommit(workspace, `Coppice ${kind} side`, side, [base.commit]);
      await writeRef(workspace, refOf(workspace, kind), commit);
      refs.push(refOf(workspace, kind));
      parents.push(commit);
    }
    const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ...refs];
    [tree = "", ...conflicts] = fields(await git(repositoryOf(workspace), args, { answers: [1] }));
    if (!tree) throw new Error(`git merge-tree gave no result in ${workspace.top}`);
  }
  // Where a file meets a folder, git moves the file to `<path>~<label>`.
  const named = new Set(conflicts.map((path) => path.replace(/~refs_coppice_[\w-]+$/, "")));
  return { result: await extendRef(workspace, "merge", { tree, head: ours.head }, parents), conflicts: [...named] };
}
