// Whether a child would conflict. Pages ask every few seconds, so a freed worktree is not brought back for it.
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { ownerOf, sourceOf } from "../files.ts";
import { withinAny } from "../snapshots/disk.ts";
import { applyChanges } from "../snapshots/merge.ts";
import { difference, pathsOf } from "../snapshots/versions.ts";
import { readWork, withFiles, worktreeOf } from "../worktrees.ts";
import type { Candidate } from "./merge-candidates.ts";
import { QueuePlanner } from "./merge-plan.ts";
import type { ShownConflict } from "./merged.ts";

export async function previewConflict(deps: WorkspaceDeps, candidate: Candidate): Promise<ShownConflict | undefined> {
  const { rootId } = candidate.child;
  const { top } = sourceOf(candidate.child);
  const conflictIn = async (planner: QueuePlanner) =>
    (await planner.sequence([], [candidate])).conflicts.get(candidate);
  const owner = ownerOf(deps, top);
  if (!owner || worktreeOf(deps, owner).isPresent)
    return withFiles(deps, rootId, top, async (into) => conflictIn(await QueuePlanner.open(into, [candidate])));
  using scratch = deps.storage.scratch();
  return await conflictIn(await planAgainstSaved(deps, owner, candidate, scratch.path));
}

/** Git reads merge attributes from a folder, so those alone are written, at `top`. */
async function planAgainstSaved(deps: WorkspaceDeps, owner: Agent, { child, work }: Candidate, top: string) {
  const { snapshots } = deps.storage;
  const { snapshot, changes: since } = await readWork(deps, owner.id, sourceOf(child).base);
  const saved = await snapshots.filesIn((await snapshots.read(snapshot)).tree);
  const savedWhere = (wanted: (path: string) => boolean) => new Map([...saved].filter(([path]) => wanted(path)));

  const into = { top, snapshots };
  const attributes = savedWhere((path) => basename(path) === ".gitattributes");
  await applyChanges(into, difference(new Map(), attributes));
  const { gitDir } = worktreeOf(deps, owner);
  if (gitDir && entryAt(join(gitDir, "info/attributes"))?.isFile())
    cpSync(join(gitDir, "info/attributes"), join(top, ".git/info/attributes"));

  // A new file may be one of the child's under another name, or stand where it needs a folder.
  const files = savedWhere(withinAny(pathsOf([...work.changes, ...since.filter(({ before }) => !before)])));
  return new QueuePlanner(into, { files, stats: new Map(), skipped: [], aliases: [] });
}
