import type { Env } from "../../base/env.ts";
import { textAt } from "../../base/files.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";

/** Overrides the settings that would start a program. An agent may have written those of a nested repository. */
const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "gc.auto=0"].flatMap(
  (setting) => ["-c", setting],
);

/** Variables that say where git and the user's settings are. The others could point it at another repository. */
const INHERITED = /^(?!GIT_)|^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|EXEC_PATH)$/;

/** A repository, and how to run git on it. */
export interface Repository {
  gitDir: string;
  /** The working files, for a command that looks at any. */
  workTree?: string;
  env: Env;
  /** Git's own variables, such as a private index. */
  variables?: Env;
  /** The program that git must be started through, with its arguments. */
  launcher?: string[];
}

interface Options {
  input?: string | Uint8Array;
  /** Exit codes besides 0 that are an answer, not a failure. */
  answers?: number[];
}

export async function git(repository: Repository, args: string[], { input, answers }: Options = {}): Promise<string> {
  const child = startGit(repository, args, input === undefined ? "ignore" : Buffer.from(input));
  const [output] = await Promise.all([child.stdout.text(), gitEnded(child, answers)]);
  return output;
}

/** It never fetches: a partial clone would otherwise download whatever it is asked about. */
export function startGit<In extends "pipe" | "ignore" | Buffer | number>(
  repository: Repository,
  args: string[],
  stdin: In,
) {
  const { gitDir, workTree, env, variables, launcher = [] } = repository;
  const cwd = workTree ?? "/";
  try {
    return Bun.spawn([...launcher, "git", ...SETTINGS, ...args], {
      cwd,
      env: {
        ...Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name))),
        ...{ GIT_DIR: gitDir, GIT_WORK_TREE: workTree, GIT_ALLOW_PROTOCOL: "none", GIT_TERMINAL_PROMPT: "0" },
        ...variables,
      },
      stdin,
      stderr: "pipe",
    });
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    throw new Refusal("git_missing", `Cannot run git in ${cwd}. Check the folder, and that git is on PATH.`);
  }
}

export async function gitEnded(child: { stderr: ReadableStream; exited: Promise<number> }, answers: number[] = []) {
  const [errors, code] = await Promise.all([child.stderr.text(), child.exited]);
  if (code === 0 || answers.includes(code)) return;
  const cause = errors.trim() || `exit code ${code}`;
  throw new Refusal("git_failed", `git failed: ${cause}\nCheck that \`git status\` works, with git 2.38 or later.`);
}

/** Splits the output of `-z`. */
export function fields(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** The input of `-z --stdin`. */
export function joinFields(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

/** The id of the object that `revision` names. Undefined if there is none, or git cannot read the repository. */
export async function resolveRevision(repository: Repository, revision: string): Promise<string | undefined> {
  const id = await git(repository, ["rev-parse", "--quiet", "--verify", revision], { answers: [1, 128] });
  return id.trim() || undefined;
}

/** The commit that is checked out, if there is one yet. */
export async function headOf(repository: Repository): Promise<string | undefined> {
  // Starting git is a third of a small spawn, and the branch that is checked out nearly always has a file of its own.
  const branch = /^ref: (refs\/heads\/(?!.*\.\.).+)/.exec(textAt(`${repository.gitDir}/HEAD`) ?? "")?.[1];
  const tip = branch && textAt(`${repository.gitDir}/${branch}`);
  return tip && /^([\da-f]{40}|[\da-f]{64})$/.test(tip) ? tip : resolveRevision(repository, "HEAD");
}

/** Where the repository keeps `name`, such as `objects`. */
export async function gitPathOf(repository: Repository, name: string): Promise<string> {
  return (await git(repository, ["rev-parse", "--path-format=absolute", "--git-path", name])).trim();
}

/** The id of each file in `commit`, by path: of all, or of those at `paths`. Empty if the commit cannot be read. */
export async function committedIds(repository: Repository, commit: string, paths: string[] = []) {
  const query = ["--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", ...paths];
  const lines = (await git(repository, query, { answers: [128] })).matchAll(/ (\w+)\t([^\0]+)\0/g);
  return new Map(lines.map(([, id, path]) => [path, id]));
}
