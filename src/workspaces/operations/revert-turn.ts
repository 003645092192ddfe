// Taking a turn's changes out of the user's files, or putting them back, and saying what was done.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isInside } from "../../base/files.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { Context, User } from "../../core/operations/operation.ts";
import type { Tables } from "../../core/store/tables.ts";
import { label, quote } from "../../core/tree/envelope.ts";
import { runningServicesOf } from "../../core/tree/services.ts";
import { gitFoldersOf } from "../../host/local/sandbox/git-zones.ts";
import { restoreRefs } from "../copies/refs.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { showCommand } from "../facts.ts";
import { activeAgentIn, describeSkipped, userFolder } from "../files.ts";
import { changesIn } from "../interval-changes.ts";
import { write } from "../pending-writes.ts";
import { named, nameMerged, onlyMerged, userFilesOf } from "../rules.ts";
import { type Conflict, type MergePlan, planMerge } from "../snapshots/merge.ts";
import { type Change, pathsOf, reversed } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import type { UndoInterval } from "../tables.ts";
import { inTheWay, listed } from "./merged.ts";

export interface Reversal {
  direction: "undo" | "redo";
  rootId: string;
  /** In the order in which to take them. */
  intervals: UndoInterval[];
  /** The files and folders to leave as they are, from the top of the project. */
  keep: string[];
}

export interface Reverted {
  message: string;
  files: string[];
}

/** The part of a reversal that lies in one folder. Its files are named from the top of the project. */
interface Part {
  into: WorkingTree;
  intervals: UndoInterval[];
  plan: MergePlan;
  files: string[];
  /** All that the turn changed there, kept or not. */
  changed: string[];
  /** Those of `files` that changed while a command ran, which the user could have done too. */
  unattributed: string[];
}

/** Gives no answer for a turn that changed no file and deleted no ref, such as one that only committed. */
export async function revertTurn(context: Context<User, "workspaceManager">, reversal: Reversal) {
  const { direction, rootId, intervals, keep } = reversal;
  const { deps } = context.workspaceManager;
  const project = userFilesOf(context.read, rootId);
  const others = [...new Set(intervals.map(({ top }) => top))].filter((top) => top !== project && existsSync(top));
  const parts: Part[] = [];
  // The project comes last, since its write marks the turn as undone, and all before that is safe to repeat.
  for (const top of [...others, project]) parts.push(await planPart(deps, reversal, project, top));
  const changed = parts.flatMap((part) => part.changed);
  const unknown = keep.find((kept) => !changed.some((path) => isKept(project, [kept], path)));
  if (changed.length > 0 && unknown !== undefined) {
    const advice = `Name one of its files, from the top of the project: ${named([...new Set(changed)], 20)}.`;
    throw new Refusal("bad_input", `That turn did not change ${quote(unknown)}. ${advice}`);
  }
  const files = parts.flatMap((part) => part.files);
  const refs: string[] = [];
  for (const part of parts) {
    const { into, plan } = part;
    if (direction === "undo") refs.push(...(await putBackRefs(deps, part)));
    const marked =
      into.top === project ? { intervalIds: intervals.map(({ id }) => id), files } : { intervalIds: [], files: [] };
    const purpose = { kind: direction, ...marked };
    const applied = await write(deps, context, {
      rootId,
      top: into.top,
      ours: plan.ours,
      result: plan.result,
      purpose,
    });
    if (applied.kind === "conflict") throw refusalOf(deps, direction, applied, part.intervals[0]);
  }
  if (changed.length + refs.length === 0) return undefined;
  const turn = describeTurn(context.read, reversal);
  if (files.length + refs.length + keep.length === 0) {
    // After a stash or a switch of branch, going on unasked would take back older work than the user means.
    const state = direction === "undo" ? "gone from" : "in";
    const message = `The changes of ${turn} are ${state} your files already. Repeat the ${direction} to go a turn further.`;
    return { message, files };
  }
  if (direction === "redo") return { message: `Put back the changes to ${listed(files)}.`, files };
  const message = [
    files.length > 0 ? `Undid ${turn} in ${listed(files)}. \`coppice redo\` brings that back.` : `Undid ${turn}.`,
    refs.length > 0 && `Put back ${named(refs)}.`,
    ...(await remarksOn(deps, reversal, parts)),
  ];
  return { message: message.filter(Boolean).join(" "), files };
}

