// What an outcome and a merge say about a child's worktree. Parents and people read the same words.

import { firstOf, plural } from "../base/text.ts";
import type { Agent } from "../core/store/agents.ts";
import { quote } from "../core/tree/envelope.ts";
import type { WorkspaceFacts } from "../core/tree/outcomes.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { discardedIn } from "./discarded.ts";
import { describeSkipped, sourceOf, userFolder } from "./files.ts";
import { netChangesIn } from "./interval-changes.ts";
import { renamesIn } from "./patches.ts";
import { named } from "./rules.ts";
import { withinAny } from "./snapshots/disk.ts";
import { committedIds } from "./snapshots/git.ts";
import { isOfGit } from "./snapshots/snapshots.ts";
import { type Change, pathsOf } from "./snapshots/versions.ts";
import { findSuspectChanges } from "./suspect-changes.ts";
import { isShared, type UndoInterval, undoIntervalsIn } from "./tables.ts";
import { type Work, worktreeOf } from "./worktrees.ts";

/** Keeps a command line well under every system's limit. */
const PATHS_ASKED_MAX = 500;
const RENAMES_NAMED_MAX = 5;

/** The notes are short, since a parent may read dozens of outcomes together. */
export async function workspaceFactsOf(deps: WorkspaceDeps, owner: Agent, work: Work): Promise<WorkspaceFacts> {
  const { files, renames } = await nameChanges(deps, work.changes);
  const head = worktreeOf(deps, owner).record?.head;
  const { scratch } = deps.store.read.profiles.get(owner.profile);
  const next = scratch ? " Its changes are never merged." : " Only a merge takes its work.";
  const origin = owner.parentId === null ? "your files" : "its parent's files";
  const notes = [
    `Based on ${origin}${head ? ` at ${head.slice(0, 7)}` : ""}.${files.length > 0 ? next : ""}`,
    ...renames,
  ];
  if (scratch) return { files, notes };
  return { files, notes: [...notes, ...(await warningsOf(deps, work)), ...(await caveatsOf(deps, owner, work))] };
}

/** For an agent without a worktree: what its file tools changed, and what changed while its commands ran. */
export async function changesMadeBy(deps: WorkspaceDeps, agent: Agent): Promise<WorkspaceFacts> {
  const { read } = deps.store;
  const { id, rootId, tally, workspace } = agent;
  const stored = undoIntervalsIn(read)
    .by(rootId, id, read.transcripts.lastEndSeq(id))
    .filter(({ top }) => top === workspace.root);
  if (stored.length === 0) return {};
  const now = await userFolder(deps, rootId, workspace.root).snapshot();
  // One that other agents keep open has no end yet.
  const intervals = stored
    .toReversed()
    .map((interval) => ({ ...interval, after: interval.after ?? now.id, bounds: interval.by[id]?.bounds ?? null }));
  const isIgnored = withinAny(now.ignored);
  const changedIn = async (some: UndoInterval[]) =>
    pathsOf(await netChangesIn(deps, some)).filter((path) => !isOfGit(path) && !isIgnored(path));
  const byCommands = new Set(await changedIn(intervals)).difference(new Set(tally.files));
  const files = [...tally.files, ...byCommands];
  const shared = await changedIn(intervals.filter((interval) => isShared(interval) && interval.bounds === null));
  const doubtful = shared.filter((path) => byCommands.has(path));
  if (doubtful.length === 0) return { files };
  return {
    files,
    notes: [`Other agents were at work in the same folder, and may be the ones who changed ${named(doubtful, 5)}.`],
  };
}

/** The changed files, with a renamed one under its new path only, and a sentence that gives the old. */
export async function nameChanges({ storage }: WorkspaceDeps, changes: Change[]) {
  const renamed = await renamesIn(storage.snapshots, changes);
  const pairs = [...renamed].map(([from, to]) => `${quote(from)} to ${quote(to)}`);
  return {
    files: pathsOf(changes).filter((path) => !renamed.has(path)),
    renames: pairs.length > 0 ? [`It renamed ${firstOf(pairs, RENAMES_NAMED_MAX)}.`] : [],
  };
}

/** What a reader of `work` should look at before trusting it. */
export async function warningsOf({ storage }: WorkspaceDeps, { changes }: Pick<Work, "changes">): Promise<string[]> {
  const { marked, deletedTestFiles, deletedTests } = await findSuspectChanges(storage.snapshots, changes);
  return [
    marked.length > 0 && `It left conflict markers in ${named(marked, 5)}.`,
    deletedTestFiles.length > 0 &&
      `It deleted ${plural(deletedTestFiles.length, "test file")}: ${named(deletedTestFiles, 5)}.`,
    deletedTests.length > 0 &&
      `It deleted, renamed or skipped ${plural(deletedTests.length, "test")}: ${named(deletedTests, 5)}.`,
  ].flatMap((warning) => warning || []);
}

/** What a merge of `work` leaves behind, and what it takes from the parent. `owner` is as it was before the merge. */
export async function caveatsOf(deps: WorkspaceDeps, owner: Agent, work: Work): Promise<string[]> {
  const { snapshots } = deps.storage;
  const [then, now] = await Promise.all([snapshots.read(sourceOf(owner).base), snapshots.read(work.snapshot)]);
  const wasSkipped = new Set(then.skipped.map(([path]) => path));
  const unsaved = now.skipped.filter(([path, why]) => why !== "cache" && !wasSkipped.has(path));
  const ignored = pathsOf(work.ignored.filter(({ path, after }) => after && !isOfGit(path)));
  const strayed = pathsOf(work.strayed);
  const dropped = await droppedBy(deps, owner, work.changes);
  const discarded = await discardedIn(deps, owner);
  return [
    discarded.length > 0 &&
      `It used git to discard its copy of its parent's uncommitted changes in ${named(discarded, 5)}. A merge keeps the parent's.`,
    dropped.length > 0 && `Its work drops the uncommitted changes that its parent had in ${named(dropped, 5)}.`,
    unsaved.length > 0 && `Cannot be merged, and stays in ${owner.workspace.root}: ${describeSkipped(unsaved)}.`,
    strayed.length > 0 && `Changes outside its paths are not merged: ${named(strayed, 5)}.`,
    ignored.length > 0 && `Ignored files are not merged: ${named(ignored, 3)}.`,
    strayed.length + ignored.length > 0 &&
      `They stay in ${owner.workspace.root}, and ${showCommand(deps, work.snapshot)} prints one.`,
  ].flatMap((caveat) => caveat || []);
}

export function showCommand({ storage }: WorkspaceDeps, snapshot: string): string {
  return `\`git --git-dir ${Bun.$.escape(storage.snapshots.folder)} show ${snapshot.slice(0, 12)}:FILE\``;
}

/** The files that `changes` put back as they are committed. That may be meant, or come of a script that resets them. */
async function droppedBy(deps: WorkspaceDeps, owner: Agent, changes: Change[]): Promise<string[]> {
  const { record, gitDir } = worktreeOf(deps, owner);
  const existing = changes.filter(({ before }) => before).slice(0, PATHS_ASKED_MAX);
  if (existing.length === 0 || !record?.head || !gitDir) return [];
  const repository = { gitDir, env: deps.environments.programEnvOf(owner.rootId) };
  const committed = await committedIds(repository, record.head, pathsOf(existing));
  const isDropped = ({ path, before, after }: Change) => committed.get(path) === after?.id && before?.id !== after?.id;
  return pathsOf(existing.filter(isDropped));
}
