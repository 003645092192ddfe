// The repositories inside a workspace stay writable, since builds make and delete them. But `git status` above one
// runs what its settings name, so those that a command adds are taken out again, and so are its hooks.
import { readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, isInside, textAt } from "../../base/files.ts";
import { replaceSetting, settingsOf } from "../../host/local/git/config-file.ts";
import { resolveLinks } from "../../host/local/links.ts";
import { gitFoldersOf, submodulesOf, withSubmodules } from "../../host/local/sandbox/git-zones.ts";
import { hooksIn } from "../../permissions/sensitive-files.ts";
import { disarmPlan, type PlanFile, planFilesIn } from "./rebases.ts";
import { setAside } from "./set-aside.ts";

const FILE_BYTES_MAX = 1 << 20;
/** What `init`, `clone` and daily work set. None of it names a program or another file of settings. */
const HARMLESS = new RegExp(
  `^(${[
    "core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|worktree|sparsecheckout\\w*)",
    "(user|branch|extensions|advice|color|pull|push|fetch|index|pack|rerere)\\..+",
    "remote\\..+\\.(url|pushurl|fetch|push|promisor|partialclonefilter|tagopt|mirror|prune|gh-resolved)",
    "submodule\\.(.+\\.)?(url|active|branch)",
    "(commit|tag)\\.gpgsign|gc\\.auto|maintenance\\.auto|init\\.defaultbranch|lfs\\.(repositoryformatversion|.*\\.access)",
  ].join("|")})$`,
);

/** A config, a hook, or a pointer that leads git to them in a place that is not watched. */
interface ControlFile {
  path: string;
  /** Equal for equal files, so that a repository may be moved or copied. */
  digest: string;
  /** Absent for a link, and for what is too large to hold. */
  bytes?: Buffer;
  mode: number;
}

export interface RepositoriesState {
  /** The workspace had a repository of its own. */
  hadOwn: boolean;
  /** The plans of that one, and of its submodules, count too. */
  withOwnPlans: boolean;
  files: ControlFile[];
  plans: PlanFile[];
}

export class NestedRepositories {
  /** `find` gives their `.git` entries. */
  constructor(
    private readonly root: string,
    private readonly find: () => string[],
  ) {}

  state(withOwnPlans: boolean, hadOwn = entryAt(`${this.root}/.git`) !== undefined): RepositoriesState {
    const all = [...this.find(), ...(hadOwn ? [] : [`${this.root}/.git`])];
    const nested = all.filter((dotGit) => this.isWatched(dirname(dotGit)));
    const paths = nested.flatMap((dotGit) => this.filesOf(dotGit, hadOwn));
    const own = withOwnPlans && gitFoldersOf(this.root)?.own;
    const gitFolders = [...(own ? withSubmodules(own) : []), ...nested.map(gitFolderOf).filter(this.isWatched)];
    return {
      hadOwn,
      withOwnPlans,
      files: [...new Set(paths)].flatMap(controlFileAt),
      plans: [...new Set(gitFolders)].flatMap(planFilesIn),
    };
  }

  /** Turns off what has come since `before`, and returns that in words. */
  async disarm(before: RepositoriesState, env: Env): Promise<string[]> {
    const { files, plans } = this.state(before.withOwnPlans, before.hadOwn);
    const known = new Set(before.files.map(({ digest }) => digest));
    const disarmed = plans.flatMap((plan) => disarmPlan(plan, before.plans, this.root));
    for (const { path, bytes } of files.filter(({ digest }) => !known.has(digest))) {
      const name = relative(this.root, path);
      const unset = bytes && isConfig(path) ? await unsetNew(path, bytes, before.files, env) : undefined;
      if (unset) {
        disarmed.push(...unset.map((key) => `${key} in ${name}`));
        continue;
      }
      disarmed.push(`${name} (now ${relative(this.root, setAside(path))})`);
      const earlier = before.files.find((file) => file.path === path);
      if (earlier?.bytes) writeFileSync(path, earlier.bytes, { mode: earlier.mode, flag: "wx" });
    }
    return disarmed;
  }

  /** Follows the pointers that git would. */
  private filesOf(dotGit: string, hadOwn: boolean): string[] {
    const own = gitFolderOf(dotGit);
    if (!this.isWatched(own)) return [dotGit];
    const common = resolveLinks(resolve(own, textAt(`${own}/commondir`) ?? "."));
    if (!this.isWatched(common)) return [`${own}/config.worktree`, `${own}/commondir`];
    // The sandbox itself holds the settings and hooks of the workspace's own repository and submodules.
    const isFixed = (folder: string) => hadOwn && isGitFolderOf(folder, `${this.root}/.git`);
    if (isFixed(own)) return [];
    const hooks = entryAt(`${common}/hooks`)?.isSymbolicLink() ? [`${common}/hooks`] : hooksIn(`${common}/hooks`);
    return [`${own}/config.worktree`, ...(isFixed(common) ? [] : [`${common}/config`, ...hooks])];
  }

  private readonly isWatched = (folder: string) => isInside(resolveLinks(folder), this.root);
}

/** What to make read-only, so that the control files stay as they are. */
export function controlPathsOf({ files }: RepositoriesState): string[] {
  return files.map(({ path }) => (basename(dirname(path)) === "hooks" ? dirname(path) : path));
}

/** Returns the keys that it has taken out or put back, or nothing if the file could not be mended. */
async function unsetNew(path: string, bytes: Buffer, before: ControlFile[], env: Env): Promise<string[] | undefined> {
  const risky = [...(await settingsOf(bytes, env))].filter(([key]) => !HARMLESS.test(key));
  const configs = risky.length > 0 ? before.filter((file) => isConfig(file.path)) : [];
  const earlier = await Promise.all(configs.map((file) => settingsOf(file.bytes ?? Buffer.alloc(0), env)));
  const added = risky.filter(([key, values]) => !earlier.some((settings) => Bun.deepEquals(settings.get(key), values)));
  const own = earlier[configs.findIndex((file) => file.path === path)];
  for (const [key] of added) if (!(await replaceSetting(path, key, own?.get(key) ?? [], env))) return undefined;
  return added.map(([key]) => key);
}

function gitFolderOf(dotGit: string): string {
  const named = textAt(dotGit)?.replace(/^gitdir: /, "");
  return resolveLinks(named === undefined ? dotGit : resolve(dirname(dotGit), named));
}

/** Whether it is `gitDir`, or that of one of its worktrees or submodules. Other folders in there are writable. */
function isGitFolderOf(folder: string, gitDir: string): boolean {
  if (folder === gitDir || dirname(folder) === `${gitDir}/worktrees`) return true;
  return isInside(folder, gitDir) && submodulesOf(gitDir).some((inner) => isGitFolderOf(folder, inner));
}

function isConfig(path: string): boolean {
  return /\/config(\.worktree)?$/.test(path);
}

function controlFileAt(path: string): ControlFile[] {
  const entry = entryAt(path);
  if (!entry) return [];
  const bytes = entry.isFile() && entry.size <= FILE_BYTES_MAX ? readFileSync(path) : undefined;
  const content = bytes ?? (entry.isSymbolicLink() ? readlinkSync(path) : `${entry.ino} ${entry.ctimeMs}`);
  return [{ path, bytes, mode: entry.mode, digest: `${basename(path)} ${Bun.SHA256.hash(content, "hex")}` }];
}
