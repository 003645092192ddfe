// Makes a folder's files those of a listing.
import { chmodSync, linkSync, mkdirSync, rmSync } from "node:fs";
import { Queue } from "../../base/queues.ts";
import { Thread } from "../../base/thread.ts";
import { below, takingTurns } from "../snapshots/disk.ts";
import {
  byName,
  type FileEntry,
  isAlike,
  isInTickOf,
  isLink,
  isUnchanged,
  oncePerFolder,
  weigh,
  withChildren,
} from "../snapshots/listing.ts";
import { COPIED_ENTRIES_MAX } from "../snapshots/scan.ts";
import { type Batch, type Copied, canCloneFile, copyBatch, copyTimes } from "./copy-file.ts";

/** Of one cache or one thing too large to save, on a disk that cannot clone. */
export const COPIED_BYTES_MAX = 4 * 2 ** 30;
/** Copying this many files takes several times as long as starting a thread. */
const FILES_PER_THREAD_MIN = 1500;
/** Even on fewer processors, since making a file often waits for the disk. */
const THREADS_MAX = 4;
const BATCH_FILES = 200;

export interface Route {
  from: string;
  to: string;
  /** What `to` holds already. */
  present?: FileEntry;
  /** A copy that never changes, whose files can be linked where they are the same. */
  frozen?: { top: string; listing: FileEntry };
  /** Whether the listing that comes back has the originals' times and inodes, rather than the copies'. */
  describesOriginals?: boolean;
  /** The disk has been tried, and does not clone. */
  cannotClone?: boolean;
}

/** The last step for an entry, once all files are copied. It gives what is then there. */
type Finish = (copied: Copied[]) => FileEntry | undefined;

/** Resolves with a listing of the copy. A file keeps its id there only if it surely did not change since the scan. */
export async function copyFiles(wanted: FileEntry, route: Route): Promise<FileEntry> {
  const { from, to, cannotClone } = route;
  const turn = takingTurns();
  const files: Batch["files"] = [];

  async function prepareFolder(path: string, entry: FileEntry, present?: FileEntry, frozen?: FileEntry) {
    if (isAlike(present, entry)) return () => entry;
    const target = to + path;
    if (!present) mkdirSync(target, { recursive: true });
    const [kept, linkable] = [removeOutdated(target, entry, present), byName(frozen)];
    const steps: Finish[] = [];
    for (const child of entry.children ?? []) {
      const [inner, old, twin] = [`${path}/${child.name}`, kept.get(child.name), linkable.get(child.name)];
      if (child.children) steps.push(await prepareFolder(inner, child, old, twin));
      else if (old) steps.push(() => child);
      else if (twin && isUnchanged(twin, child)) steps.push(link(inner, child));
      else steps.push(enqueue(inner, child));
    }
    await turn();
    return (copied: Copied[]) => {
      const children = steps.map((finish) => finish(copied)).filter((child) => child !== undefined);
      // Setting either needlessly would bring a folder of an overlay's lower layer up, and then every scan would look into it.
      if (entry.mode !== present?.mode) chmodSync(`${target}/.`, entry.mode & 0o7777);
      if (kept.size !== present?.children?.length || kept.size !== children.length)
        copyTimes(`${from}${path}/.`, target);
      return withChildren(entry, children);
    };
  }

  function link(path: string, entry: FileEntry): Finish {
    linkSync(route.frozen?.top + path, to + path);
    return () => entry;
  }

  function enqueue(path: string, entry: FileEntry): Finish {
    const at = files.push([path, entry]) - 1;
    return (copied) => entryAfter(entry, copied[at]);
  }

  const finish = await prepareFolder("", wanted, route.present, route.frozen?.listing);
  return finish(await copyAll({ from, to, files, cannotClone, listsCopies: !route.describesOriginals }));
}

