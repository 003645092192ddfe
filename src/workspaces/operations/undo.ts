import { z } from "zod";
import * as field from "../../core/operations/fields.ts";
import { type Context, operation, type User } from "../../core/operations/operation.ts";
import type { Tables } from "../../core/store/tables.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { programEnv } from "../../models/program-env.ts";
import { oneMergeAtATime, projectAround } from "../files.ts";
import { nextTurn, userFilesOf } from "../rules.ts";
import { type UndoInterval, undoIntervalsIn } from "../tables.ts";
import { type Reversal, type Reverted, requireRest, revertTurn } from "./revert-turn.ts";

const KEPT_MAX = 1000;

const input = z.strictObject({ target: field.address.optional().describe("Only the turns of this agent's tree") });

export const undo = operation({
  summary: "Take back what the last turn changed in the user's files, and keep their later edits.",
  input: input.extend({
    keep: z
      .array(z.string().min(1))
      .max(KEPT_MAX)
      .optional()
      .describe("Files and folders to leave as they are, from the top of the project"),
  }),
  needs: ["workspaceManager"],
  run: (context, { target, keep }) => revert(context, "undo", target, keep),
});

export const redo = operation({
  summary: "Put back what was last undone.",
  input,
  needs: ["workspaceManager"],
  run: (context, { target }) => revert(context, "redo", target),
});

async function revert(
  context: Context<User, "workspaceManager">,
  direction: Reversal["direction"],
  target: string | undefined,
  keep: string[] = [],
): Promise<Reverted> {
  const { read, caller } = context;
  const { deps } = context.workspaceManager;
  const rootId = target === undefined ? undefined : resolveAddress(read, caller, target).rootId;
  const env = programEnv(deps.environments.lookupAt(caller.folder, caller.env));
  const top = rootId ? userFilesOf(read, rootId) : await projectAround(caller.folder, env);
  const isCandidate = (interval: UndoInterval) => interval.after !== null && (!rootId || interval.rootId === rootId);
  return oneMergeAtATime(deps, top, async () => {
    requireRest(deps, top);
    while (true) {
      const intervals = nextTurn(undoIntervalsIn(read).in(top).filter(isCandidate), direction);
      if (!intervals[0]) return { message: `There is nothing to ${direction}.`, files: [] };
      const reverted = await revertTurn(context, { direction, rootId: intervals[0].rootId, intervals, keep });
      if (reverted) return reverted;
    }
  });
}

/** What a tree, and those that it was forked from, did to the project's files and is not undone. Latest first. */
export function intervalsOf(read: Tables, rootId: string): UndoInterval[] {
  return allIntervalsOf(read, rootId).filter(({ project, top }) => top === project);
}

/** The same, with what they did in other folders. */
export function allIntervalsOf(read: Tables, rootId: string): UndoInterval[] {
  const trees = new Set([rootId]);
  for (const id of trees) for (const original of read.transcripts.forkedFrom(id)) trees.add(original);
  return undoIntervalsIn(read)
    .in(userFilesOf(read, rootId))
    .filter((interval) => trees.has(interval.rootId) && interval.after !== null && interval.undone === null)
    .reverse();
}

/** Takes back that turn and all later ones, together or not at all. One redo puts them all back. */
export function undoSince(context: Context<User, "workspaceManager">, rootId: string, turn: number) {
  const { deps } = context.workspaceManager;
  const top = userFilesOf(context.read, rootId);
  return oneMergeAtATime(deps, top, async () => {
    requireRest(deps, top);
    const intervals = allIntervalsOf(context.read, rootId).filter((interval) => interval.turn >= turn);
    const reversal: Reversal = { direction: "undo", rootId, intervals, keep: [] };
    const reverted = intervals.length > 0 ? await revertTurn(context, reversal) : undefined;
    return reverted?.files ?? [];
  });
}
