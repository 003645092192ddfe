import { join } from "node:path";
import { entryAt, textAt } from "../../base/files.ts";
import { listFiles } from "./files.ts";
import { fields, git, repositoryOf, withIndex, writeTree } from "./git.ts";
import { type Commit, existingCommits, extendRef, readHead, readRef, refOf } from "./objects.ts";
import { editedSubmodules, isDisposable, recordProvided, untouchedIn } from "./provided.ts";
import { inOrder } from "./queue.ts";
import { capture, lastSnapshot, loadIndex } from "./snapshot.ts";
import { isPresent, type WorkingTree } from "./working-tree.ts";
import { discard } from "./worktree.ts";

/** `reason` completes "kept because ...". */
export type Removal = { removed: true } | { removed: false; reason: string; files: string[] };

/** Usually made by a build, but not surely, so it is saved rather than thrown away. */
const OUTPUT = /(^|\/)(dist|build|out|target|coverage|htmlcov|test-results|playwright-report)\/|\.(log|o|class)$/;
const OUTPUT_BYTES_MAX = 50 * 2 ** 20;

/**
 * Frees a worktree if `ensureWorktree` could bring back all that matters. Take a snapshot first: any later edit keeps
 * it, and so does a new or edited ignored file, a huge file, a nested repository or an edit in a submodule.
 * Dependencies and caches do not. Nor does ignored build output, which is saved in `refs/coppice/<id>/output`.
 * That nothing is using the worktree is for the caller to know.
 */
export function removeWorktree(worktree: WorkingTree, { dryRun = false } = {}): Promise<Removal> {
  if (!worktree.isolated) throw new Error(`${worktree.top} is not a worktree that Coppice made`);
  return inOrder(worktree.top, async () => {
    const saved = await lastSnapshot(worktree);
    const present = isPresent(worktree);
    if (present && !saved) return { removed: false, reason: "no snapshot of it is under refs/coppice/", files: [] };
    const { unsaved, output } = present && saved ? await inspect(worktree, saved) : { unsaved: [], output: [] };
    if (unsaved.length > 0) return { removed: false, reason: "it holds files that are not saved", files: unsaved };
    if (dryRun) return { removed: true };
    if (output.length > 0 || (present && (await readRef(worktree, refOf(worktree, "output"))))) {
      const tree = await withIndex(worktree, (index) => writeTree(worktree, index, output));
      await extendRef(worktree, "output", { tree }, []);
    }
    if (saved) await keepCommits(worktree, saved);
    await discard(worktree);
    return { removed: true };
  });
}

/** What the agent made that its last snapshot lacks: the files that keep its worktree, and build output. */
export function besidesSnapshot(worktree: WorkingTree): Promise<{ unsaved: string[]; output: string[] }> {
  return inOrder(worktree.top, async () => {
    const saved = await lastSnapshot(worktree);
    if (saved && isPresent(worktree)) return inspect(worktree, saved);
    const output = await readRef(worktree, refOf(worktree, "output"));
    const names = output ? await git(repositoryOf(worktree), ["ls-tree", "-rz", "--name-only", output]) : "";
    return { unsaved: [], output: fields(names) };
  });
}

/** Runs `setUp`. The ignored files that it makes are no more the agent's work than those that were copied in. */
export async function providing(worktree: WorkingTree, setUp: () => Promise<void>): Promise<void> {
  const unsavedNow = () =>
    inOrder(worktree.top, async () => {
      const { unsaved, output } = await inspect(worktree, await capture(worktree));
      return new Set([...unsaved, ...output]);
    });
  const before = await unsavedNow();
  try {
    await setUp();
  } finally {
    recordProvided(worktree, worktree.top, [...(await unsavedNow()).difference(before)], []);
  }
}

async function inspect(worktree: WorkingTree, saved: Commit): Promise<{ unsaved: string[]; output: string[] }> {
  const { top } = worktree;
  const { edited, others } = await withIndex(worktree, async (index) => {
    await loadIndex(worktree, index, saved);
    const listed = fields(
      await git(worktree, ["ls-files", "-z", "-t", "--modified", "--others", "--directory"], { index }),
    );
    const pathOf = (entry: string) => entry.slice(2).replace(/\/$/, "");
    return {
      edited: listed.filter((entry) => !entry.startsWith("?")).map(pathOf),
      others: listed.filter((entry) => entry.startsWith("?")).map(pathOf),
    };
  });
  const isUntouched = untouchedIn(worktree);
  const found = await Promise.all(others.map((other) => listFiles(top, other, (path) => isDisposable(top, path))));
  const made = found.flat().filter((path) => !isUntouched(path));
  const isOutput = (path: string) => OUTPUT.test(path) && !/(^|\/)\.(git|env)\b/.test(path);
  const outputBytes = made.filter(isOutput).reduce((sum, path) => sum + (entryAt(join(top, path))?.size ?? 0), 0);
  const output = outputBytes > OUTPUT_BYTES_MAX ? [] : made.filter(isOutput);
  const unsaved = [
    ...edited,
    ...made
      .filter((path) => output.length === 0 || !isOutput(path))
      .map((path) => path.replace(/\/\.git\/.*/s, "/.git")),
    ...others.filter((path) => path.includes("\ufffd")),
    ...(entryAt(join(top, ".git"))?.isDirectory() ? [".git"] : []),
    ...(await editedSubmodules(worktree)),
  ];
  return { unsaved: [...new Set(unsaved)], output };
}

/** HEAD and its log go with the worktree, and may be all that names a commit of the agent's. */
async function keepCommits(worktree: WorkingTree, saved: Commit): Promise<void> {
  if ((await readHead(worktree, saved.head)) !== saved.head) await capture(worktree);
  const logged = textAt(join(worktree.gitDir, "logs/HEAD"))?.match(/(?<=^\w+ )\w+/gm) ?? [];
  const commits = await existingCommits(worktree, logged);
  if (commits.length > 0) await extendRef(worktree, "commits", saved, commits);
}