/** A turn that did nothing but merge is known by whose work it took. */
function describeTurn(tables: Tables, { rootId, intervals }: Reversal): string {
  if (onlyMerged(intervals)) return `the merge of ${nameMerged(tables, intervals)}`;
  return `a turn of ${label(tables.agents.get(rootId))}`;
}

async function planPart(deps: WorkspaceDeps, reversal: Reversal, project: string, top: string): Promise<Part> {
  const { direction, rootId, keep } = reversal;
  requireRest(deps, top);
  const into = userFolder(deps, rootId, top);
  const intervals = reversal.intervals.filter((interval) => interval.top === top);
  const nameOf = (path: string) => (top === project ? path : relative(project, join(top, path)));
  const works: { changes: Change[] }[] = [];
  const changed: string[][] = [];
  for (const interval of intervals) {
    const all = await changesIn(deps, interval);
    const changes = all.filter(({ path }) => !isKept(project, keep, nameOf(path)));
    works.push({ changes: direction === "undo" ? reversed(changes) : changes });
    changed.push(pathsOf(all).map(nameOf));
  }
  const plan = await planMerge(into, works);
  if (plan.kind === "conflict")
    throw refusalOf(deps, direction, { ...plan, files: plan.files.map(nameOf) }, intervals[plan.at ?? 0]);
  const files = pathsOf(plan.changes).map(nameOf);
  const duringCommands = new Set(changed.filter((_, at) => intervals[at]?.paths === null).flat());
  const unattributed = files.filter((path) => duringCommands.has(path));
  return { into, intervals, plan, files, changed: changed.flat(), unattributed };
}

function isKept(project: string, keep: string[], path: string): boolean {
  return keep.some((kept) => isInside(resolve(project, path), resolve(project, kept)));
}

/** What an undo may have taken that was not the turn's, and what it left that was. */
async function remarksOn({ storage, store }: WorkspaceDeps, { rootId, intervals }: Reversal, parts: Part[]) {
  const unattributed = parts.flatMap((part) => part.unattributed);
  const snapshots = await Promise.all(intervals.map(({ after, before }) => storage.snapshots.read(after ?? before)));
  const unsaved = [...new Map(snapshots.flatMap(({ skipped }) => skipped))].filter(([, why]) => why !== "cache");
  const services = store.read.agents
    .inTree(rootId)
    .filter(({ workspace }) => parts.some(({ into }) => into.top === workspace.root))
    .flatMap(({ id }) => runningServicesOf(store.read, id));
  return [
    unattributed.length > 0 &&
      `${named(unattributed, 20)} changed while a command ran. If you edited one yourself just then, \`coppice redo && coppice undo --keep FILE\` keeps it.`,
    unsaved.length > 0 && `Left as it is, since no snapshot holds it: ${describeSkipped(unsaved)}.`,
    services.length > 0 &&
      `Still running, with all that it wrote between the agent's calls: ${named(
        services.map(({ command }) => oneLine(command)),
        3,
      )}.`,
  ];
}

async function putBackRefs({ storage }: WorkspaceDeps, { intervals, into }: Part): Promise<string[]> {
  const refs = intervals.toReversed().flatMap((interval) => interval.refs);
  const common = gitFoldersOf(into.top)?.common;
  if (refs.length === 0 || !into.repository || !common) return [];
  return restoreRefs(into.repository, refs, storage.histories.objectsOf(common));
}

function refusalOf(
  deps: WorkspaceDeps,
  direction: Reversal["direction"],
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
  const wayOut = direction === "undo" ? " `coppice undo --keep FILE` leaves a file as it is." : "";
  return new Refusal("conflict", `Cannot ${direction}: ${why}. ${done}${wayOut}`);
}

export function requireRest(deps: WorkspaceDeps, top: string): void {
  const active = activeAgentIn(deps, top);
  if (!active) return;
  const advice = `Wait for it, or \`coppice stop ${active.id}\`.`;
  throw new Refusal("agent_busy", `${label(active)} is at work in these files. ${advice}`);
}
