import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, operation, type User } from "../../core/operations/operation.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { programEnv } from "../../models/program-env.ts";
import { activeAgentIn, describeLeftOut, filesAt } from "../files.ts";
import {
  type Conflict,
  changesBetween,
  findWorkingTree,
  oneMergeAtATime,
  planMerge,
  type Sides,
  takeSnapshot,
  without,
} from "../git/index.ts";
import type { WorkingTree } from "../git/working-tree.ts";
import { write } from "../pending-writes.ts";
import { named, nextTurn } from "../rules.ts";
import type { UndoInterval } from "../tables.ts";
import { undoIntervalsIn } from "../tables.ts";
import { IN_THE_WAY, listed } from "./merged.ts";

type Direction = "undo" | "redo";

export interface Reverted {
  message: string;
  files: string[];
}

const input = z.strictObject({ target: field.address.optional().describe("Only the turns of this agent's tree") });

export const undo = operation({
  summary: "Take back what the last turn changed in the user's files, and keep their later edits.",
  input,
  needs: ["workspaceManager"],
  run: (context, { target }) => revert(context, "undo", target),
});

export const redo = operation({
  summary: "Put back what was last undone.",
  input,
  needs: ["workspaceManager"],
  run: (context, { target }) => revert(context, "redo", target),
});

async function revert(
  context: Context<User, "workspaceManager">,
  direction: Direction,
  target: string | undefined,
): Promise<Reverted> {
  const { read, caller, workspaceManager } = context;
  const rootId = target === undefined ? undefined : resolveAddress(read, caller, target).rootId;
  const folder = rootId ? read.trees.get(rootId).folder : caller.folder;
  const env = programEnv(workspaceManager.deps.environments.lookupAt(folder, caller.env));
  const files = findWorkingTree(folder, env)?.workspace;
  if (!files)
    throw new Refusal(
      "outside_git",
      `${folder} is outside git, so it has no snapshots. \`git init\` there gives later turns some.`,
    );
  const intervalsNow = () =>
    undoIntervalsIn(read)
      .in(files.top)
      .filter((interval) => !rootId || interval.rootId === rootId);
  for (const interval of intervalsNow())
    if (interval.after === null) await workspaceManager.undoPoints.close(interval.rootId);
  return oneMergeAtATime(files, async () => {
    const user = activeAgentIn(workspaceManager.deps, files.top);
    if (user) {
      throw new Refusal(
        "agent_busy",
        `${label(user)} is at work in these files. Wait for it, or \`coppice stop ${user.id}\`.`,
      );
    }
    for (
      let intervals = nextTurn(intervalsNow(), direction);
      intervals[0];
      intervals = nextTurn(intervalsNow(), direction)
    ) {
      const into = filesAt(workspaceManager.deps, intervals[0].rootId, files.top);
      const reverted = await revertTurn(context, into, direction, intervals[0].rootId, intervals);
      if (reverted) return reverted;
    }
    return { message: `There is nothing to ${direction}.`, files: [] };
  });
}

async function sidesOf(
  files: WorkingTree,
  { before, after, huge }: UndoInterval,
  direction: Direction,
): Promise<Sides> {
  const end = await without(files, after ?? before, huge);
  return direction === "undo" ? { base: end, theirs: before } : { base: before, theirs: end };
}

/** Gives no answer for a turn that changed no file, such as one that only committed. */
async function revertTurn(
  context: Context<User, "workspaceManager">,
  into: WorkingTree,
  direction: Direction,
  rootId: string,
  intervals: UndoInterval[],
) {
  const works = await Promise.all(intervals.map((interval) => sidesOf(into, interval, direction)));
  const plan = await planMerge(into, ...works);
  if (plan.kind === "conflict") throw refusalOf(direction, plan, works);
  const files = plan.changes.filter(({ submodule }) => !submodule).map(({ path }) => path);
  const purpose = { kind: direction, spanIds: intervals.map(({ id }) => id), files };
  const applied = await write(context.workspaceManager.deps, context, {
    rootId,
    top: into.top,
    ours: plan.ours,
    result: plan.result,
    purpose,
  });
  if (applied.kind === "conflict") throw refusalOf(direction, applied, works);
  const turn = `a turn of ${label(context.read.agents.get(rootId))}`;
  if (files.length === 0) {
    const changed = await Promise.all(works.map(({ base, theirs }) => changesBetween(into, base, theirs)));
    if (changed.every((changes) => changes.length === 0)) return undefined;
    // After a stash or a switch of branch, going on unasked would take back older work than the user means.
    const state = direction === "undo" ? "gone from" : "in";
    const message = `The changes of ${turn} are ${state} your files already. Repeat the ${direction} to go a turn further.`;
    return { message, files };
  }
  const { leftOut } = await takeSnapshot(into);
  const message = [
    direction === "undo" ? `Undid ${turn} in ${listed(files)}.` : `Put back the changes to ${listed(files)}.`,
    direction === "undo" && "If you edited these during that turn, that went too. `coppice redo` brings it all back.",
    leftOut.length > 0 && `Left as it is, since no snapshot holds it: ${describeLeftOut(leftOut)}.`,
  ];
  return { message: message.filter(Boolean).join(" "), files };
}

function refusalOf(direction: Direction, conflict: Conflict & { written?: string[] }, works: Sides[]): Refusal {
  const { cause, files, written = [] } = conflict;
  const wanted = works.at(-1)?.theirs.slice(0, 12);
  const why =
    cause === "obstacle" || cause === "omitted"
      ? `it ${IN_THE_WAY[cause](files)}`
      : `the same lines of ${named(files)} have been edited since. \`git show ${wanted}:FILE\` prints the other version`;
  const done = written.length > 0 ? `It had already changed ${listed(written)}.` : "Nothing was changed.";
  return new Refusal("conflict", `Cannot ${direction}: ${why}. ${done}`);
}
