// From what is stored about a workspace to its files in git.

import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "../base/refusal.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tables } from "../core/store/tables.ts";
import type { Source } from "../core/store/workspace.ts";
import { label } from "../core/tree/envelope.ts";
import { isDueForCleanup } from "../core/tree/runs.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { hasFilters } from "./git/git.ts";
import { findWorkingTree, WORKTREES, type WorkingTree } from "./git/index.ts";
import { named } from "./rules.ts";

/**
 * The checkout or worktree that holds `folder`, as the tree `rootId` sees it. Undefined outside git. Refuses if git could
 * start a filter there without one of the tree's secrets.
 */
export function findFiles(
  { environments }: WorkspaceDeps,
  rootId: string,
  folder: string,
): ReturnType<typeof findWorkingTree> {
  const found = findWorkingTree(folder, environments.programEnvOf(rootId));
  if (found && environments.missingForPrograms(rootId).length > 0 && hasFilters(found.workspace))
    environments.requireSecrets(rootId, "Git's filters");
  return found;
}

/** The checkout or worktree whose top was stored. */
export function filesAt(deps: WorkspaceDeps, rootId: string, top: string): WorkingTree {
  const found = findFiles(deps, rootId, top)?.workspace;
  if (found?.top === top) return found;
  throw new Refusal("repository_gone", `The git repository of ${top} has been moved or deleted. Put it back first.`);
}

/** A write would make a missing folder again, and the work would go on in an empty copy that passes for the real one. */
export function requireFolder({ workspace: { root, checkout } }: Agent): void {
  if (existsSync(root)) return;
  const message =
    isWorktree(root) && existsSync(checkout)
      ? `The worktree ${root} has been deleted, with any edits since its last snapshot. Resuming its agent restores that snapshot.`
      : `The folder ${isWorktree(root) ? checkout : root} has been moved or deleted. Put it back, then resume.`;
  throw new Refusal("folder_gone", message);
}

export function isWorktree(top: string): boolean {
  return dirname(top).endsWith(`/${WORKTREES}`);
}

/** The agent for which the worktree at `top` was made. */
export function ownerOf(tables: Tables, top: string): Agent | undefined {
  const owner = isWorktree(top) ? tables.agents.find(basename(top)) : undefined;
  return owner?.workspace.root === top ? owner : undefined;
}

export function sourceOf(agent: Agent): Source {
  if (agent.workspace.source) return agent.workspace.source;
  throw new Refusal("no_worktree", describeNoWorktree(agent));
}

export function describeNoWorktree(agent: Agent): string {
  return `${label(agent)} has no worktree. Its edits are in ${agent.workspace.directory} already.`;
}

export function markReleased({ store, releases }: WorkspaceDeps, { id, attempt }: Agent): void {
  for (const other of releases.keys()) if (!store.read.agents.get(other).needsCleanup) releases.delete(other);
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

/** The copy in `to` of a path in `from`. */
export function twinOf(path: string, from: string, to: string): string {
  return join(to, relative(from, path));
}

/** For instance `"data.bin" (huge)`. */
export function describeLeftOut(leftOut: { path: string; reason: string }[]): string {
  const byReason = Map.groupBy(leftOut, ({ reason }) => reason);
  const pathsOf = (some: typeof leftOut) => some.map(({ path }) => path);
  return [...byReason].map(([reason, some]) => `${named(pathsOf(some), 3)} (${reason})`).join("; ");
}
