// The files of a worktree or of its mirror, `.git` included, and how they have changed since the last look.
import { mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { below, foldersAbove, namesIn } from "../snapshots/disk.ts";
import { byName, type FileEntry, finder, type Skip } from "../snapshots/listing.ts";
import { readFiles } from "../snapshots/read.ts";
import { isOfGit } from "../snapshots/snapshots.ts";
import { type Change, type Files, isSameVersion, type Version, versionOf } from "../snapshots/versions.ts";
import { WorkingTree } from "../snapshots/working-tree.ts";
import { writeChanges } from "../snapshots/write.ts";
import type { Batch } from "./batches.ts";
import { gitFoldersIn, isInGitFolder } from "./git-state.ts";

const findTooLarge = finder(({ skipped }) => skipped === "too large");

export class WatchedFiles {
  readonly top: string;
  /** What `changes` has found to be too large to save, or unreadable. Whoever reports one takes it out. */
  readonly unsaved: [path: string, Skip][] = [];
  private readonly gitFiles: WorkingTree;
  private seen: { work?: FileEntry; git?: FileEntry } = {};
  private readonly names = new WeakMap<FileEntry, Map<string, FileEntry>>();

  constructor(readonly files: WorkingTree) {
    const { top, snapshots, env } = files;
    this.top = top;
    this.gitFiles = new WorkingTree(snapshots, { top: join(top, ".git"), home: snapshots.folder, env });
  }

  /** Saves what has changed since the last call. The first gives every file. */
  async changes(): Promise<Batch> {
    const hasRepository = entryAt(this.gitFiles.top)?.isDirectory();
    const [work, git] = await Promise.all([
      this.files.snapshot("undo"),
      hasRepository ? this.gitFiles.snapshot("undo") : undefined,
    ]);
    const batch: Batch = new Map();
    this.compare(this.seen.work, work.listing, "", batch);
    // The loss of a whole repository is not passed on, since its copy is then all that has the commits.
    if (git) this.compare(this.seen.git, git.listing, ".git", batch);
    this.seen = { work: work.listing, git: git?.listing ?? this.seen.git };
    return batch;
  }

  /** Whether the last look found `path`, or its folder, outside all that is skipped. */
  covers(path: string): boolean {
    let entry = this.seen.work;
    for (const name of path ? path.split("/") : []) {
      if (!entry?.children) return false;
      entry = this.childOf(entry, name);
      if (entry?.skipped || name === ".git") return false;
    }
    return true;
  }

  /** What the last look found at `path`, outside `.git`. The store has its content. */
  lastSeenAt(path: string): Version | undefined {
    let entry = this.seen.work;
    for (const name of path.split("/")) {
      const folder: FileEntry | undefined = entry?.skipped ? undefined : entry;
      entry = folder && this.childOf(folder, name);
    }
    return entry?.skipped ? undefined : versionIn(entry);
  }

  /** What the last look found too large to save. */
  tooLarge(): string[] {
    const pathsIn = (listing?: FileEntry) => (listing ? findTooLarge(listing).map(([path]) => path) : []);
    return [...pathsIn(this.seen.work), ...pathsIn(this.seen.git).map((path) => `.git/${path}`)];
  }

  /** The store has their contents. */
  async versionsOf(paths: Iterable<string>): Promise<Files> {
    return (await readFiles(this.files.snapshots, this.top, paths)).files;
  }

  /** Follows no link. Returns the paths that it left alone, because something else is in their way. */
  async write(batch: Batch): Promise<string[]> {
    // What is left in a folder that a file replaces was not mirrored, like a cache, so no deletion names it.
    const replaced = [...batch].filter(([path, version]) => version && !isInGitFolder(path) && this.hasFolderAt(path));
    for (const [path] of replaced) rmSync(join(this.top, path), { recursive: true, force: true });
    const now = await readFiles(this.files.snapshots, this.top, batch.keys());
    if (now.aliases.length > 0) return now.aliases;
    const changes = [...batch]
      .map(([path, after]) => ({ path, before: now.files.get(path), after }))
      .filter(({ before, after }) => !isSameVersion(before, after));
    const { early, late } = inSafeOrder(changes);
    const waiting = new Set(await writeChanges(this.files, early, now.stats));
    const rest = [...late, ...early.filter(({ path }) => waiting.has(path))];
    const blocked = await writeChanges(this.files, rest, now.stats);
    // A folder goes with its last file, and git knows no repository without these two.
    for (const folder of gitFoldersIn(this.top))
      for (const name of ["objects", "refs"]) mkdirSync(join(this.top, folder, name), { recursive: true });
    return blocked;
  }

  private childOf(folder: FileEntry, name: string): FileEntry | undefined {
    return this.names.getOrInsertComputed(folder, byName).get(name);
  }

  /** By this very spelling, and through no link. */
  private hasFolderAt(path: string): boolean {
    const steps = [...foldersAbove(path), path].map((step) => join(this.top, step));
    const isSpelledSo = (step: string) => namesIn(dirname(step)).includes(basename(step));
    return steps.every((step) => entryAt(step)?.isDirectory()) && steps.every(isSpelledSo);
  }

  /** Listings share the entries that are equal, so this costs only as much as has changed. */
  private compare(before: FileEntry | undefined, after: FileEntry | undefined, path: string, batch: Batch): void {
    if (before === after) return;
    if (after?.skipped) {
      if (after.skipped !== "cache" && !before?.skipped) this.unsaved.push([path, after.skipped]);
      return;
    }
    const known = before?.skipped ? undefined : before;
    const [was, is] = [versionIn(known), versionIn(after)];
    if (!isSameVersion(was, is)) batch.set(path, is);
    const [earlier, later] = [byName(known), byName(after)];
    for (const name of new Set([...earlier.keys(), ...later.keys()]))
      this.compare(earlier.get(name), later.get(name), below(path, name), batch);
  }
}

/**
 * Deletions come last, so that a crash finds a moved file, or an object that git has packed, in at least one place. And
 * objects come before the index and the refs that name them.
 */
function inSafeOrder(changes: Change[]): { early: Change[]; late: Change[] } {
  const stepsOf = ({ path }: Change) => [...foldersAbove(path), path];
  const going = changes.filter(({ after }) => !after).flatMap(stepsOf);
  const spellings = new Map(going.map((step) => [step.toLowerCase(), step]));
  // On a disk that ignores letter case, the old spelling has to go first.
  const isRespelled = (step: string) => (spellings.get(step.toLowerCase()) ?? step) !== step;
  const {
    objects = [],
    files = [],
    late = [],
  } = Object.groupBy(changes, (change) => {
    if (!change.after || stepsOf(change).some(isRespelled)) return "late";
    return isOfGit(change.path) && change.path.includes("/objects/") ? "objects" : "files";
  });
  return { early: [...objects, ...files], late };
}

function versionIn(entry: FileEntry | undefined): Version | undefined {
  return entry?.id && !entry.children ? versionOf(entry.id, entry) : undefined;
}
