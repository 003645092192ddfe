import { z } from "zod";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { type Change, kindOf } from "../snapshots/versions.ts";
import { readWork } from "../worktrees.ts";

const PATCH_CHARS_MAX = 4_000_000;

/** A patch that is too long ends after a whole line. */
export async function patchOf({ storage }: WorkspaceDeps, changes: Change[]) {
  const whole = await storage.snapshots.patchOf(changes);
  const truncated = whole.length > PATCH_CHARS_MAX;
  return { patch: truncated ? whole.slice(0, whole.lastIndexOf("\n", PATCH_CHARS_MAX) + 1) : whole, truncated };
}

export const diff = operation({
  summary: "Show the changes in an agent's worktree that are not merged.",
  input: z.strictObject({ target: field.address }),
  query: true,
  needs: ["workspaceManager"],
  async run(context, { target }) {
    const agent = resolveAddress(context.read, context.caller, target);
    const { deps } = context.workspaceManager;
    const { changes } = await readWork(deps, agent.id);
    return {
      id: agent.id,
      files: changes.map((change) => ({ path: change.path, status: kindOf(change) })),
      ...(await patchOf(deps, changes)),
    };
  },
});
