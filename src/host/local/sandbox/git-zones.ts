// How much of a repository's `.git` a sandboxed command may write.
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { entryAt, isInside, textAt } from "../../../base/files.ts";
import type { SandboxPolicy } from "../../commands.ts";
import { resolveLinks } from "../links.ts";
import { readOnlyZones, writableZones, type Zone } from "./zones.ts";

/** `own` holds a working tree's HEAD and index, `common` what all share. In a main checkout they are one. */
interface GitFolders {
  own: string;
  common: string;
}

/** An agent may have written the `.git` file of a folder that had none, so it is believed only if git's records agree. */
export function gitFoldersOf(root: string): GitFolders | undefined {
  const dotGit = `${root}/.git`;
  const entry = entryAt(dotGit);
  if (entry?.isDirectory()) return { own: dotGit, common: dotGit };
  if (!entry?.isFile()) return undefined;
  const own = resolveLinks(resolve(root, textAt(dotGit)?.replace(/^gitdir: /, "") ?? ""));
  if (isInside(own, root)) return undefined;
  const common = dirname(dirname(own));
  const isLinked = basename(dirname(own)) === "worktrees" && resolve(own, textAt(`${own}/gitdir`) ?? "") === dotGit;
  if (isLinked) return existsSync(`${common}/HEAD`) ? { own, common } : undefined;
  const submodule = /^[ \t]*worktree = (.*)$/m.exec(textAt(`${own}/config`) ?? "")?.[1];
  return submodule && resolve(own, submodule) === root ? { own, common: own } : undefined;
}

/** The zones that let an agent commit. Everything that tells the host's git what to run or where to look stays fixed. */
export function commitZones({ own, common }: GitFolders, policy: SandboxPolicy, others: Zone[]): Zone[] {
  const { git, network } = policy;
  const readOnly = [`${own}/commondir`, `${own}/gitdir`, `${own}/config.worktree`, `${own}/modules`];
  const writable = [own, common];
  // What does not exist cannot be made read-only.
  if (/worktreeconfig/i.test(textAt(`${common}/config`) ?? "")) appendFileSync(`${own}/config.worktree`, "");
  mkdirSync(`${common}/hooks`, { recursive: true });
  if (git === "private") mkdirSync(`${common}/modules`, { recursive: true });
  for (const name of ["hooks", "worktrees", "modules", "config", "config.worktree", "commondir", "objects/info"])
    readOnly.push(`${common}/${name}`);
  if (git === "shared") {
    writable.push(`${common}/objects`, `${common}/refs`);
    // Packs hold nearly all history. Only a fetch has reason to add one.
    if (!network) readOnly.push(`${common}/objects/pack`);
  }
  const opened = writableZones(writable);
  const zones = [...opened, ...readOnlyZones(readOnly, [...others, ...opened])];
  // An agent may commit in the submodules of its private repository too, on the same terms.
  for (const folder of git === "private" ? submodulesOf(own) : []) {
    if (!entryAt(`${folder}/commondir`)) writeFileSync(`${folder}/commondir`, ".\n");
    zones.push(...commitZones({ own: folder, common: folder }, policy, [...others, ...zones]));
  }
  return zones;
}

/** The git folders of a repository's own submodules. Their names may hold slashes. No symlink is followed. */
export function submodulesOf(gitDir: string): string[] {
  const search = (folder: string): string[] => {
    if (!entryAt(folder)?.isDirectory()) return [];
    // The agent can write inside one, so it is known by what the agent cannot take away.
    if (entryAt(`${folder}/config`)?.isFile()) return [folder];
    return readdirSync(folder).flatMap((name) => search(`${folder}/${name}`));
  };
  return search(`${gitDir}/modules`);
}

export function withSubmodules(gitDir: string): string[] {
  return [gitDir, ...submodulesOf(gitDir).flatMap(withSubmodules)];
}

/**
 * Git follows a `commondir` file to another config, and a main `.git` has none that could be made read-only. So while
 * it is writable it holds one that leads to itself.
 */
export class CommonDirPins {
  /** How many commands rely on each such file. */
  private readonly counts = new Map<string, number>();

  /** Returns the function that takes the file away. */
  pin(common: string): () => void {
    const path = `${common}/commondir`;
    if (!entryAt(path)) {
      const draft = `${path}.${crypto.randomUUID()}`;
      writeFileSync(draft, ".\n");
      renameSync(draft, path);
    }
    this.counts.set(path, (this.counts.get(path) ?? 0) + 1);
    return () => {
      const left = (this.counts.get(path) ?? 1) - 1;
      if (left > 0) return void this.counts.set(path, left);
      this.counts.delete(path);
      unpin(common);
    };
  }
}

/** Also for the file that a crash left, once its commands have ended. */
export function unpin(common: string): void {
  if (textAt(`${common}/commondir`) === ".") rmSync(`${common}/commondir`);
}
