import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, textAt } from "../../base/files.ts";
import { removeAll, writeWhole } from "./files.ts";

/** A folder of working files in a git repository. A plain value: build it again whenever it is needed. */
export interface WorkingTree {
  /** The top of the working files. Like the other paths, absolute and with symlinks resolved. */
  readonly top: string;
  /** Where its HEAD and index are. */
  readonly gitDir: string;
  /** Where the repository's objects, refs and config are. */
  readonly commonDir: string;
  /** The main checkout, which holds `.coppice/worktrees`. */
  readonly checkout: string;
  /** Whether it is a worktree of Coppice's own, rather than a checkout of the user's. */
  readonly isolated: boolean;
  /** Names its refs, `refs/coppice/<id>/*`. For an isolated one, the name of its folder too. */
  readonly id: string;
  readonly env: Env;
}

export const WORKTREES = ".coppice/worktrees";
const IN_WORKTREE = /^(.*?)\/\.coppice\/worktrees\/([\w-]+)(?:\/|$)/;

/**
 * The workspace that holds the absolute `folder`, and the path from its top to `folder` ("" at the top). Undefined
 * outside git. It costs a few stat calls, and is never stale after `git init`. A worktree of ours is known by its
 * path alone, so it is found while it is removed too, and nothing written inside it can change the answer.
 */
export function findWorkingTree(folder: string, env: Env): { workspace: WorkingTree; subfolder: string } | undefined {
  const real = existsSync(folder) ? realpathSync(folder) : resolve(folder);
  const [, checkout, id] = IN_WORKTREE.exec(real) ?? [];
  const owner = checkout && checkoutAt(checkout, env);
  let workspace = owner && id ? worktreeOf(owner, id) : checkoutAt(real, env);
  for (let top = real; !workspace && top !== dirname(top); top = dirname(top)) {
    workspace = checkoutAt(dirname(top), env);
  }
  return workspace && { workspace, subfolder: relative(workspace.top, real) };
}

function checkoutAt(top: string, env: Env): WorkingTree | undefined {
  const pointer = textAt(join(top, ".git"))?.match(/^gitdir: (.+)/)?.[1];
  const named = resolve(top, pointer ?? ".git");
  if (!entryAt(join(named, "HEAD"))) return undefined;
  const gitDir = realpathSync(named);
  const commonDir = resolve(gitDir, textAt(join(gitDir, "commondir")) ?? ".");
  // A bare repository has no main checkout, so each of its worktrees serves as one.
  const checkout = gitDir !== commonDir && basename(commonDir) === ".git" ? dirname(commonDir) : top;
  const id = gitDir === commonDir ? "checkout" : `checkout-${Bun.hash(basename(gitDir)).toString(36)}`;
  return { top, gitDir, commonDir, checkout, isolated: false, id, env };
}

/**
 * The worktree `id` in the repository of `relative`, whether it exists or not. An id must never be used twice in a
 * repository, since its refs outlive the folder. Those that begin with `checkout` or `scratch-` are taken.
 */
export function worktreeOf(relative: WorkingTree, id: string): WorkingTree {
  if (!/^[\w-]+$/.test(id) || id === "checkout") throw new Error(`${JSON.stringify(id)} cannot name a worktree`);
  const top = join(relative.checkout, WORKTREES, id);
  return { ...relative, top, gitDir: join(relative.commonDir, "worktrees", `coppice-${id}`), isolated: true, id };
}

/** Whether the workspace's folder is there. A worktree's folder appears and disappears whole. */
export function isPresent(workspace: WorkingTree): boolean {
  return entryAt(workspace.top)?.isDirectory() ?? false;
}

/** Whether a worktree has its `.git`. One without it was deleted, wholly or in part, whatever has been written since. */
export function hasGitLink(worktree: WorkingTree): boolean {
  return entryAt(join(worktree.top, ".git")) !== undefined;
}

/** A path among the caches that are kept for a workspace, such as its private index. All can be rebuilt. */
export function cachePath(workspace: WorkingTree, name = ""): string {
  return join(workspace.commonDir, "coppice", workspace.id, name);
}

/** A fresh path for a temporary file, on the repository's file system. */
export function temporaryPath(workspace: WorkingTree): string {
  mkdirSync(cachePath(workspace), { recursive: true });
  return cachePath(workspace, `${crypto.randomUUID()}.tmp`);
}

/**
 * A free path from which files can be renamed into the workspace, out of sight of git and of agents. What a crash
 * left there is cleared.
 */
export async function stagingPath(workspace: WorkingTree): Promise<string> {
  const folder = join(workspace.isolated ? workspace.checkout : workspace.top, WORKTREES);
  const staging = join(folder, `.staging-${workspace.id}`);
  const ignore = join(folder, ".gitignore");
  await removeAll(staging);
  if (!entryAt(ignore)) writeWhole(ignore, "*\n", staging);
  return staging;
}
