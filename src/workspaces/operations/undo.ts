import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, operation, type User } from "../../core/operations/operation.ts";
import type { Tables } from "../../core/store/tables.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { gitFoldersOf } from "../../host/local/sandbox/git-zones.ts";
import { programEnv } from "../../models/program-env.ts";
import { restoreRefs } from "../copies/refs.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { showCommand } from "../facts.ts";
import { activeAgentIn, describeSkipped, oneMergeAtATime, projectAround, userFolder } from "../files.ts";
import { write } from "../pending-writes.ts";
import { named, nextTurn, userFilesOf } from "../rules.ts";
import { type Conflict, planMerge } from "../snapshots/merge.ts";
import { type Change, pathsOf, reversed } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import { type UndoInterval, undoIntervalsIn } from "../tables.ts";
import { inTheWay, listed } from "./merged.ts";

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
      const { rootId } = intervals[0];
      const reverted = await revertTurn(context, { direction, rootId, intervals, into: userFolder(deps, rootId, top) });
      if (reverted) return reverted;
    }
  });
}

function requireRest(deps: WorkspaceDeps, top: string): void {
  const active = activeAgentIn(deps, top);
  if (!active) return;
  const advice = `Wait for it, or \`coppice stop ${active.id}\`.`;
  throw new Refusal("agent_busy", `${label(active)} is at work in these files. ${advice}`);
}

/** What a tree, and those that it was forked from, did to the user's files and is not undone. Latest first. */
export function intervalsOf(read: Tables, rootId: string): UndoInterval[] {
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
    const intervals = intervalsOf(context.read, rootId).filter((interval) => interval.turn >= turn);
    const reversal = { direction: "undo", rootId, intervals, into: userFolder(deps, rootId, top) } as const;
    const reverted = intervals.length > 0 ? await revertTurn(context, reversal) : undefined;
    return reverted?.files ?? [];
  });
}

interface Reversal {
  direction: Direction;
  rootId: string;
  intervals: UndoInterval[];
  into: WorkingTree;
}

/** Gives no answer for a turn that changed no file and deleted no ref, such as one that only committed. */
async function revertTurn(context: Context<User, "workspaceManager">, reversal: Reversal) {
  const { direction, rootId, intervals, into } = reversal;
  const { deps } = context.workspaceManager;
  const works: { changes: Change[] }[] = [];
  for (const interval of intervals) {
    const changes = await changesIn(deps, interval);
    works.push({ changes: direction === "undo" ? reversed(changes) : changes });
  }
  const plan = await planMerge(into, works);
  if (plan.kind === "conflict") throw refusalOf(deps, direction, plan, intervals[plan.at ?? 0]);
  // First, since it is safe to repeat, and the write marks the turn as undone.
  const refs = direction === "undo" ? await putBackRefs(deps, reversal) : [];
  const files = pathsOf(plan.changes);
  const purpose = { kind: direction, intervalIds: intervals.map(({ id }) => id), files };
  const applied = await write(deps, context, { rootId, top: into.top, ours: plan.ours, result: plan.result, purpose });
  if (applied.kind === "conflict") throw refusalOf(deps, direction, applied, intervals[0]);
  const turn = `a turn of ${label(context.read.agents.get(rootId))}`;
  if (files.length + refs.length === 0) {
    if (works.every(({ changes }) => changes.length === 0)) return undefined;
    // After a stash or a switch of branch, going on unasked would take back older work than the user means.
    const state = direction === "undo" ? "gone from" : "in";
    const message = `The changes of ${turn} are ${state} your files already. Repeat the ${direction} to go a turn further.`;
    return { message, files };
  }
  if (direction === "redo") return { message: `Put back the changes to ${listed(files)}.`, files };
  const snapshots = await Promise.all(intervals.map(({ after, before }) => into.snapshots.read(after ?? before)));
  const unsaved = [...new Map(snapshots.flatMap(({ skipped }) => skipped))].filter(([, why]) => why !== "cache");
  const message = [
    files.length > 0 ? `Undid ${turn} in ${listed(files)}. \`coppice redo\` brings that back.` : `Undid ${turn}.`,
    refs.length > 0 && `Put back ${named(refs)}.`,
    unsaved.length > 0 && `Left as it is, since no snapshot holds it: ${describeSkipped(unsaved)}.`,
  ];
  return { message: message.filter(Boolean).join(" "), files };
}

/** Commits stay, so the `.git` of a nested repository counts only if it was made or deleted as a whole. */
export async function changesIn(
  { storage }: WorkspaceDeps,
  { before, after, excluded }: UndoInterval,
): Promise<Change[]> {
  const changes = await storage.snapshots.changesBetween(before, after ?? before);
  const madeOrDeleted = new Set(pathsOf(changes.filter((change) => !change.before || !change.after)));
  const others = new Set(excluded);
  return changes.filter(({ path }) => {
    const gitDir = /^.*?\/\.git(?=\/)/.exec(path)?.[0];
    return !others.has(path) && (!gitDir || madeOrDeleted.has(`${gitDir}/HEAD`));
  });
}

async function putBackRefs({ storage }: WorkspaceDeps, { intervals, into }: Reversal): Promise<string[]> {
  const refs = intervals.toReversed().flatMap((interval) => interval.refs);
  const common = gitFoldersOf(into.top)?.common;
  if (refs.length === 0 || !into.repository || !common) return [];
  return restoreRefs(into.repository, refs, storage.histories.objectsOf(common));
}

function refusalOf(
  deps: WorkspaceDeps,
  direction: Direction,
  conflict: Conflict & { written?: string[] },
  at?: UndoInterval,
) {
  const { cause, files, written = [] } = conflict;
  const wanted = (direction === "undo" ? at?.before : at?.after) ?? "";
  const why =
    cause === "obstacle"
      ? `it ${inTheWay(files)}`
      : `the same lines of ${named(files)} have been edited since. ${showCommand(deps, wanted)} prints the other version`;
  const done = written.length > 0 ? `It had already changed ${listed(written)}.` : "Nothing was changed.";
  return new Refusal("conflict", `Cannot ${direction}: ${why}. ${done}`);
}
