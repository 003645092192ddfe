// The repositories inside a workspace stay writable, since builds make and delete them. But `git status` above one
// runs what its settings name, so those that a command adds are taken out again, and so are its hooks.
import { readFileSync, readlinkSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, isInside, textAt } from "../../base/files.ts";
import { randomId } from "../../base/id.ts";
import { replaceSetting, settingsOf } from "../../host/local/git/config-file.ts";
import { resolveLinks } from "../../host/local/links.ts";
import { submodulesOf } from "../../host/local/sandbox/git-zones.ts";
import { hooksIn } from "../../permissions/sensitive-files.ts";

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

export class NestedRepositories {
  private readonly hadOwn: boolean;
  private readonly before: ControlFile[];

  /** `find` gives their `.git` entries. */
  constructor(
    private readonly root: string,
    private readonly find: () => string[],
  ) {
    this.hadOwn = entryAt(`${root}/.git`) !== undefined;
    this.before = this.read();
  }

  controlFiles(): string[] {
    return this.before.map(({ path }) => (basename(dirname(path)) === "hooks" ? dirname(path) : path));
  }

  /** Returns what it has turned off, in words. */
  async disarm(env: Env): Promise<string[]> {
    const known = new Set(this.before.map(({ digest }) => digest));
    const disarmed: string[] = [];
    for (const { path, bytes } of this.read().filter(({ digest }) => !known.has(digest))) {
      const name = relative(this.root, path);
      const unset = bytes && isConfig(path) ? await this.unsetNew(path, bytes, env) : undefined;
      if (unset) {
        disarmed.push(...unset.map((key) => `${key} in ${name}`));
        continue;
      }
      disarmed.push(`${name} (now ${relative(this.root, setAside(path))})`);
      const earlier = this.before.find((file) => file.path === path);
      if (earlier?.bytes) writeFileSync(path, earlier.bytes, { mode: earlier.mode, flag: "wx" });
    }
    return disarmed;
  }

  /** Returns the keys that it has taken out or put back, or nothing if the file could not be mended. */
  private async unsetNew(path: string, bytes: Buffer, env: Env): Promise<string[] | undefined> {
    const risky = [...(await settingsOf(bytes, env))].filter(([key]) => !HARMLESS.test(key));
    const configs = risky.length > 0 ? this.before.filter((file) => isConfig(file.path)) : [];
    const earlier = await Promise.all(configs.map((file) => settingsOf(file.bytes ?? Buffer.alloc(0), env)));
    const added = risky.filter(
      ([key, values]) => !earlier.some((settings) => Bun.deepEquals(settings.get(key), values)),
    );
    const own = earlier[configs.findIndex((file) => file.path === path)];
    for (const [key] of added) if (!(await replaceSetting(path, key, own?.get(key) ?? [], env))) return undefined;
    return added.map(([key]) => key);
  }

  private read(): ControlFile[] {
    const all = [...this.find(), ...(this.hadOwn ? [] : [`${this.root}/.git`])];
    const paths = all.filter((dotGit) => this.isWatched(dirname(dotGit))).flatMap((dotGit) => this.filesOf(dotGit));
    return [...new Set(paths)].flatMap(controlFileAt);
  }

  /** Follows the pointers that git would. */
  private filesOf(dotGit: string): string[] {
    const named = textAt(dotGit)?.replace(/^gitdir: /, "");
    const own = resolveLinks(named === undefined ? dotGit : resolve(dirname(dotGit), named));
    if (!this.isWatched(own)) return [dotGit];
    const common = resolveLinks(resolve(own, textAt(`${own}/commondir`) ?? "."));
    if (!this.isWatched(common)) return [`${own}/config.worktree`, `${own}/commondir`];
    // The sandbox itself holds the settings and hooks of the workspace's own repository and submodules.
    const isFixed = (folder: string) => this.hadOwn && isGitFolderOf(folder, `${this.root}/.git`);
    if (isFixed(own)) return [];
    const hooks = entryAt(`${common}/hooks`)?.isSymbolicLink() ? [`${common}/hooks`] : hooksIn(`${common}/hooks`);
    return [`${own}/config.worktree`, ...(isFixed(common) ? [] : [`${common}/config`, ...hooks])];
  }

  private isWatched(folder: string): boolean {
    return isInside(resolveLinks(folder), this.root);
  }
}

/** Whether it is `gitDir`, or that of one of its worktrees or submodules. Other folders in there are writable. */
function isGitFolderOf(folder: string, gitDir: string): boolean {
  if (folder === gitDir || dirname(folder) === `${gitDir}/worktrees`) return true;
  return isInside(folder, gitDir) && submodulesOf(gitDir).some((inner) => isGitFolderOf(folder, inner));
}

/** Gives a file a name that no program looks for, and returns that. */
export function setAside(path: string): string {
  const aside = `${path}.blocked-${randomId()}`;
  renameSync(path, aside);
  return aside;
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
