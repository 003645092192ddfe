// The one thing that Coppice adds to the user's repository: a branch that a person asked for.
import { cpSync, mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { entryAt } from "../../base/files.ts";
import { Refusal } from "../../base/refusal.ts";
import { gitFoldersOf, withSubmodules } from "../../host/local/sandbox/git-zones.ts";
import { renamesIn } from "../patches.ts";
import { foldersAbove, withinAny } from "../snapshots/disk.ts";
import {
  committedIds,
  fields,
  git,
  gitPathOf,
  headOf,
  joinFields,
  type Repository,
  resolveRevision,
} from "../snapshots/git.ts";
import { applyChanges } from "../snapshots/merge.ts";
import { readFiles } from "../snapshots/read.ts";
import { type Change, difference, pathsOf, sideOf } from "../snapshots/versions.ts";
import { borrowing, keepObjects } from "./history.ts";
import type { Storage } from "./storage.ts";

export interface BranchWork {
  /** The worktree's own repository. Absent for work in the user's checkout. */
  gitDir?: string;
  /** The commit that the work began from. */
  start?: string;
  changes: Change[];
}

export interface BranchRequest extends BranchWork {
  name: string;
  /** Of the commit that holds what the child did not commit. */
  message: string;
  /** The `contentId` that a person agreed to. */
  shown?: string;
}

export interface Branched {
  /** Names its files and the commits that it is made on. */
  contentId: string;
  /** A renamed one is named once. */
  files: string[];
  /** Files that are no part of the work, but are in the child's commits. If there are any, those commits are not used. */
  strayCommitted: string[];
  /** It holds uncommitted changes of the parent's, which the work could not be told apart from. */
  withUncommitted: boolean;
  /** The changed files that lie in submodules, and so belong on no branch of this repository. */
  inSubmodules: string[];
  /** The submodules that get a branch too, for the commits that only the child has. */
  submodules: string[];
}

async function prepare(users: Repository, { name, gitDir, start, changes }: BranchRequest) {
  const ref = `refs/heads/${name}`;
  const valid = await git(users, ["check-ref-format", "--normalize", ref], { answers: [1] });
  if (valid.trim() !== ref || name.startsWith("-") || name === "HEAD") {
    throw new Refusal("branch_name", `${JSON.stringify(name)} cannot name a git branch. Try one like fix/parser.`);
  }
  if (!gitDir) return { ref, head: start, strayCommitted: [] };
  const own = { gitDir, env: users.env };
  const head = await headOf(own);
  const committed = head && head !== start ? await committedBetween(own, start, head) : new Set<string>();
  // A push would publish these unseen: a file of the parent's own, or one that was deleted again. A folder here
  // is a submodule.
  const strayCommitted = [
    ...committed.difference(new Set(changes.flatMap(({ path }) => [path, ...foldersAbove(path)]))),
  ];
  return { ref, head: strayCommitted.length > 0 ? start : head, strayCommitted };
}

/** Every path that a commit on the way from `start` to `head` changes, whichever way that goes. */
async function committedBetween(own: Repository, start: string | undefined, head: string): Promise<Set<string>> {
  const commits = await git(own, ["rev-list", start ? `${start}...${head}` : head]);
  const query = ["diff-tree", "--stdin", "--root", "-c", "-r", "-z", "--no-commit-id", "--name-only"];
  return new Set(fields(await git(own, query, { input: commits })));
}

/** What `makeBranch` would make. The objects go in a scratch folder, so the user's repository gains none. */
export async function previewBranch(storage: Storage, users: Repository, request: BranchRequest): Promise<Branched> {
  const { head, strayCommitted } = await prepare(users, request);
  using scratch = storage.scratch();
  const own = await gitPathOf(users, "objects");
  const apart = { ...users, variables: { ...users.variables, GIT_OBJECT_DIRECTORY: scratch.path } };
  const repository = borrowing(apart, own, ...(request.gitDir ? [join(request.gitDir, "objects")] : []));
  const submodules = (await submodulesAhead(users, request)).map(({ name }) => name);
  return { ...(await treeOf(storage, repository, { ...request, head })), strayCommitted, submodules };
}

/** A child's own commits, then one for the rest. A branch that exists is never moved, but may hold the same files. */
export async function makeBranch(storage: Storage, users: Repository, request: BranchRequest): Promise<Branched> {
  const { name, message, gitDir, shown } = request;
  const { ref, head, strayCommitted } = await prepare(users, request);
  const repository = gitDir ? borrowing(users, join(gitDir, "objects")) : users;
  if (gitDir) await copyLargeFiles(gitDir, users);
  const { tree, ...rest } = await treeOf(storage, repository, { ...request, head });
  const ahead = await submodulesAhead(users, request);
  const branched = { ...rest, strayCommitted, submodules: ahead.map(({ name }) => name) };
  if (shown !== undefined && shown !== branched.contentId)
    throw new Refusal("work_changed", "The work has changed since you saw it, so no branch was made. Look again.");
  const treeAt = (commit: string) => resolveRevision(repository, `${commit}^{tree}`);
  const existing = await treeAt(ref);
  // With other commits, it is not what was shown, whatever its files.
  if (existing === tree && (await isAtMostOneCommitOn(repository, ref, head))) return branched;
  if (existing) throw new Refusal("branch_exists", `The branch ${name} already exists. Choose another name.`);
  for (const submodule of ahead) {
    if (await resolveRevision(submodule.repository, ref))
      throw new Refusal(
        "branch_exists",
        `The branch ${name} already exists in ${submodule.name}. Choose another name.`,
      );
  }
  const commit = head && (await treeAt(head)) === tree ? head : await commitAsUser(repository, tree, head, message);
  for (const { repository, tip } of ahead) {
    await keepObjects(repository, [tip]);
    await git(repository, ["update-ref", ref, tip, ""]);
  }
  await keepObjects(repository, [commit]);
  await git(users, ["update-ref", ref, commit, ""]);
  return branched;
}

/** The user's submodules that no ref gives the commit which the child has checked out there. Each borrows its objects. */
async function submodulesAhead({ workTree = "", env }: Repository, { gitDir }: BranchWork) {
  const usersGitDir = gitFoldersOf(workTree)?.own;
  if (!gitDir || !usersGitDir) return [];
  const ahead: { name: string; repository: Repository; tip: string }[] = [];
  for (const own of withSubmodules(gitDir).slice(1)) {
    const path = relative(gitDir, own);
    const tip = await headOf({ gitDir: own, env });
    if (!tip || !entryAt(join(usersGitDir, path, "HEAD"))) continue;
    const repository = borrowing({ gitDir: join(usersGitDir, path), env }, join(own, "objects"));
    const isNew = await git(repository, ["rev-list", "--max-count=1", tip, "--not", "--all"]);
    if (isNew) ahead.push({ name: path.replaceAll(/(?<=^|\/)modules\//g, ""), repository, tip });
  }
  return ahead;
}

async function isAtMostOneCommitOn(repository: Repository, ref: string, head: string | undefined): Promise<boolean> {
  return Number(await git(repository, ["rev-list", "--count", head ? `${head}..${ref}` : ref])) <= 1;
}

/** Git reads the changed files from a scratch folder, so that line endings and filters are as for any commit. */
async function treeOf(storage: Storage, users: Repository, work: BranchWork & { head?: string }) {
  const { start, head } = work;
  using scratch = storage.scratch();
  const files = { top: join(scratch.path, "files"), snapshots: storage.snapshots };
  const variables = { ...users.variables, GIT_INDEX_FILE: join(scratch.path, "index") };
  const repository = { ...users, workTree: files.top, variables };
  const run = (args: string[], paths: string[] = []) =>
    git(repository, ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", ...args], {
      input: joinFields(paths),
    });
  mkdirSync(files.top);
  await run(["read-tree", head ?? "--empty"]);
  const entries = fields(await run(["ls-files", "-z", "--stage"]));
  const pathOf = (entry: string) => entry.slice(entry.indexOf("\t") + 1);
  const isInSubmodule = withinAny(entries.filter((entry) => entry.startsWith("160000")).map(pathOf));
  const changes = work.changes.filter(({ path }) => !isInSubmodule(path));
  const paths = pathsOf(changes);
  const tracked = new Set(entries.map(pathOf));
  await run(
    ["checkout-index", "-z", "--stdin"],
    paths.filter((path) => tracked.has(path)),
  );

  const isOwnWork = head === start && (await applyChanges(files, changes)).kind === "applied";
  if (!isOwnWork) {
    const committed = await readFiles(storage.snapshots, files.top, paths);
    await applyChanges(files, difference(committed.files, sideOf(changes, "after")));
  }
  await run(["update-index", "--force-remove", "-z", "--stdin"], pathsOf(changes.filter(({ after }) => !after)));
  await run(
    ["update-index", "--add", "--replace", "-z", "--stdin"],
    [...sideOf(changes, "after").keys()].filter((path) => entryAt(join(files.top, path))),
  );
  const renamed = await renamesIn(storage.snapshots, changes);
  const tree = (await run(["write-tree", "--missing-ok"])).trim();
  return {
    tree,
    contentId: `${tree}-${head ?? "first"}`,
    files: paths.filter((path) => !renamed.has(path)),
    withUncommitted: head === start ? !isOwnWork : await beganUncommitted(users, start, changes),
    inSubmodules: pathsOf(work.changes).filter(isInSubmodule),
  };
}

/** Whether a changed file was not as it is in the commit `start` when the work began. */
async function beganUncommitted(users: Repository, start: string | undefined, changes: Change[]): Promise<boolean> {
  const committed = start ? await committedIds(users, start) : undefined;
  return changes.some(({ path, before }) => committed?.get(path) !== before?.id);
}

/** A commit names its Git LFS files, and does not hold them. */
async function copyLargeFiles(gitDir: string, users: Repository): Promise<void> {
  if (!entryAt(join(gitDir, "lfs/objects"))?.isDirectory()) return;
  const common = (await git(users, ["rev-parse", "--path-format=absolute", "--git-common-dir"])).trim();
  const filter = (path: string) => !entryAt(path)?.isSymbolicLink();
  cpSync(join(gitDir, "lfs/objects"), join(common, "lfs/objects"), { recursive: true, force: false, filter });
}

/** Commits under the user's name if git knows it. */
async function commitAsUser(repository: Repository, tree: string, parent: string | undefined, message: string) {
  const known = await git(repository, ["var", "GIT_COMMITTER_IDENT"], { answers: [128] });
  const identity = known ? [] : ["-c", "user.name=Coppice", "-c", "user.email=coppice@localhost"];
  const args = [...identity, "commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree];
  return (await git(repository, args, { input: `${message}\n` })).trim();
}
