// What is recorded, and who is told, once a merge, a hand-back, an undo or a redo has been written.

import { firstOf } from "../base/text.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tables, Tx } from "../core/store/tables.ts";
import type { Source } from "../core/store/workspace.ts";
import type { Caller } from "../core/tree/caller.ts";
import { label, quote, quoteCommand } from "../core/tree/envelope.ts";
import { deliver, notify, send } from "../core/tree/mail.ts";
import { resume } from "../core/tree/resume.ts";
import { endServices } from "../core/tree/services.ts";
import { isBusy } from "../core/tree/states.ts";
import { sidesOf } from "./snapshots/markers.ts";
import { pathsOf } from "./snapshots/versions.ts";
import type { PendingWrite, Resolving, UndoInterval, WritePurpose } from "./tables.ts";
import { undoIntervalsIn } from "./tables.ts";

const AGENTS_NAMED_MAX = 5;
const MARKERS_NAMED_MAX = 20;
const FILES_NAMED_MAX = 50;

/** The top of the user's own files, which a root that has a worktree does not work in. */
export function userFilesOf(tables: Tables, rootId: string): string {
  const { source, root } = tables.agents.get(rootId).workspace;
  return source?.top ?? root;
}

/** The base that each child has once `pending` is written. */
export function basesAfter(tables: Tables, { purpose, top }: PendingWrite): Map<string, string> {
  if (purpose.kind === "merge") return new Map(purpose.taken.map(({ agentId, to }) => [agentId, to]));
  if (purpose.kind === "handBack") return new Map([[purpose.agentId, purpose.base]]);
  const intervals = undoIntervalsIn(tables)
    .in(top)
    .filter(({ id }) => purpose.intervalIds.includes(id));
  const taken = intervals.flatMap((interval) => interval.taken);
  if (purpose.kind === "undo") return new Map(taken.toReversed().map(({ agentId, from }) => [agentId, from]));
  return new Map(taken.map(({ agentId, to }) => [agentId, to]));
}

/** Records how many files a worktree has changed since its base, and with `source`, what that now is. */
export function recordWork(tx: Tx, id: string, changed: number, source?: Partial<Source>): void {
  const { workspace, profile } = tx.agents.get(id);
  const unmerged = tx.profiles.get(profile).scratch ? 0 : changed;
  if (!workspace.source || (unmerged === workspace.unmerged && !source)) return;
  tx.agents.update(id, { workspace: { ...workspace, unmerged, source: { ...workspace.source, ...source } } });
}

export function recordWritten(tx: Tx, pending: PendingWrite): void {
  const { purpose, rootId } = pending;
  if (purpose.kind === "merge") {
    for (const { agentId, marked } of purpose.merged) {
      const child = tx.agents.get(agentId);
      recordWork(tx, agentId, child.workspace.unmerged, { handedBack: undefined, marked });
      const ended = isBusy(child.state) ? [] : endServices(tx, agentId, "when your work was merged");
      const services = ended.map(({ command }) => ` Its service ${quoteCommand(command)} was ended.`).join("");
      const markers = marked ? ` It left conflict markers in ${named(marked)}.` : "";
      if (purpose.byUser && child.parentId)
        notify(tx, child.parentId, `The user merged your child ${label(child)}.${markers}${services}`);
    }
    if (!isWorktreeOf(tx, rootId, pending.top)) makeUndoable(tx, pending, purpose);
  } else if (purpose.kind === "handBack") {
    askToResolve(tx, tx.agents.get(purpose.agentId), purpose);
  } else {
    const intervals = undoIntervalsIn(tx).in(pending.top);
    const highest = lastUndoneIn(intervals);
    for (const id of purpose.intervalIds)
      undoIntervalsIn(tx).update(id, { undone: purpose.kind === "undo" ? highest + 1 : null });
    if (purpose.files.length === 0) return;
    const reverted = intervals.filter(({ id }) => purpose.intervalIds.includes(id));
    const what = purpose.kind === "undo" ? describeUndo(tx, reverted) : "put back the changes that they had undone";
    notify(tx, rootId, `The user ${what}. Read these files again before you edit them: ${named(purpose.files)}`);
  }
}

function describeUndo(tables: Tables, intervals: UndoInterval[]): string {
  const merged = nameMerged(tables, intervals);
  if (!merged) return "undid the changes of a turn";
  const what = onlyMerged(intervals) ? "the merge" : "the changes of a turn, with its merge";
  return `undid ${what} of ${merged}, whose work is unmerged again`;
}

/** Whether nothing but merges changed the files in these intervals. */
export function onlyMerged(intervals: UndoInterval[]): boolean {
  return intervals.every(({ paths, taken }) => paths !== null && taken.length > 0);
}

/** The agents whose work was merged in these intervals, for a message. Empty if there are none. */
export function nameMerged({ agents }: Tables, intervals: UndoInterval[]): string {
  const ids = intervals.flatMap(({ taken }) =>
    taken.filter(({ isSibling }) => !isSibling).map(({ agentId }) => agentId),
  );
  return firstOf([...new Set(ids)], AGENTS_NAMED_MAX, (id) => label(agents.get(id)));
}

function isWorktreeOf(tables: Tables, rootId: string, top: string): boolean {
  if (top === userFilesOf(tables, rootId)) return false;
  return tables.agents.inTree(rootId).some(({ workspace }) => workspace.source && workspace.root === top);
}

