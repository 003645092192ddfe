import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt, textAt } from "../../base/files.ts";
import { copyDependencies } from "./copy-dependencies.ts";
import { listFiles, removeAll, writeWhole } from "./files.ts";
import { copyIndex, git, withIndex } from "./git.ts";
import {
  type Commit,
  extendRef,
  readCommit,
  readRef,
  refOf,
  usesReftable,
  writeEmptyCommit,
  writeRef,
} from "./objects.ts";
import { inOrder } from "./queue.ts";
import { capture, indexPath, lastSnapshot, loadIndex } from "./snapshot.ts";
import { emptyTrash, throwAway } from "./trash.ts";
import {
  cachePath,
  hasGitLink,
  isPresent,
  stagingPath,
  temporaryPath,
  WORKTREES,
  type WorkingTree,
  worktreeOf,
} from "./working-tree.ts";

const SCRATCH_PREFIX = "scratch-";
const TEMPORARY_AGE_MS_MAX = 60 * 60_000;

export interface Origin {
  /** Whose dependencies and local files it gets: the parent's, or the nearest ancestor's that `isPresent`. */
  parent: WorkingTree;
  /** The snapshot that it starts from. Unused once the worktree has a snapshot of its own. */
  base: string;
  /** Whether its commands will really run in the sandbox. If so, packages are linked; if not, they are copied. */
  sandboxed: boolean;
}

/**
 * Makes the worktree, brings it back as it was last saved, or mends its ties to the repository. Call it whenever the
 * agent wakes: on a sound worktree it starts no process. `created` means that the folder is new and needs its setup.
 */
export function ensureWorktree(worktree: WorkingTree, origin: Origin): Promise<{ created: boolean }> {
  return inOrder(worktree.top, async () => {
    const created = !isPresent(worktree);
    let saved = await lastSnapshot(worktree);
    if (!saved) saved = await adopt(worktree, await readCommit(worktree, origin.base));
    // The admin folder of a worktree that was deleted by hand may hold commits that no snapshot has seen.
    else if (!hasGitLink(worktree)) saved = await capture(worktree);
    if (created) await build(worktree, saved, origin);
    await register(worktree, saved);
    return { created };
  });
}

async function adopt(worktree: WorkingTree, base: Commit): Promise<Commit> {
  if (base.head) {
    await writeRef(worktree, refOf(worktree, "snapshot"), base.commit);
    return base;
  }
  const head = writeEmptyCommit(worktree, base);
  return extendRef(worktree, "snapshot", { tree: base.tree, head }, [base.commit, head]);
}

/** Puts the folder together out of sight and then renames it, so that one which exists is whole. */
async function build(worktree: WorkingTree, { tree }: Commit, { parent, sandboxed }: Origin): Promise<void> {
  const staged = { ...worktree, top: await stagingPath(worktree) };
  await Promise.all([removeAll(cachePath(worktree)), removeAll(worktree.gitDir)]);
  mkdirSync(staged.top);
  const output = await readRef(worktree, refOf(worktree, "output"));
  if (output) await withIndex(worktree, (index) => git(staged, ["read-tree", "--reset", "-u", output], { index }));
  await withIndex(worktree, async (index) => {
    await git(staged, ["read-tree", "--reset", "-u", tree], { index });
    renameSync(index, indexPath(worktree, tree));
  });
  if (isPresent(parent)) await copyDependencies(parent, worktree, staged.top, sandboxed);
  renameSync(staged.top, worktree.top);
}

/**
 * Writes the files of gitrepository-layout(5) that make the folder a worktree. `git worktree add` would cost three
 * processes, and fails when it meets the half-written admin folder of another.
 */
async function register(worktree: WorkingTree, saved: Commit): Promise<void> {
  const pointer = join(worktree.top, ".git");
  const ties = { commondir: "../..", gitdir: pointer };
  if (!entryAt(join(worktree.gitDir, "HEAD"))) {
    const head = saved.head ?? saved.commit;
    const admin = temporaryPath(worktree);
    mkdirSync(admin);
    for (const [name, text] of Object.entries(ties)) writeFileSync(join(admin, name), `${text}\n`);
    await writeHead(worktree, admin, head);
    await writeOwnIndex(worktree, join(admin, "index"), saved, head);
    await removeAll(worktree.gitDir);
    mkdirSync(dirname(worktree.gitDir), { recursive: true });
    renameSync(admin, worktree.gitDir);
  }
  const mend = (path: string, text: string) => {
    if (textAt(path) !== text && !entryAt(path)?.isDirectory()) writeWhole(path, `${text}\n`, temporaryPath(worktree));
  };
  for (const [name, text] of Object.entries(ties)) mend(join(worktree.gitDir, name), text);
  if (textAt(pointer) !== `gitdir: ${worktree.gitDir}` && !entryAt(pointer)?.isDirectory()) {
    writeWhole(pointer, `gitdir: ${worktree.gitDir}\n`, await stagingPath(worktree));
  }
}

