import { z } from "zod";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { sourceOf } from "../files.ts";
import { diffBetween } from "../git/index.ts";
import type { WorkingTree } from "../git/working-tree.ts";
import { readWork, worktreeOf } from "../worktrees.ts";

const PATCH_CHARS_MAX = 4_000_000;

/** A patch that is too long ends after a whole line. */
export async function patchBetween(files: WorkingTree, from: string, to: string) {
  const whole = from === to ? "" : await diffBetween(files, from, to);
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
    const { base } = sourceOf(agent);
    const { commit, changes } = await readWork(context.workspaceManager.deps, agent.id, base);
    return {
      id: agent.id,
      files: changes.map(({ path, kind }) => ({ path, status: kind })),
      ...(await patchBetween(worktreeOf(context.workspaceManager.deps, agent), base, commit)),
    };
  },
});
