// Three-way merges. They work on bytes, and read only the files that the incoming work changed.
import { join } from "node:path";
import { launcherFor } from "../../host/local/overlay.ts";
import { gitFoldersOf } from "../../host/local/sandbox/git-zones.ts";
import { foldersAbove } from "./disk.ts";
import { fields, git } from "./git.ts";
import { GIT_LABEL, type Labels, labelMarkers } from "./markers.ts";
import { type FilesRead, readFiles } from "./read.ts";
import { type Change, difference, type Files, gitModeOf, isSameVersion, pathsOf, sideOf } from "./versions.ts";
import type { WorkingTree } from "./working-tree.ts";
import { writeChanges } from "./write.ts";

export type Destination = Pick<WorkingTree, "top" | "snapshots">;

/** One piece of work to bring in. */
export interface Incoming {
  changes: Change[];
  /** The whole snapshot that it began from. With it, an edit follows a file that the destination has renamed. */
  base?: string;
}

/** All that `applyWrite` needs. Store it before applying, and apply it again after a crash. */
export interface PlannedWrite {
  /** Snapshots of the files concerned, before and after. */
  ours: string;
  result: string;
}

export interface MergePlan extends PlannedWrite {
  kind: "clean";
  /** Empty if there is nothing new. */
  changes: Change[];
}

export interface Conflict {
  kind: "conflict";
  /**
   * `edits`: both sides changed these files. `markers`: the conflicts handed back in them are not resolved yet.
   * `undecided`: nor are these, which could hold no markers. `obstacle`: they are in the way and cannot be saved, so they must be moved.
   */
  cause: "edits" | "markers" | "undecided" | "obstacle";
  files: string[];
}

/** A conflict here comes from an edit made since the plan. `written` names the files that are merged all the same. */
export type Applied = { kind: "applied" } | (Conflict & { written: string[] });

const ATTEMPTS_MAX = 3;

/** Works out a merge of each piece of work in turn, all or none, and changes no file. `at` is the one that conflicts. */
export async function planMerge(
  into: WorkingTree,
  works: Incoming[],
): Promise<MergePlan | (Conflict & { at?: number })> {
  const ours = await readOurs(into, works);
  const obstacles = obstaclesIn(ours);
  if (obstacles.length > 0) return { kind: "conflict", cause: "obstacle", files: obstacles };
  let result = ours.files;
  for (const [at, { changes }] of works.entries()) {
    const { files, conflicts } = await mergeFiles(into, result, changes);
    if (conflicts.length > 0) return { kind: "conflict", cause: "edits", files: conflicts, at };
    result = files;
  }
  return { kind: "clean", ...planOf(into, ours.files, result) };
}

/**
 * Plans a merge with markers in the `conflicts` that can hold them. Of a binary file the destination's version stays,
 * and of a deleted one the edited version.
 */
export async function planWithMarkers(into: WorkingTree, work: Incoming, labels: Labels) {
  const ours = await readOurs(into, [work]);
  const { files, conflicts, unmarked, hunks } = await mergeWithMarkers(into, ours.files, work.changes, labels);
  const left = unmarked.map((path) => ({ path, id: files.get(path)?.id }));
  return { ...planOf(into, ours.files, files), conflicts, unmarked: left, hunks };
}

/** One step of a plan: `ours` with `changes` merged in. */
export async function mergeWithMarkers(into: Destination, ours: Files, changes: Change[], labels: Labels) {
  const { files, conflicts } = await mergeFiles(into, ours, changes);
  return { conflicts, ...(await labelMarkers(into.snapshots, files, conflicts, labels)) };
}

/**
 * Writes a plan, each file atomically and only after the store has what it replaces. Files that are already merged are
 * passed over, so calling it again finishes the job. Edits made since the plan are merged in.
 */
export async function applyWrite(into: Destination, { ours, result }: PlannedWrite): Promise<Applied> {
  return applyChanges(into, await into.snapshots.changesBetween(ours, result));
}