/** A merge belongs to the open interval of its turn, if that takes in every file. Otherwise it is one by itself. */
function makeUndoable(tx: Tx, pending: PendingWrite, { taken, files, byUser }: WritePurpose & { kind: "merge" }): void {
  const { rootId, top, ours: before, result: after } = pending;
  // Another program may never say when its user speaks, and one undo would then take back the merges of a whole session.
  const isOwnTurn = byUser || !tx.traitsOf(tx.agents.get(rootId)).supervised;
  const turn = isOwnTurn ? tx.now() : tx.trees.get(rootId).spokenAt;
  const own = claimFiles(tx, { rootId, turn, top }, files);
  const project = userFilesOf(tx, rootId);
  if (own && own.bounds === null) undoIntervalsIn(tx).update(own.id, { taken: [...own.taken, ...taken] });
  else if (before !== after)
    undoIntervalsIn(tx).add({ rootId, turn, project, top, before, after, paths: files, taken });
}

export type TurnKey = Pick<UndoInterval, "rootId" | "turn" | "top">;

/**
 * Keeps `files` out of the commands that other turns are running, so that undoing one of those leaves them alone. Returns
 * the interval of this turn's own commands, if one is open.
 */
export function claimFiles(tx: Tx, { rootId, turn, top }: TurnKey, files: string[]): UndoInterval | undefined {
  const commands = undoIntervalsIn(tx)
    .open()
    .filter((open) => open.top === top && open.paths === null);
  const own = commands.find((open) => open.rootId === rootId && open.turn === turn);
  for (const { id, excluded } of commands.filter((open) => open !== own)) {
    undoIntervalsIn(tx).update(id, { excluded: [...new Set([...excluded, ...files])] });
  }
  return own;
}

/** Wakes a child, also a closed one, to resolve the conflicts that are in its worktree. */
export function askToResolve(tx: Tx, child: Agent, resolving: Resolving): void {
  const { conflicts, unmarked, markers = [], byUser, stops } = resolving;
  const caller: Caller = byUser || !child.parentId ? { kind: "user" } : { kind: "agent", id: child.parentId };
  const sides = sidesOf(child.id);
  const text = [
    `Your work conflicts with newer changes in: ${named(conflicts)}. Those changes are now in your worktree.`,
    `In the conflict markers, "${sides.child}" is your side and "${sides.parent}" is theirs.`,
    markers.length > 0 &&
      `They begin at ${firstOf(markers, MARKERS_NAMED_MAX, ({ path, line }) => `${quote(path)} line ${line}`)}.`,
    unmarked?.length &&
      `These cannot hold markers, and have your version, or the edited one if a side deleted it: ${named(pathsOf(unmarked))}. What you leave in them replaces your parent's.`,
    "Resolve each so that both intents hold, remove the markers, test, and report again.",
  ]
    .filter(Boolean)
    .join(" ");
  recordWork(tx, child.id, child.workspace.unmerged, { handedBack: { conflicts, unmarked, attempt: child.attempt } });
  const isOvertaken = caller.kind === "user" ? child.stops !== stops : tx.agents.get(caller.id).latch !== null;
  if (isOvertaken && child.state === "closed") notify(tx, child.id, text);
  else if (isOvertaken && caller.kind === "user") deliver(tx, child, { kind: "user", text });
  else if (child.state === "closed") resume(tx, caller, child, { text });
  else send(tx, caller, child, text);
}

/** Whether a child has finished a run since conflicts were handed back to it, and did not give up on them. */
export function hasResolved({ ended, attempt, workspace }: Agent): boolean {
  const hasRun = attempt !== workspace.source?.handedBack?.attempt;
  return hasRun && ended?.status === "completed" && ended.verdict !== "FAIL" && ended.verdict !== "INCONCLUSIVE";
}

/**
 * The base that `agent` has once its sibling `merged` is merged, if one was started from the other's work or both
 * from the same. What they share is then in the parent's files, and would conflict with itself wherever either has
 * changed it since.
 */
export function baseSharedWith(agent: Agent, base: string, merged: Agent): string | undefined {
  for (const [later, earlier] of [
    [agent, merged],
    [merged, agent],
  ] as const) {
    const parts = later.workspace.source?.builtOn ?? [];
    const inherited = new Set(earlier.workspace.source?.builtOn?.map(({ snapshot }) => snapshot));
    const shared = parts.findLastIndex(({ agentId, snapshot }) => agentId === earlier.id || inherited.has(snapshot));
    if (shared > 0 && parts.slice(0, shared).some(({ snapshot }) => snapshot === base)) return parts[shared]?.snapshot;
  }
  return undefined;
}

/** The intervals of the turn that undo or redo would take next, in the order in which to take them. */
export function nextTurn(intervals: UndoInterval[], direction: "undo" | "redo"): UndoInterval[] {
  if (direction === "redo") {
    const highest = lastUndoneIn(intervals);
    return intervals.filter(({ undone }) => undone === highest);
  }
  const done = intervals.filter(({ undone }) => undone === null).reverse();
  return done.filter(({ rootId, turn }) => rootId === done[0]?.rootId && turn === done[0].turn);
}

/** The `undone` of those that were undone last, or zero. */
function lastUndoneIn(intervals: UndoInterval[]): number {
  return intervals.reduce((most, { undone }) => Math.max(most, undone ?? 0), 0);
}

/** File names for a message. They are an agent's words, so they are quoted. */
export function named(paths: string[], shownMax = FILES_NAMED_MAX): string {
  return firstOf(paths, shownMax, quote);
}
