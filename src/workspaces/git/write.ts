// Puts the changes of a merge into working files.
import { chmodSync, mkdirSync, readdirSync, renameSync, rmdirSync, unlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import type { Change } from "./diff.ts";
import { foldersAbove, isLocked, listFiles, removeAll, stampOf } from "./files.ts";
import { fields, git, joinFields, withIndex } from "./git.ts";
import { saveUnfiltered } from "./unfiltered.ts";
import { stagingPath, type WorkingTree } from "./working-tree.ts";

const FILES_PER_TURN = 100;

export function stampsOf({ top }: WorkingTree, changes: Change[]): Map<string, string> {
  return new Map(changes.map(({ path, kind }) => [path, kind === "added" ? "" : stampOf(join(top, path))]));
}

/** Finds the files that no snapshot holds and that `changes` would overwrite, and the changes that need writing. */
export async function findObstacles(workspace: WorkingTree, changes: Change[]) {
  const { top } = workspace;
  const deleted = new Set(changes.filter(({ kind }) => kind === "deleted").map(({ path }) => path));
  // Where letter case does not count, a file that is renamed to another case seems to be in its own way.
  const leaving = new Set([...deleted].map((path) => stampOf(join(top, path))));
  const obstacles = new Set<string>();
  const writable: Change[] = [];
  for (const change of changes.filter(({ submodule }) => !submodule)) {
    let found: string[] = [];
    if (isOutOfReach(workspace, change)) found = [change.path];
    else if (change.kind === "added") {
      const blocker = blockerAbove(top, change.path);
      found = blocker ? [blocker] : await listFiles(top, change.path);
      found = found.filter((path) => !leaving.has(stampOf(join(top, path))));
      if (found[0] === change.path && (await alreadyHolds(workspace, change))) continue;
    }
    for (const path of found) obstacles.add(path);
    writable.push(change);
  }
  return { obstacles: [...obstacles], writable };
}

/** The files to be deleted that the snapshot has and the folder does not. */
export function findOmitted({ top }: WorkingTree, changes: Change[]): string[] {
  const deleted = changes.filter(({ kind, submodule }) => kind === "deleted" && !submodule).map(({ path }) => path);
  return deleted.filter((path) => !entryAt(join(top, path)));
}

/** The snapshot has a locked file as the index does, not as it is. */
function isOutOfReach({ top }: WorkingTree, { path }: Change): boolean {
  return !blockerAbove(top, path) && !entryAt(join(top, path))?.isSymbolicLink() && isLocked(join(top, path));
}

/** The file or symlink that stands where a folder above `path` should. */
function blockerAbove(top: string, path: string): string | undefined {
  return foldersAbove(path).find((folder) => entryAt(join(top, folder))?.isDirectory() === false);
}

async function alreadyHolds(workspace: WorkingTree, { path, object }: Change): Promise<boolean> {
  if (!entryAt(join(workspace.top, path))?.isFile()) return false;
  return (await git(workspace, ["hash-object", "--", path])).trim() === object;
}

/** Gives files their content in `result`. Returns those that it left alone because they no longer had their stamp. */
export async function writeChanges(
  workspace: WorkingTree,
  result: string,
  changes: Change[],
  stamps: Map<string, string>,
) {
  const { top } = workspace;
  const staging = await stagingPath(workspace);
  const disturbed: string[] = [];
  const write = async (some: Change[]) => {
    for (const [position, { path, kind }] of some.entries()) {
      if (position % FILES_PER_TURN === FILES_PER_TURN - 1) await new Promise(setImmediate);
      if (blockerAbove(top, path) || stampOf(join(top, path)) !== stamps.get(path)) disturbed.push(path);
      else if (kind === "deleted") deleteFile(top, path);
      else if (!replaceFile(join(staging, path), join(top, path))) disturbed.push(path);
    }
  };
  const deletions = changes.filter(({ kind }) => kind === "deleted");
  const others = changes.filter(({ kind }) => kind !== "deleted");
  try {
    await saveUnfiltered(workspace, changes);
    await stage(workspace, result, others, staging);
    const spared = await ignoredAfterwards(workspace, changes, staging);
    await write(deletions.filter(({ path }) => !spared.has(path)));
    await write(others);
  } finally {
    await removeAll(staging);
  }
  return disturbed;
}

/** Git writes the files, so that line endings, filters and modes are those of any checkout. */
async function stage(workspace: WorkingTree, result: string, changes: Change[], staging: string): Promise<void> {
  if (changes.length === 0) return;
  await withIndex(workspace, async (index) => {
    await git(workspace, ["read-tree", result], { index });
    const input = joinFields(changes.map(({ path }) => path));
    await git(workspace, ["checkout-index", `--prefix=${staging}/`, "-z", "--stdin"], { index, input });
  });
}

/**
 * The untracked files that are missing from `result` only because it ignores them. Undoing a turn that took `.env` out
 * of `.gitignore` must not delete `.env`.
 */
async function ignoredAfterwards(workspace: WorkingTree, changes: Change[], staging: string) {
  const rules = changes.filter(({ path, kind }) => basename(path) === ".gitignore" && kind !== "deleted");
  const deleted = changes.filter(({ kind }) => kind === "deleted").map(({ path }) => path);
  if (workspace.isolated || rules.length === 0 || deleted.length === 0) return new Set<string>();
  const args = ["-C", staging, `--git-dir=${workspace.gitDir}`, "--work-tree=.", "check-ignore", "-z", "--stdin"];
  return new Set(fields(await git(workspace, args, { input: joinFields(deleted), answers: [1] })));
}

function deleteFile(top: string, path: string): void {
  if (stampOf(join(top, path))) unlinkSync(join(top, path));
  for (const folder of foldersAbove(path).reverse()) if (!removeIfEmpty(join(top, folder))) break;
}

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOTEMPTY", "EEXIST", "ENOENT", "EBUSY", "EACCES")) return false;
    throw error;
  }
}

function removeHollow(folder: string): boolean {
  const entries = readdirSync(folder, { withFileTypes: true });
  return (
    entries.every((entry) => entry.isDirectory() && removeHollow(join(folder, entry.name))) && removeIfEmpty(folder)
  );
}

/** Returns false if a folder with files in it is in the way. */
function replaceFile(staged: string, target: string): boolean {
  const [before, after] = [entryAt(target), entryAt(staged)];
  if (before?.isDirectory() && !removeHollow(target)) return false;
  if (before?.isFile() && after?.isFile()) {
    // Git knows only the executable bit. A private file stays private.
    chmodSync(staged, (before.mode & 0o666) | (after.mode & 0o100 ? (before.mode & 0o444) >> 2 : 0));
  }
  mkdirSync(dirname(target), { recursive: true });
  renameSync(staged, target);
  return true;
}