export async function applyChanges(into: Destination, changes: Change[]): Promise<Applied> {
  let disturbed: string[] = [];
  for (let attempt = 0; ; attempt++) {
    const now = await readFiles(into.snapshots, into.top, pathsOf(changes));
    const stop = (cause: Conflict["cause"], files: string[]): Applied => {
      const written = changes.filter(({ path, after }) => isSameVersion(now.files.get(path), after));
      return { kind: "conflict", cause, files, written: pathsOf(written) };
    };
    if (attempt === ATTEMPTS_MAX) return stop("edits", disturbed);
    if (obstaclesIn(now).length > 0) return stop("obstacle", obstaclesIn(now));
    const { files, conflicts } = await mergeFiles(into, now.files, changes);
    if (conflicts.length > 0) return stop("edits", conflicts);
    disturbed = await writeChanges(into, difference(now.files, files), now.stats);
    if (disturbed.length === 0) return { kind: "applied" };
  }
}

export function planOf({ snapshots }: Destination, ours: Files, result: Files) {
  const changes = difference(ours, result);
  const sideId = (side: "before" | "after") => snapshots.writeFiles(sideOf(changes, side)).id;
  return { ours: sideId("before"), result: sideId("after"), changes };
}

export function obstaclesIn({ skipped, aliases }: FilesRead): string[] {
  return [...skipped.map(([path]) => path), ...aliases];
}

/** Only a file that has gone from the destination calls for a look at all the others: it may have been renamed. */
export async function readOurs(into: WorkingTree, works: Incoming[]): Promise<FilesRead> {
  const { snapshots, top } = into;
  const paths = new Set(works.flatMap(({ changes }) => pathsOf(changes)));
  const ours = await readFiles(snapshots, top, paths);
  const count = paths.size;
  for (const { base, changes } of works) {
    if (!base || changes.every(({ path, before }) => !before || ours.files.has(path))) continue;
    const since = await snapshots.workBetween(base, (await into.snapshot()).id);
    for (const { path, before } of since.changes) if (!before) paths.add(path);
  }
  return paths.size === count ? ours : readFiles(snapshots, top, paths);
}

async function mergeFiles(into: Destination, ours: Files, changes: Change[]) {
  const files = new Map(ours);
  for (const { path, after } of changes) {
    if (after) files.set(path, after);
    else files.delete(path);
  }
  const isOneSided = changes.every(({ path, before, after }) => {
    // What both sides deleted, one of them may have renamed.
    return isSameVersion(ours.get(path), before) || (after && isSameVersion(ours.get(path), after));
  });
  const isTree = [...files.keys()].every((path) => !foldersAbove(path).some((folder) => files.has(folder)));
  return isOneSided && isTree ? { files, conflicts: [] } : mergeWithGit(into, ours, changes);
}

async function mergeWithGit({ top, snapshots }: Destination, ours: Files, changes: Change[]) {
  const [base, theirs] = [sideOf(changes, "before"), sideOf(changes, "after")];
  const parent = snapshots.writeFiles(base).id;
  // Git labels markers with the names that it was given, and takes `ANYTHING-gID` for the commit ID.
  const named = (label: string, side: Files) => `coppice-${label}-g${snapshots.writeFiles(side, { parent }).id}`;
  // Git reads each folder's `.gitattributes` from the working files. It is given none of the user's merge drivers.
  const repository = { ...snapshots.objects.repository, workTree: top, launcher: launcherFor(top) };
  const attributes = [
    "-c",
    `core.attributesFile=${join(gitFoldersOf(top)?.common ?? join(top, ".git"), "info/attributes")}`,
  ];
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
  const sides = [named("current", ours), named("incoming", theirs)];
  const output = await git(repository, [...attributes, ...args, ...sides], { answers: [1] });
  const [tree, ...conflicts] = fields(output);
  if (!tree) throw new Error(`git merge-tree gave no result for ${top}`);
  const files = await snapshots.filesIn(tree);
  for (const [path, merged] of files) {
    const winner = (base.get(path)?.mode === theirs.get(path)?.mode ? ours : theirs).get(path);
    if (winner && gitModeOf(winner) === gitModeOf(merged)) merged.mode = winner.mode;
  }
  // Where a file meets a folder, git moves the file to `<path>~<label>`.
  return { files, conflicts: [...new Set(conflicts.map((path) => path.replace(new RegExp(`~${GIT_LABEL}$`), "")))] };
}
