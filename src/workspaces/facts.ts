// What an outcome and a merge say about a child's worktree. Parents and people read the same words.

import { join } from "node:path";
import { isInside } from "../base/files.ts";
import type { Agent } from "../core/store/agents.ts";
import type { WorkspaceFacts } from "../core/tree/outcomes.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { describeLeftOut, sourceOf } from "./files.ts";
import { besidesSnapshot, type Change, changesBetween, readCommit, refOf } from "./git/index.ts";
import type { WorkingTree } from "./git/working-tree.ts";
import { named } from "./rules.ts";
import { type Work, worktreeOf } from "./worktrees.ts";

/** The notes are short, since a parent may read dozens of outcomes together. */
export async function workspaceFactsOf(deps: WorkspaceDeps, owner: Agent, work: Work): Promise<WorkspaceFacts> {
  const { root, paths } = owner.workspace;
  const files = work.changes.map(({ path }) => path);
  const { head } = await readCommit(worktreeOf(deps, owner), sourceOf(owner).start);
  const { scratch } = deps.store.read.profiles.get(owner.profile);
  const next = files.length === 0 ? "" : scratch ? " Its changes are never merged." : " Only a merge takes its work.";
  const origin = owner.parentId === null ? "your files" : "its parent's files";
  const notes = [`Based on ${origin}${head ? ` at ${head.slice(0, 7)}` : ""}.${next}`];
  const strayed = paths ? files.filter((file) => !paths.some((path) => isInside(join(root, file), path))) : [];
  if (strayed.length > 0) notes.push(`Changed outside its paths: ${named(strayed, 5)}.`);
  return { files, notes: scratch ? notes : [...notes, ...(await caveatsOf(deps, owner, work))] };
}

/** What a merge of `work` leaves behind, and what it takes from the parent. `owner` is as it was before the merge. */
export async function caveatsOf(deps: WorkspaceDeps, owner: Agent, { changes, leftOut }: Work): Promise<string[]> {
  const worktree = worktreeOf(deps, owner);
  const [{ unsaved, output }, dropped] = await Promise.all([
    besidesSnapshot(worktree),
    droppedBy(worktree, sourceOf(owner).base, changes),
  ]);
  const ignored = unsaved.filter((file) => !leftOut.some(({ path }) => isInside(file, path)));
  const staying = describeLeftOut([...leftOut, ...ignored.map((path) => ({ path, reason: "ignored" }))]);
  const saved = `When its worktree has gone, \`git show ${refOf(worktree, "output")}:FILE\` prints a file.`;
  return [
    dropped.length > 0 && `Its work drops the uncommitted changes that its parent had in ${named(dropped, 5)}.`,
    staying && `Cannot be merged, and stays in ${worktree.top}: ${staying}.`,
    output.length > 0 && `Ignored build output is not merged: ${named(output, 3)}. ${saved}`,
  ].flatMap((caveat) => caveat || []);
}

/** The files that `changes` put back as they are committed. That may be meant, or come of a `git reset` or `clean`. */
async function droppedBy(worktree: WorkingTree, base: string, changes: Change[]): Promise<string[]> {
  const { tree, head } = await readCommit(worktree, base);
  if (changes.length === 0 || !head || (await readCommit(worktree, head)).tree === tree) return [];
  const committed = new Map((await changesBetween(worktree, base, head)).map(({ path, object }) => [path, object]));
  return changes.filter(({ path, object }) => committed.get(path) === object).map(({ path }) => path);
}
