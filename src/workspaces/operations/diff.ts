import { z } from "zod";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { type Change, difference, kindOf, sideOf } from "../snapshots/versions.ts";
import { readWork } from "../worktrees.ts";
import { changesIn, intervalsOf } from "./undo.ts";

export function patchOf({ storage }: WorkspaceDeps, changes: Change[]) {
  return storage.snapshots.patchOf(changes);
}

/** Each file from before the turn first changed it to after it last did. */
async function lastTurnOf(deps: WorkspaceDeps, rootId: string): Promise<{ changes: Change[] }> {
  for (const intervals of Map.groupBy(intervalsOf(deps.store.read, rootId), ({ turn }) => turn).values()) {
    const byPath = new Map<string, Change>();
    for (const interval of intervals) {
      for (const change of await changesIn(deps, interval)) {
        byPath.set(change.path, { ...(byPath.get(change.path) ?? change), before: change.before });
      }
    }
    const net = [...byPath.values()];
    const changes = difference(sideOf(net, "before"), sideOf(net, "after"));
    if (changes.length > 0) return { changes };
  }
  return { changes: [] };
}

export const diff = operation({
  summary:
    "Show the changes in an agent's worktree that are not merged. For a root that works in the user's files, show those of the last turn that changed any.",
  input: z.strictObject({ target: field.address }),
  query: true,
  needs: ["workspaceManager"],
  async run(context, { target }) {
    const agent = resolveAddress(context.read, context.caller, target);
    const { deps } = context.workspaceManager;
    const isInUsersFiles = agent.parentId === null && !agent.workspace.source;
    const { changes } = await (isInUsersFiles ? lastTurnOf(deps, agent.id) : readWork(deps, agent.id));
    return {
      id: agent.id,
      files: changes.map((change) => ({ path: change.path, status: kindOf(change) })),
      ...(await patchOf(deps, changes)),
    };
  },
});
