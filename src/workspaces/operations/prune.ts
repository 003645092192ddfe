import { z } from "zod";
import { messageOf, Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import type { AgentCaller, User } from "../../core/operations/operation.ts";
import { type Context, lookupOf, operation } from "../../core/operations/operation.ts";
import { programEnv } from "../../models/program-env.ts";
import { ownerOf } from "../files.ts";
import { findWorkingTree, listWorktrees, sweepWorktrees } from "../git/index.ts";
import type { WorkingTree } from "../git/working-tree.ts";
import { named } from "../rules.ts";
import { free, save } from "../worktrees.ts";

export interface Pruned {
  id: string;
  path: string;
  freed: boolean;
  /** Completes "kept because ...". */
  reason?: string;
  /** Files that `merge` can still take, from the snapshot. */
  unmerged: number;
}

export const prune = operation({
  summary: "Free every worktree of this repository that can be brought back, and say why each other one is kept.",
  input: z.strictObject({ dryRun: field.flag }),
  needs: ["workspaceManager", "environments"],
  async run(context, { dryRun }): Promise<{ worktrees: Pruned[] }> {
    const files = findWorkingTree(context.caller.folder, programEnv(lookupOf(context)))?.workspace;
    const worktrees: Pruned[] = [];
    if (files && !dryRun) await sweepWorktrees(files);
    for (const worktree of files ? await listWorktrees(files) : []) {
      const { id, top } = worktree;
      const reason = await whyKept(context, worktree, dryRun);
      const unmerged = ownerOf(context.read, top)?.workspace.unmerged ?? 0;
      worktrees.push({ id, path: top, freed: reason === undefined, reason, unmerged });
    }
    return { worktrees };
  },
});

/** Frees the worktree, or says why not. */
async function whyKept(
  context: Context<User | AgentCaller, "workspaceManager">,
  { top }: WorkingTree,
  dryRun: boolean | undefined,
): Promise<string | undefined> {
  const owner = ownerOf(context.read, top);
  if (!owner)
    return "no agent of this COPPICE_HOME owns it; if no other does, `git worktree remove --force` deletes it";
  try {
    await save(context.workspaceManager.deps, owner.id);
    const removal = await free(context.workspaceManager.deps, owner, { dryRun });
    if (removal.removed) return undefined;
    return removal.files.length > 0 ? `${removal.reason}: ${named(removal.files, 5)}` : removal.reason;
  } catch (error) {
    if (error instanceof Refusal) return `it cannot be read: ${messageOf(error)}`;
    throw error;
  }
}
