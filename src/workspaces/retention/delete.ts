// The workspaces' part in deleting a tree.

import { promises as fs } from "node:fs";
import { Refusal } from "../../base/refusal.ts";
import { firstOf } from "../../base/text.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Commit } from "../../core/store/store.ts";
import { label } from "../../core/tree/envelope.ts";
import type { Worktree } from "../copies/worktree.ts";
import { isWorktree, oneMergeAtATime } from "../files.ts";
import type { WorkspaceManager } from "../manager.ts";
import { named, userFilesOf } from "../rules.ts";
import { free, save } from "../worktrees.ts";

const AGENTS_NAMED_MAX = 10;

/**
 * Deletes a tree's worktrees around the commit that `removeRows`. They are marked first, so that after a crash the next
 * daemon deletes those whose agents are gone, and keeps the others.
 */
export async function deleteWorkspaces(
  manager: WorkspaceManager,
  rootId: string,
  { discardsWork, removeRows }: { discardsWork: boolean; removeRows: Commit<void> },
): Promise<void> {
  const { deps } = manager;
  const { store, storage } = deps;
  const agents = store.read.agents.inTree(rootId);
  const temps = agents.map((agent) => manager.scopeOf(agent).temp);
  const owners = agents.filter(({ workspace }) => workspace.source && isWorktree(deps, workspace.root));
  const worktrees = new Map(owners.map((owner) => [owner, storage.worktree(owner.workspace.root)]));
  for (const [owner, worktree] of worktrees) {
    if (worktree.isInUse)
      throw new Refusal("agent_busy", `The worktree of ${label(owner)} is in use. Leave its shell, or wait.`);
    if (!discardsWork && worktree.isPresent) await requireSaved(manager, owner);
  }
  await oneMergeAtATime(deps, userFilesOf(store.read, rootId), async () => {
    if (!discardsWork) requireMerged(store.read.agents.inTree(rootId));
    await whileMarked([...worktrees.values()], () => store.transact(removeRows));
    for (const worktree of worktrees.values()) await storage.delete(worktree);
  });
  for (const temp of temps) await fs.rm(temp, { recursive: true, force: true });
}

async function whileMarked(worktrees: Worktree[], commit: () => Promise<void>): Promise<void> {
  const used = worktrees.filter(({ record }) => record?.wasUsed);
  try {
    for (const worktree of used) worktree.update({ wasUsed: undefined });
    await commit();
  } catch (error) {
    for (const worktree of used) worktree.update({ wasUsed: true });
    throw error;
  }
}

/** Counts its work anew, since a person may have edited it. */
async function requireSaved({ deps }: WorkspaceManager, owner: Agent): Promise<void> {
  await save(deps, owner.id);
  const removal = await free(deps, owner, { dryRun: true });
  if (removal.removed) return;
  const files = removal.files.length > 0 ? `: ${named(removal.files, 5)}` : "";
  const advice = "Take what you need from it, then delete with --force.";
  throw new Refusal(
    "unmerged_work",
    `The worktree of ${label(owner)} is kept, since ${removal.reason}${files}. ${advice}`,
  );
}

function requireMerged(agents: Agent[]): void {
  const unmerged = agents.filter(({ workspace }) => workspace.unmerged > 0);
  if (unmerged.length === 0) return;
  const whose = firstOf(unmerged, AGENTS_NAMED_MAX, label);
  const advice = "Take it with `coppice merge AGENT`, or delete with --force to lose it.";
  throw new Refusal("unmerged_work", `Nothing was deleted: the work of ${whose} is not merged. ${advice}`);
}
