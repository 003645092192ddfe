import { linkSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { Refusal } from "../../base/refusal.ts";
import { changesBetween } from "./diff.ts";
import { foldersAbove, isLocked } from "./files.ts";
import { copyIndex, fields, git, joinFields, withIndex, writeTree } from "./git.ts";
import { type Commit, extendRef, readCommit, readHead, readRef, refOf } from "./objects.ts";
import { DRAFT, editedSubmodules, VENV_PARTS } from "./provided.ts";
import { coalescing, inOrder } from "./queue.ts";
import { cachePath, hasGitLink, isPresent, WORKTREES, type WorkingTree } from "./working-tree.ts";

/** Untracked files larger than this stay out of snapshots. */
export const UNTRACKED_BYTES_MAX = 10 * 2 ** 20;

/** Untracked files to pass over: what git ignores, and what no project means to keep even if it forgot to say so. */
export const IGNORED = ["--exclude-standard", "--exclude=/node_modules/", "--exclude=__pycache__/"];

/** Something that is not ignored and yet not in the snapshot, so it is neither merged nor undone. Tell the user. */
export interface LeftOut {
  path: string;
  reason: "huge" | "unreadable" | "nested repository" | "edited submodule";
}

/** Store `commit`: every other function takes a snapshot by that id. Equal `tree`s mean equal files. */
export interface Snapshot extends Commit {
  leftOut: LeftOut[];
}

const coalesced = coalescing<Snapshot>();

/**
 * Saves the workspace's files as they are at some moment after this call; calls made together share the work. If
 * nothing changed, or the worktree is gone, the answer is the last snapshot. Every snapshot stays reachable from
 * `refs/coppice/<id>/snapshot`, and so does the HEAD that it was taken at.
 */
export function takeSnapshot(workspace: WorkingTree): Promise<Snapshot> {
  return coalesced(workspace.top, () => capture(workspace));
}

/** A snapshot like `commit` that lacks `paths`. */
export async function without(workspace: WorkingTree, commit: string, paths: string[]): Promise<string> {
  if (paths.length === 0) return commit;
  const { head } = await readCommit(workspace, commit);
  const tree = await withIndex(workspace, async (index) => {
    await git(workspace, ["read-tree", commit], { index });
    await dropEntries(workspace, index, paths);
    return writeTree(workspace, index, []);
  });
  return inOrder(workspace.top, async () => (await extendRef(workspace, "merge", { tree, head }, [commit])).commit);
}

async function dropEntries(workspace: WorkingTree, index: string, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await git(workspace, ["update-index", "--force-remove", "-z", "--stdin"], { index, input: joinFields(paths) });
}

/** Whether git ignores `subfolder`, as a repository of dotfiles does a project. Treat such a folder as outside git. */
export async function isIgnored(workspace: WorkingTree, subfolder: string): Promise<boolean> {
  if (!subfolder || workspace.isolated) return false;
  return (await git(workspace, ["check-ignore", "--", `./${subfolder}`], { answers: [1] })) !== "";
}

export async function lastSnapshot(workspace: WorkingTree): Promise<Commit | undefined> {
  const commit = await readRef(workspace, refOf(workspace, "snapshot"));
  return commit ? readCommit(workspace, commit) : undefined;
}

/** A worktree's private index is named for its tree, so a crash cannot leave the two out of step. */
export function indexPath(worktree: WorkingTree, tree: string): string {
  return cachePath(worktree, `${tree}.index`);
}

/** Fills `index` with a worktree's snapshot, and with the cached state of its files if that is still there. */
export async function loadIndex(worktree: WorkingTree, index: string, { tree }: Commit): Promise<void> {
  // Git replaces an index and never writes into it, so a link is a safe copy. It also keeps the time of writing.
  if (entryAt(indexPath(worktree, tree))) linkSync(indexPath(worktree, tree), index);
  else await git(worktree, ["read-tree", tree], { index });
}

/** `takeSnapshot`, for a caller that already has its turn in the workspace's queue. */
export async function capture(workspace: WorkingTree): Promise<Snapshot> {
  const last = await lastSnapshot(workspace);
  const head = await readHead(workspace, last?.head);
  const { tree, leftOut } = workspace.isolated
    ? await scanWorktree(workspace, last, head)
    : await scanCheckout(workspace);
  if (last?.tree === tree && last.head === head) return { ...last, leftOut };
  return { ...(await extendRef(workspace, "snapshot", { tree, head }, [head])), leftOut };
}

type Scan = Pick<Snapshot, "tree" | "leftOut">;

/** Starts from a copy of the user's index, which knows what is tracked and spares reading the unchanged files. */
function scanCheckout(workspace: WorkingTree): Promise<Scan> {
  return withIndex(workspace, async (index) => {
    const unmerged = copyIndex(join(workspace.gitDir, "index"), index) ? await revealEntries(workspace, index) : [];
    const { paths, leftOut } = await findEdits(workspace, index, unmerged);
    return { tree: await writeTree(workspace, index, paths), leftOut };
  });
}

/** Clears the flags that hide edits, except on files that a sparse checkout omits. Returns the unmerged paths. */
async function revealEntries(workspace: WorkingTree, index: string): Promise<string[]> {
  const entries = fields(await git(workspace, ["ls-files", "-z", "-v"], { index }));
  const tagged = (tag: RegExp) => entries.filter((entry) => tag.test(entry)).map((entry) => entry.slice(2));
  const hidden = {
    "--no-assume-unchanged": tagged(/^[hs]/),
    "--no-skip-worktree": tagged(/^s/i).filter((path) => entryAt(join(workspace.top, path))),
  };
  for (const [flag, paths] of Object.entries(hidden)) {
    if (paths.length > 0)
      await git(workspace, ["update-index", flag, "-z", "--stdin"], { index, input: joinFields(paths) });
  }
  return tagged(/^m/i);
}

/** Starts from the last snapshot: a file that the agent begins to ignore must not look deleted to its parent. */
async function scanWorktree(worktree: WorkingTree, last: Commit | undefined, head: string | undefined): Promise<Scan> {
  if (!last) {
    const message = `${worktree.top} has no snapshot under refs/coppice/. Copy out what you need, then delete the folder.`;
    throw new Refusal("worktree_unknown", message);
  }
  if (!isPresent(worktree)) return { tree: last.tree, leftOut: [] };
  return withIndex(worktree, async (index) => {
    await loadIndex(worktree, index, last);
    if (!hasGitLink(worktree)) await restoreMissing(worktree, index);
    // What the agent commits is its work, even where it is ignored.
    const committed = last.head && head ? await changesBetween(worktree, last.head, head) : [];
    const added = committed.filter(({ kind, submodule }) => kind === "added" && !submodule).map(({ path }) => path);
    const { paths, leftOut } = await findEdits(worktree, index, added);
    for (const path of await editedSubmodules(worktree)) leftOut.push({ path, reason: "edited submodule" });
    if (paths.length === 0) return { tree: last.tree, leftOut };
    const tree = await writeTree(worktree, index, paths);
    rmSync(indexPath(worktree, last.tree), { force: true });
    renameSync(index, indexPath(worktree, tree));
    return { tree, leftOut };
  });
}

/** Files that went with their worktree are not the agent's deletions, and a merge must not take them from its parent. */
async function restoreMissing(worktree: WorkingTree, index: string): Promise<void> {
  const input = await git(worktree, ["ls-files", "-z", "--deleted"], { index });
  // It answers 1 if a newer file stands in the way of one.
  if (input) await git(worktree, ["checkout-index", "-z", "--stdin"], { index, input, answers: [1] });
}

/**
 * The paths to record in `index`. `git add` and `git status` are avoided on purpose: they run git inside nested
 * repositories, under settings that an agent could have written.
 */
async function findEdits(workspace: WorkingTree, index: string, known: string[]) {
  const listed = fields(
    await git(workspace, ["ls-files", "-z", "-t", "--modified", "--others", ...IGNORED], { index }),
  );
  const tagged = (tag: string) => listed.filter((entry) => entry.startsWith(tag)).map((entry) => entry.slice(2));
  const untracked = tagged("?").filter((path) => !DRAFT.test(path));
  const venvs = untracked.filter((path) => basename(path) === "pyvenv.cfg").map(dirname);
  const passedOver = [WORKTREES, ...venvs.flatMap((venv) => VENV_PARTS.map((part) => join(venv, part)))];
  const tracked = [...new Set([...tagged("C"), ...known])];

  // Git refuses to look up a path whose folder has become a symlink, or that was in conflict and is now a folder.
  const displaced = new Set(tracked.filter((path) => isDisplaced(workspace.top, path)));
  await dropEntries(workspace, index, [...displaced]);
  const paths: string[] = [];
  const leftOut: LeftOut[] = [];
  const sort = (path: string, bytesMax: number) => {
    const reason = whyLeftOut(join(workspace.top, path), bytesMax);
    if (reason) leftOut.push({ path: path.replace(/\/$/, ""), reason });
    else paths.push(path);
  };
  for (const path of tracked) if (!displaced.has(path)) sort(path, Infinity);
  for (const path of untracked)
    if (!passedOver.some((folder) => isInside(path, folder))) sort(path, UNTRACKED_BYTES_MAX);
  return { paths, leftOut };
}

function isDisplaced(top: string, path: string): boolean {
  if (foldersAbove(path).some((folder) => entryAt(join(top, folder))?.isSymbolicLink())) return true;
  return entryAt(join(top, path))?.isDirectory() === true && !entryAt(join(top, path, ".git"));
}

function whyLeftOut(path: string, bytesMax: number): LeftOut["reason"] | undefined {
  if (path.endsWith("/")) return "nested repository";
  const stat = entryAt(path);
  // A name that is not UTF-8 does not survive decoding.
  if (!stat) return path.includes("\ufffd") || isLocked(path) ? "unreadable" : undefined;
  if (stat.isSymbolicLink() || stat.isDirectory()) return undefined;
  if (!stat.isFile()) return "unreadable";
  if (stat.size > bytesMax) return "huge";
  return isLocked(path) ? "unreadable" : undefined;
}
