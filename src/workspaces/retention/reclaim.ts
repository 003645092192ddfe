// Deleting from the disk what no row and no worktree needs any more.
import { dirname, join } from "node:path";
import { entryAt, textAt } from "../../base/files.ts";
import { gitFoldersOf } from "../../host/local/sandbox/git-zones.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { adoptPack, bytesReached, bytesStored, packInto, snapshotsSince } from "../snapshots/compact.ts";
import { namesIn } from "../snapshots/disk.ts";
import type { FileEntry } from "../snapshots/listing.ts";
import { allIntervals, DAY_MS, RETENTION, snapshotsNamed } from "./expire.ts";

/** After a repack every project is read anew, which is not worth a smaller gain. */
const WASTE_SHARE_MIN = 0.1;

interface Options {
  /** Keep nothing that is not named, however recent it is and however little that frees. */
  isThorough?: boolean;
  /** The room that recent snapshots which nothing names may take. */
  spareBytes: number;
}

/**
 * Work under way holds snapshots that nothing stored names yet. So the slow part changes nothing, and the rest is one
 * synchronous step, taken only if all is at rest. Resolves with false if it was not.
 */
export async function reclaim(deps: WorkspaceDeps, { isThorough = false, spareBytes }: Options): Promise<boolean> {
  const { storage, store } = deps;
  const { objects } = storage.snapshots;
  if (!(await comesToRest(deps))) return false;
  sweepFrozen(deps);
  sweepHistories(deps);
  const needed = objectsNeeded(deps);
  await store.durable();
  const spared = isThorough ? [] : await sparedByRepack(deps, needed, spareBytes);
  if (spared) {
    using draft = storage.scratch();
    await packInto(draft.path, objects, [...needed, ...spared]);
    if (!isAtRest(deps) || !new Set(objectsNeeded(deps)).isSubsetOf(new Set(needed))) return false;
    storage.forgetListings();
    storage.trash.add(...adoptPack(draft.path, objects, spared));
  }
  await storage.trash.empty();
  return true;
}

/** The snapshots that a repack would keep besides those `needed`. Undefined if it is not worth doing. */
async function sparedByRepack({ storage, clock }: WorkspaceDeps, needed: string[], spareBytes: number) {
  const { objects } = storage.snapshots;
  // A superseded snapshot may hold the only copy of an earlier version, and a message may have offered it.
  const recent = await snapshotsSince(objects, clock.now() - RETENTION.ageMsMax);
  const neededBytes = await bytesReached(objects, needed);
  const withRecentBytes = await bytesReached(objects, [...needed, ...recent]);
  const [spared, keptBytes] =
    withRecentBytes - neededBytes <= spareBytes ? [recent, withRecentBytes] : [[], neededBytes];
  return keptBytes < (await bytesStored(objects)) * (1 - WASTE_SHARE_MIN) ? spared : undefined;
}

/** A queue forgets its last job a moment after the job's caller has gone on. */
async function comesToRest(deps: WorkspaceDeps): Promise<boolean> {
  await new Promise(setImmediate);
  return isAtRest(deps);
}

function isAtRest({ queues, storage }: WorkspaceDeps): boolean {
  return queues.isEmpty && storage.isAtRest;
}

/** An overlay is scanned from the listing of its lower layer, whose objects are taken to be there. */
function objectsNeeded(deps: WorkspaceDeps): string[] {
  const { frozen } = deps.storage;
  const topmost = (entry: FileEntry): string[] => (entry.id ? [entry.id] : (entry.children?.flatMap(topmost) ?? []));
  return [...new Set([...snapshotsNamed(deps), ...frozen.names().flatMap((name) => topmost(frozen.listingOf(name)))])];
}

/** One that no worktree is built on makes the next spawn cheap, so it stays for a while if its project has worktrees. */
function sweepFrozen({ storage, clock }: WorkspaceDeps): void {
  const records = storage.records().map(([, record]) => record);
  const used = new Set(records.map(({ frozen }) => frozen));
  const wanted = new Set(
    [...new Set(records.map(({ project }) => project))].flatMap((top) => storage.frozen.namesOf(top)),
  );
  for (const name of storage.frozen.names().filter((each) => !used.has(each))) {
    const folder = dirname(storage.frozen.topOf(name));
    const isRecent = clock.now() - (entryAt(folder)?.mtimeMs ?? 0) < 7 * DAY_MS;
    if (!isRecent || !wanted.has(name)) storage.trash.add(folder);
  }
}

/** The links to a repository's objects stay while a worktree borrows them, or undo may put back a ref from them. */
function sweepHistories({ storage, store }: WorkspaceDeps): void {
  const { histories } = storage;
  const worktrees = storage.list().filter(({ gitDir }) => gitDir);
  // The submodules of a linked worktree are borrowed from among a copy's files, where they cannot be looked up.
  const hasStraySubmodules = (top: string) => entryAt(join(top, ".git"))?.isFile() && entryAt(join(top, ".gitmodules"));
  if (worktrees.some(({ record }) => record && hasStraySubmodules(record.project))) return;
  const alternates = new Bun.Glob("**/objects/info/alternates");
  const borrowed = worktrees
    .flatMap(({ gitDir }) => [...alternates.scanSync({ cwd: gitDir, absolute: true, dot: true })])
    .flatMap((file) => textAt(file)?.split("\n") ?? []);
  const withRefs = allIntervals(store.read).filter(({ refs }) => refs.length > 0);
  const commons = [...new Set(withRefs.map(({ top }) => top))].map(
    (top) => gitFoldersOf(top)?.common ?? join(top, ".git"),
  );
  const needed = new Set([...borrowed, ...commons.map((common) => histories.objectsOf(common))].map(dirname));
  const held = namesIn(histories.folder).map((name) => join(histories.folder, name));
  storage.trash.add(...held.filter((folder) => !needed.has(folder)));
}
