// What could run a program in a workspace before a command began, and the turning off of what has come since.
import { dirname, relative } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, isInside, twinOf } from "../../base/files.ts";
import { loadJson } from "../../config/json.ts";
import { resolveLinks } from "../../host/local/links.ts";
import type { Scope } from "../../permissions/access.ts";
import { guardedFilesIn, nestedRepositoriesIn } from "../../permissions/sensitive-files.ts";
import { NestedRepositories, type RepositoriesState } from "./nested-repositories.ts";
import { setAside } from "./set-aside.ts";

/** Claude Code makes settings.local.json with these when its user answers a prompt, which may be during a command. */
const CLAUDE_ANSWERS = ["permissions", "enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers"];
/** All that is needed to find git and its settings. */
const VARIABLES = ["PATH", "HOME", "XDG_CONFIG_HOME"];

type Folders = Pick<Scope, "root" | "directory" | "checkout">;

/** Plain data with no secret of the tree's, so that another process can use it. */
export interface Baseline extends Folders {
  env: Env;
  guarded: string[];
  /** The command's text names these as edits, so they have been judged. */
  approved: string[];
  repositories: RepositoriesState;
}

export function takeBaseline(
  { root, directory, checkout }: Folders,
  env: Env,
  { approved, mayWriteGit }: { approved: string[]; mayWriteGit: boolean },
): Baseline {
  const folders = { root, directory, checkout };
  return {
    ...folders,
    env: Object.fromEntries(VARIABLES.flatMap((name) => (env[name] ? [[name, env[name]]] : []))),
    guarded: guardedFilesIn(folders, env),
    approved,
    repositories: repositoriesOf(folders).state(mayWriteGit),
  };
}

export function isApproved(path: string, { approved }: Baseline): boolean {
  return approved.some((named) => isInside(named, path));
}

/** This and the next return what they have turned off, in words. */
export function disarmRepositories(baseline: Baseline): Promise<string[]> {
  return repositoriesOf(baseline).disarm(baseline.repositories, baseline.env);
}

export async function disarmNewFiles(baseline: Baseline, wasCheckedOut?: (path: string) => Promise<boolean>) {
  const { root, env, guarded } = baseline;
  const disarmed: string[] = [];
  for (const path of guardedFilesIn(baseline, env)) {
    const isOutOfReach = !isInside(path, root) || isInside(path, `${root}/.git`);
    if (isOutOfReach || guarded.includes(path) || isApproved(path, baseline)) continue;
    // It may have gone with a link that was set aside.
    if (!entryAt(path) || holdsOnlyAnswers(path) || (await wasCheckedOut?.(path))) continue;
    disarmed.push(turnOff(path, root));
  }
  return disarmed;
}

export function turnOff(path: string, root: string): string {
  const planted = lastInside(path, root);
  return `${relative(root, planted)} (now ${relative(root, setAside(planted))})`;
}

function repositoriesOf({ root, checkout }: Folders): NestedRepositories {
  return new NestedRepositories(root, () => nestedRepositoriesIn(checkout).map((path) => twinOf(path, checkout, root)));
}

/** `path`, or the link by which it leaves the workspace. What lies behind that is somebody else's file. */
function lastInside(path: string, root: string): string {
  const folder = dirname(path);
  return folder === root || isInside(resolveLinks(folder), root) ? path : lastInside(folder, root);
}

function holdsOnlyAnswers(path: string): boolean {
  const file = path.endsWith("/settings.local.json") && loadJson(path);
  return file ? !file.problem && Object.keys(file.fields).every((key) => CLAUDE_ANSWERS.includes(key)) : false;
}
