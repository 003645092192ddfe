import { Refusal } from "../../base/refusal.ts";
import { git, repositoryOf } from "./git.ts";
import { mergeTrees, type Sides } from "./merge.ts";
import { readCommit, readRef } from "./objects.ts";
import { inOrder } from "./queue.ts";
import type { WorkingTree } from "./working-tree.ts";

/**
 * Makes the branch `name` from a child's work: its own commits, then one for the rest. `sides.base` is the snapshot
 * that it started from. What the parent had not committed then is left out, unless the work cannot be told apart from
 * it; `withUncommitted` says so. A branch that exists is never moved, and is accepted if it holds the same files.
 */
export function makeBranch(worktree: WorkingTree, name: string, sides: Sides, message: string) {
  return inOrder(worktree.top, async (): Promise<{ commit: string; withUncommitted: boolean }> => {
    const repository = repositoryOf(worktree);
    const ref = `refs/heads/${name}`;
    const valid = await git(repository, ["check-ref-format", "--normalize", ref], { answers: [1] });
    if (valid.trim() !== ref || name.startsWith("-") || name === "HEAD") {
      throw new Refusal("branch_name", `${JSON.stringify(name)} cannot name a git branch. Try one like fix/parser.`);
    }
    const { tree, head, withUncommitted } = await ownWork(worktree, sides);
    const existing = await readRef(worktree, ref);
    if (existing) {
      if ((await readCommit(worktree, existing)).tree === tree) return { commit: existing, withUncommitted };
      throw new Refusal("branch_exists", `The branch ${name} already exists. Choose another name.`);
    }
    const commit = head?.tree === tree ? head.commit : await commitAsUser(repository, tree, head?.commit, message);
    await git(repository, ["update-ref", ref, commit, ""]);
    return { commit, withUncommitted };
  });
}

async function ownWork(worktree: WorkingTree, sides: Sides) {
  const base = await readCommit(worktree, sides.base);
  const theirs = await readCommit(worktree, sides.theirs);
  const head = theirs.head ? await readCommit(worktree, theirs.head) : undefined;
  if (head && head.commit === base.head) {
    const { result, conflicts } = await mergeTrees(worktree, head, sides);
    if (conflicts.length === 0) return { tree: result.tree, head, withUncommitted: false };
  }
  const wasClean = base.head !== undefined && (await readCommit(worktree, base.head)).tree === base.tree;
  return { tree: theirs.tree, head, withUncommitted: !wasClean };
}

/** Commits under the user's name if git knows it. */
async function commitAsUser(repository: WorkingTree, tree: string, parent: string | undefined, message: string) {
  const known = await git(repository, ["var", "GIT_COMMITTER_IDENT"], { answers: [128] });
  const identity = known ? [] : ["-c", "user.name=Coppice", "-c", "user.email=coppice@localhost"];
  const args = [...identity, "commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree];
  return (await git(repository, args, { input: `${message}\n` })).trim();
}
