// What is recorded, and who is told, once a merge, a hand-back, an undo or a redo has been written.

import type { Agent } from "../core/store/agents.ts";
import type { Tables, Tx } from "../core/store/tables.ts";
import type { Source } from "../core/store/workspace.ts";
import type { Caller } from "../core/tree/caller.ts";
import { label, quote } from "../core/tree/envelope.ts";
import { notify, send } from "../core/tree/mail.ts";
import { resume } from "../core/tree/resume.ts";
import { endServices } from "../core/tree/services.ts";
import { isBusy } from "../core/tree/states.ts";
import type { PendingWrite, Purpose, UndoInterval } from "./tables.ts";
import { undoIntervalsIn } from "./tables.ts";

const FILES_NAMED_MAX = 50;

/** The top of the user's own files, which a root that has a worktree does not work in. */
export function userFilesOf(tables: Tables, rootId: string): string {
  const { source, root } = tables.agents.get(rootId).workspace;
  return source?.top ?? root;
}

/** The base that each child has once `pending` is written. */
export function basesAfter(tables: Tables, { purpose, top }: PendingWrite): Map<string, string> {
  if (purpose.kind === "merge") return new Map([[purpose.taken.agentId, purpose.taken.to]]);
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
    const child = tx.agents.get(purpose.taken.agentId);
    if (!isBusy(child.state)) endServices(tx, child.id, "when your work was merged");
    if (purpose.byUser && child.parentId) notify(tx, child.parentId, `The user merged your child ${label(child)}.`);
    if (pending.top === userFilesOf(tx, rootId)) makeUndoable(tx, pending, purpose);
  } else if (purpose.kind === "handBack") {
    askToResolve(tx, tx.agents.get(purpose.agentId), purpose);
  } else {
    const highest = undoIntervalsIn(tx)
      .in(pending.top)
      .reduce((most, { undone }) => Math.max(most, undone ?? 0), 0);
    for (const id of purpose.intervalIds)
      undoIntervalsIn(tx).update(id, { undone: purpose.kind === "undo" ? highest + 1 : null });
    const what = purpose.kind === "undo" ? "undid the changes of a turn" : "put back the changes that they had undone";
    if (purpose.files.length === 0) return;
    notify(tx, rootId, `The user ${what}. Read these files again before you edit them: ${named(purpose.files)}`);
  }
}

/** A merge belongs to the open interval of its turn. With none, it is an interval by itself. */
function makeUndoable(tx: Tx, pending: PendingWrite, { taken, files, byUser }: Purpose & { kind: "merge" }): void {
  const { rootId, top, ours: before, result: after } = pending;
  const turn = byUser ? tx.now() : tx.trees.get(rootId).spokenAt;
  const own = claimFiles(tx, { rootId, turn, top }, files);
  if (own) undoIntervalsIn(tx).update(own.id, { taken: [...own.taken, taken] });
  else if (before !== after)
    undoIntervalsIn(tx).add({ rootId, turn, top, before, after, paths: files, taken: [taken] });
}

export type Turn = Pick<UndoInterval, "rootId" | "turn" | "top">;

/**
 * Keeps `files` out of the commands that other turns are running, so that undoing one of those leaves them alone. Returns
 * the interval of this turn's own commands, if one is open.
 */
export function claimFiles(tx: Tx, { rootId, turn, top }: Turn, files: string[]): UndoInterval | undefined {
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
export function askToResolve(tx: Tx, child: Agent, { conflicts, byUser }: { conflicts: string[]; byUser: boolean }) {
  const caller: Caller = byUser || !child.parentId ? { kind: "user" } : { kind: "agent", id: child.parentId };
  const text = [
    `Your work conflicts with newer changes in: ${named(conflicts)}. Those changes are now in your worktree.`,
    'Between the conflict markers, "current" is yours and "incoming" is theirs.',
    "A file that could not hold markers keeps your version, or the edited one if a side deleted it.",
    "Resolve each so that both intents hold, remove the markers, test, and report again.",
  ].join(" ");
  recordWork(tx, child.id, child.workspace.unmerged, { handedBack: { conflicts, attempt: child.attempt } });
  const isByStoppedParent = caller.kind === "agent" && tx.agents.get(caller.id).latch !== null;
  if (child.state !== "closed") send(tx, caller, child, text);
  else if (isByStoppedParent) notify(tx, child.id, text);
  else resume(tx, caller, child, { text });
}

/** The intervals of the turn that undo or redo would take next, in the order in which to take them. */
export function nextTurn(intervals: UndoInterval[], direction: "undo" | "redo"): UndoInterval[] {
  if (direction === "redo") {
    const highest = intervals.reduce((most, { undone }) => Math.max(most, undone ?? 0), 0);
    return intervals.filter(({ undone }) => undone === highest);
  }
  const done = intervals.filter(({ undone }) => undone === null).reverse();
  return done.filter(({ rootId, turn }) => rootId === done[0]?.rootId && turn === done[0].turn);
}

/** File names for a message. They are an agent's words, so they are quoted. */
export function named(paths: string[], shownMax = FILES_NAMED_MAX): string {
  const more = paths.length > shownMax ? ` and ${paths.length - shownMax} more` : "";
  return paths.slice(0, shownMax).map(quote).join(", ") + more;
}