/** Gives what stays in the folder, by name. */
function removeOutdated(folder: string, wanted: FileEntry, present: FileEntry | undefined): Map<string, FileEntry> {
  const kept = byName(present);
  const names = byName(kept.size > 0 ? wanted : undefined);
  for (const [name, old] of kept) {
    const child = names.get(name);
    if (child && (child.children ? old.children : isUnchanged(old, child))) continue;
    rmSync(`${folder}/${name}`, { recursive: true, force: true });
    kept.delete(name);
  }
  return kept;
}

function entryAfter(listed: FileEntry, copied: Copied): FileEntry | undefined {
  if (!copied) return undefined;
  const { isSame, copy } = copied;
  if (!copy) return isSame ? listed : { ...listed, id: undefined, isRacy: true };
  // New as it is, the copy need not be read again if it has its original's older time, which a write would change.
  const wouldShowWrite = !isInTickOf(copy.ctimeMs, copy.mtimeMs);
  if (isSame && wouldShowWrite) return { ...copy, isRacy: undefined, id: listed.id, skipped: listed.skipped };
  return { ...copy, skipped: listed.skipped };
}

/** Large copies take turns, since each keeps the processors and the disk busy. */
const largeCopies = new Queue();

function copyAll(all: Batch): Promise<Copied[]> {
  const threads = Math.min(Math.floor(all.files.length / FILES_PER_THREAD_MIN), THREADS_MAX);
  return threads > 0 ? largeCopies.run(() => copyInBatches(all, threads)) : copyInBatches(all, 0);
}

/** If this fails, no thread is still writing. */
async function copyInBatches(all: Batch, threads: number): Promise<Copied[]> {
  const batches: Copied[][] = [];
  const failures: unknown[] = [];
  let taken = 0;

  async function work(): Promise<void> {
    using thread = threads > 0 ? new Thread<Batch, Copied[]>("src/workspaces/copies/copy-thread.ts") : undefined;
    while (taken * BATCH_FILES < all.files.length && failures.length === 0) {
      const at = taken++;
      const batch = { ...all, files: all.files.slice(at * BATCH_FILES, (at + 1) * BATCH_FILES) };
      // Without a thread, the rest of the daemon has its turn between batches.
      if (!thread && at > 0) await new Promise(setImmediate);
      batches[at] = await (thread ? thread.call(batch) : copyBatch(batch));
    }
  }

  await Promise.all(Array.from({ length: threads || 1 }, () => work().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return batches.flat();
}

/** Whether the files in `top` can be cloned to `trial`, which is a path that is free. */
export function canClone(top: string, listing: FileEntry, trial: string): boolean {
  const sample = firstSavedFileIn(listing, top);
  return sample !== undefined && canCloneFile(sample, trial);
}

function firstSavedFileIn(entry: FileEntry, path: string): string | undefined {
  if (!entry.children) return entry.id && entry.size > 0 && !isLink(entry) ? path : undefined;
  const found = entry.children.values().map((child) => firstSavedFileIn(child, `${path}/${child.name}`));
  return entry.skipped ? undefined : found.find(Boolean);
}

const holdsSkipped = oncePerFolder(({ children = [] }): boolean =>
  children.some((child) => child.skipped || (child.children && holdsSkipped(child))),
);

/** A deep listing that is saved, without what cannot be read or is past the limits of a copy. */
export function copyable(listing: FileEntry, bytesMax: number): { wanted: FileEntry; omitted: [string, FileEntry][] } {
  const omitted: [string, FileEntry][] = [];
  const isOmitted = (entry: FileEntry) => {
    if (!entry.skipped || entry.skipped === "unreadable") return entry.skipped !== undefined;
    return (entry.count ?? 0) > COPIED_ENTRIES_MAX || weigh(entry).bytes > bytesMax;
  };
  const trim = (folder: FileEntry, path: string): FileEntry => {
    if (!holdsSkipped(folder)) return folder;
    const children: FileEntry[] = [];
    for (const child of folder.children ?? []) {
      if (isOmitted(child)) omitted.push([below(path, child.name), child]);
      else children.push(child.children ? trim(child, below(path, child.name)) : child);
    }
    return withChildren(folder, children);
  };
  return { wanted: trim(listing, ""), omitted };
}
