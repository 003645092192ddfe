import { z } from "zod";
import { messageOf, Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import { lookupOf, operation } from "../../core/operations/operation.ts";
import { programEnv } from "../../models/program-env.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { ownerOf, projectAround } from "../files.ts";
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
  summary:
    "Free every worktree of this project that can be brought back, and say why each other one is kept. Expire old snapshots.",
  input: z.strictObject({ dryRun: field.flag }),
  needs: ["workspaceManager", "environments", "upkeep"],
  async run(context, { dryRun }): Promise<{ worktrees: Pruned[] }> {
    const { deps } = context.workspaceManager;
    const project = await projectAround(context.caller.folder, programEnv(lookupOf(context)));
    const worktrees: Pruned[] = [];
    for (const { id, top, record, isPresent } of deps.storage.list()) {
      const isOfAgent = record?.wasUsed || ownerOf(deps, top);
      if (record?.project !== project || !isPresent || !isOfAgent) continue;
      const reason = await whyKept(deps, top, dryRun);
      const unmerged = ownerOf(deps, top)?.workspace.unmerged ?? 0;
      worktrees.push({ id, path: top, freed: reason === undefined, reason, unmerged });
    }
    if (!dryRun) {
      await deps.storage.sweepFrozen(project, { sparesLatest: false });
      await context.upkeep.tidy();
      await deps.storage.trash.empty();
    }
    return { worktrees };
  },
});

/** Frees the worktree, or says why not. */
async function whyKept(deps: WorkspaceDeps, top: string, dryRun: boolean | undefined): Promise<string | undefined> {
  const owner = ownerOf(deps, top);
  if (!owner) return "no agent owns it any more; copy out what you need, then delete it";
  try {
    await save(deps, owner.id);
    const removal = await free(deps, owner, { dryRun });
    if (removal.removed) return undefined;
    return removal.files.length > 0 ? `${removal.reason}: ${named(removal.files, 5)}` : removal.reason;
  } catch (error) {
    if (error instanceof Refusal) return `it cannot be read: ${messageOf(error)}`;
    throw error;
  }
}