async function writeHead(worktree: WorkingTree, admin: string, head: string): Promise<void> {
  if (!usesReftable(worktree)) return writeFileSync(join(admin, "HEAD"), `${head}\n`);
  writeFileSync(join(admin, "HEAD"), "ref: refs/heads/.invalid\n");
  writeFileSync(join(admin, "commondir"), `${worktree.commonDir}\n`);
  mkdirSync(join(admin, "reftable"));
  await git(worktree, [`--git-dir=${admin}`, "update-ref", "--no-deref", "HEAD", head]);
}

/** The agent's own index is at HEAD, so that its `git status` shows what was uncommitted in the parent. */
function writeOwnIndex(worktree: WorkingTree, path: string, saved: Commit, head: string): Promise<void> {
  return withIndex(worktree, async (index) => {
    await loadIndex(worktree, index, saved);
    const { tree } = await readCommit(worktree, head);
    if (tree !== saved.tree) await git(worktree, ["read-tree", "--reset", head], { index });
    copyIndex(index, path);
  });
}

/** Runs `setUp` unless it has succeeded since the worktree's folder was made. */
export function setUpOnce(worktree: WorkingTree, setUp: () => Promise<void>): Promise<void> {
  return inOrder(`set up ${worktree.top}`, async () => {
    const done = cachePath(worktree, "set-up");
    if (entryAt(done)) return;
    await setUp();
    writeFileSync(done, "");
  });
}

/** Whether the worktree was ever made. */
export async function wasMade(worktree: WorkingTree): Promise<boolean> {
  return isPresent(worktree) || (await lastSnapshot(worktree)) !== undefined;
}

/** Deletes a worktree without a look at what it holds. Its refs stay. */
export async function discard(worktree: WorkingTree): Promise<void> {
  const staging = await stagingPath(worktree);
  if (isPresent(worktree) && !throwAway(worktree)) renameSync(worktree.top, staging);
  await Promise.all([staging, worktree.gitDir, cachePath(worktree)].map(removeAll));
}

/**
 * Lends a throwaway worktree that holds `origin.base`, such as the `result` of a merge plan, to run a check in. Each
 * parent has one, so calls wait for each other, and the next call clears what a crash left.
 */
export function withScratchWorktree<T>(origin: Origin, use: (scratch: WorkingTree) => Promise<T>): Promise<T> {
  const scratch = worktreeOf(origin.parent, `${SCRATCH_PREFIX}${origin.parent.id}`);
  return inOrder(`scratch ${scratch.top}`, async () => {
    await discard(scratch);
    try {
      const files = await readCommit(scratch, origin.base);
      await build(scratch, files, origin);
      await register(scratch, files);
      return await use(scratch);
    } finally {
      await discard(scratch);
    }
  });
}

/** Clears what crashes left: scratch worktrees, half-made and half-removed ones, and temporary files. */
export async function sweepWorktrees(workspace: WorkingTree): Promise<void> {
  await emptyTrash(workspace);
  for (const path of await listFiles(cachePath(workspace), "")) {
    const file = cachePath(workspace, path);
    if (path.includes(".tmp") && Date.now() - (entryAt(file)?.ctimeMs ?? 0) > TEMPORARY_AGE_MS_MAX)
      await removeAll(file);
  }
  for (const name of await namesInWorktrees(workspace)) {
    const id = /^(?:\.staging-)?([\w-]+)$/.exec(name)?.[1];
    if (!id || id.startsWith("checkout")) continue;
    const worktree = worktreeOf(workspace, id);
    if (id.startsWith(SCRATCH_PREFIX)) await inOrder(`scratch ${worktree.top}`, () => discard(worktree));
    else if (id !== name) await inOrder(worktree.top, () => stagingPath(worktree));
  }
}

/** The worktrees that are on disk, whether or not an agent still owns them. */
export async function listWorktrees(workspace: WorkingTree): Promise<WorkingTree[]> {
  const ids = (await namesInWorktrees(workspace)).filter((name) => /^[\w-]+$/.test(name));
  return ids.filter((id) => !id.startsWith(SCRATCH_PREFIX)).map((id) => worktreeOf(workspace, id));
}

async function namesInWorktrees({ checkout }: WorkingTree): Promise<string[]> {
  const folder = join(checkout, WORKTREES);
  return entryAt(folder) ? readdir(folder) : [];
}
