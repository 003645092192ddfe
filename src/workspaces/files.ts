// From what is stored about a workspace to its files.

import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Env } from "../base/env.ts";
import { entryAt, isInside } from "../base/files.ts";
import { hasCode, Refusal } from "../base/refusal.ts";
import { userHome } from "../config/lookup.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Source } from "../core/store/workspace.ts";
import { label } from "../core/tree/envelope.ts";
import { isDueForCleanup } from "../core/tree/runs.ts";
import { resolveLinks } from "../host/local/links.ts";
import { worktreeAround } from "../permissions/paths.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { named } from "./rules.ts";
import { git, type Repository } from "./snapshots/git.ts";
import type { Skip } from "./snapshots/listing.ts";
import type { WorkingTree } from "./snapshots/working-tree.ts";

/** The top of the git checkout that holds `folder`. Outside git, or where git ignores it, `folder` itself. */
export async function projectAround(folder: string, env: Env): Promise<string> {
  let top = folder;
  while (!entryAt(join(top, ".git/HEAD")) && !entryAt(join(top, ".git"))?.isFile()) {
    if (top === dirname(top)) return folder;
    top = dirname(top);
  }
  if (top === folder) return top;
  const repository = { gitDir: join(top, ".git"), workTree: top, env };
  const query = ["check-ignore", "--", `./${relative(top, folder)}`];
  const ignored = await git(repository, query, { answers: [1, 128] }).catch((error) =>
    hasCode(error, "git_missing") ? "" : Promise.reject(error),
  );
  return ignored ? folder : top;
}

/** Such a folder is no project, and holds the user's logins. It is neither copied nor saved whole. */
export function holdsUserHome(top: string, env: Env): boolean {
  return isInside(resolveLinks(userHome(env)), top);
}

/** A folder of the user's, as the tree `rootId` sees it. */
export function userFolder({ storage, environments }: WorkspaceDeps, rootId: string, top: string): WorkingTree {
  if (!existsSync(top)) throw folderGone(top);
  return storage.folder(top, environments.programEnvOf(rootId));
}

/** Refuses if git could start a filter in `repository` without one of the tree's secrets. */
export async function requireFilterSecrets({ environments }: WorkspaceDeps, rootId: string, repository: Repository) {
  if (environments.missingForPrograms(rootId).length === 0) return;
  const filters = await git(repository, ["config", "--name-only", "--get-regexp", "^filter\\."], { answers: [1] });
  // Git LFS is set up for whole machines, and needs no secret for what is on the disk.
  if (/^filter\.(?!lfs\.)/m.test(filters)) environments.requireSecrets(rootId, "Git's filters");
}

/** A write would make a missing folder again, and the work would go on in an empty copy that passes for the real one. */
export function requireFolder(deps: WorkspaceDeps, { workspace: { root, checkout } }: Agent): void {
  if (!isWorktree(deps, root)) {
    if (!existsSync(root)) throw folderGone(existsSync(checkout) ? root : checkout);
  } else if (!existsSync(checkout)) throw folderGone(checkout);
  else if (!existsSync(root)) {
    const message = `The worktree ${root} has been deleted, with any edits since its last snapshot. Resuming its agent restores that snapshot.`;
    throw new Refusal("folder_gone", message);
  }
}

function folderGone(folder: string): Refusal {
  return new Refusal("folder_gone", `The folder ${folder} has been moved or deleted. Put it back, then resume.`);
}

export function isWorktree(deps: WorkspaceDeps, top: string): boolean {
  return worktreeAround(top, deps) === top;
}

/** The agent for which the worktree at `top` was made. */
export function ownerOf(deps: WorkspaceDeps, top: string): Agent | undefined {
  const owner = isWorktree(deps, top) ? deps.store.read.agents.find(basename(dirname(top))) : undefined;
  return owner?.workspace.root === top ? owner : undefined;
}

/** Runs one whole merge (plan, check, record, write) at a time in the files at `top`. Snapshots go on meanwhile. */
export function oneMergeAtATime<T>({ queues }: WorkspaceDeps, top: string, merge: () => Promise<T>): Promise<T> {
  return queues.run(`merge ${top}`, merge);
}

export function sourceOf(agent: Agent): Source {
  if (agent.workspace.source) return agent.workspace.source;
  throw new Refusal("no_worktree", describeNoWorktree(agent));
}

export function describeNoWorktree(agent: Agent): string {
  return `${label(agent)} has no worktree. Its edits are in ${agent.workspace.directory} already.`;
}

export function markReleased({ store, releases }: WorkspaceDeps, { id, attempt }: Agent): void {
  for (const other of releases.keys()) if (!store.read.agents.find(other)?.needsCleanup) releases.delete(other);
  releases.set(id, attempt);
}

/** An agent that works or has processes in the files at `top`, among those that `counts`. */
export function activeAgentIn(
  { store: { read }, releases }: WorkspaceDeps,
  top: string,
  counts = (_agent: Agent) => true,
): Agent | undefined {
  return read.agents.unfinishedIn(top).find((agent) => {
    const isReleased = releases.get(agent.id) === agent.attempt && isDueForCleanup(agent);
    // One that Coppice does not drive is never seen to finish.
    return !isReleased && read.traitsOf(agent).supervised && counts(agent);
  });
}

/** For instance `"data.bin" (too large)`. */
export function describeSkipped(skipped: [path: string, Skip][]): string {
  const byReason = Map.groupBy(skipped, ([, reason]) => reason);
  const pathsOf = (some: typeof skipped) => some.map(([path]) => path);
  return [...byReason].map(([reason, some]) => `${named(pathsOf(some), 3)} (${reason})`).join("; ");
}

/** Whether any of a worktree's work has been merged. Its base also moves past what git discarded in it. */
export function wasMerged({ start, base, discarded }: Source): boolean {
  return (base === discarded?.to ? discarded.from : base) !== start;
}
