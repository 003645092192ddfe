import { copyFileSync, rmSync, utimesSync } from "node:fs";
import type { Env } from "../../base/env.ts";
import { entryAt } from "../../base/files.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { temporaryPath, type WorkingTree } from "./working-tree.ts";

/** Overrides the settings that would start a program, hide a change or keep a private index from standing alone. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "index.sparse=false",
  "submodule.recurse=false",
  "merge.directoryRenames=false",
].flatMap((setting) => ["-c", setting]);

/** Variables that say where git and the user's settings are. The others could point it at another repository. */
const INHERITED = /^(?!GIT_)|^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|EXEC_PATH)$/;

interface Options {
  /** A private index. */
  index?: string;
  input?: string;
  /** Exit codes besides 0 that are an answer, not a failure. */
  answers?: number[];
}

/**
 * Runs git in a workspace and returns its output. In a worktree of ours, git is given the main repository and the
 * files, and so never reads the `.git` file or the admin folder, which an agent may have rewritten.
 */
export async function git(workspace: WorkingTree, args: string[], options: Options = {}): Promise<string> {
  const child = start(workspace, args, options);
  const [output, errors, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code === 0 || options.answers?.includes(code)) return output;
  const cause = errors.trim() || `exit code ${code}`;
  throw new Refusal(
    "git_failed",
    `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && arg[0] !== "-")} failed in ${workspace.top}: ${cause}\nCheck that \`git status\` works there, with git 2.38 or later.`,
  );
}

/** Whether git's settings name a filter or a merge driver, the only programs that our calls of git can start. */
export function hasFilters({ checkout, env }: WorkingTree): boolean {
  const ask = (...args: string[]) =>
    Bun.spawnSync(["git", ...SETTINGS, ...args], { cwd: checkout, env: inheritedFrom(env) });
  const settings = fields(
    ask("config", "-z", "--name-only", "--get-regexp", "^(filter\\.|merge\\..*\\.driver$)").stdout.toString(),
  );
  if (settings.some((name) => !name.startsWith("filter.lfs."))) return true;
  // Git LFS is set up for whole machines, so it counts only where the repository uses it.
  return settings.length > 0 && ask("grep", "-q", "--untracked", "filter=lfs", "--", "*.gitattributes").success;
}

function inheritedFrom(env: Env): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name)));
}

function start(workspace: WorkingTree, args: string[], { index, input }: Options) {
  const env = inheritedFrom(workspace.env);
  if (workspace.isolated) Object.assign(env, { GIT_DIR: workspace.commonDir, GIT_WORK_TREE: workspace.top });
  if (index) env.GIT_INDEX_FILE = index;
  try {
    return Bun.spawn(["git", ...SETTINGS, ...args], {
      cwd: workspace.top,
      env: { ...env, GIT_TERMINAL_PROMPT: "0" },
      stdin: input ? Buffer.from(input) : "ignore",
      stderr: "pipe",
    });
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    throw new Refusal("git_missing", `Cannot run git in ${workspace.top}. Check the folder, and that git is on PATH.`);
  }
}

/** For commands that need only objects and refs, which outlive a worktree's folder. */
export function repositoryOf(workspace: WorkingTree): WorkingTree {
  return workspace.isolated ? { ...workspace, top: workspace.checkout } : workspace;
}

/** Splits the output of `-z`. */
export function fields(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** The input of `-z --stdin`. */
export function joinFields(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

/** Lends a path for an index. It is new each time, so the lock of a git that was killed never stands in the way. */
export async function withIndex<T>(workspace: WorkingTree, use: (index: string) => Promise<T>): Promise<T> {
  const index = temporaryPath(workspace);
  try {
    return await use(index);
  } finally {
    rmSync(index, { force: true });
  }
}

/** Returns false if there is no index to copy. */
export function copyIndex(from: string, to: string): boolean {
  const stat = entryAt(from);
  if (!stat) return false;
  copyFileSync(from, to);
  // Git trusts a file's cached state only if it is older than the index, so the copy must not look newer.
  utimesSync(to, stat.atime, Math.floor(stat.mtimeMs / 1000));
  return true;
}

/** Records the present state of `paths` in `index`, ignored or not, and returns the tree that it then holds. */
export async function writeTree(workspace: WorkingTree, index: string, paths: string[]): Promise<string> {
  if (paths.length > 0) {
    const args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    await git(workspace, args, { index, input: joinFields(paths) });
  }
  return (await git(workspace, ["write-tree"], { index })).trim();
}
