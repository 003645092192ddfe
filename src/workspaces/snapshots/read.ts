// Reads a few files of a folder, so that a merge or an edit costs the same in a project of any size.
import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { foldersAbove, namesIn, takingTurns } from "./disk.ts";
import type { Skip } from "./listing.ts";
import { BlobWriter } from "./objects.ts";
import { saveContent } from "./save.ts";
import { SAVED_MAX } from "./scan.ts";
import type { Snapshots } from "./snapshots.ts";
import { type Files, versionOf } from "./versions.ts";

export interface FilesRead {
  /** The store has their contents. */
  files: Files;
  /** Each file as it was just before it was read. */
  stats: Map<string, Stats>;
  /** What is there and cannot be saved. */
  skipped: [path: string, Skip][];
  /** The paths that the disk takes for the names of other files, as one that ignores letter case does. */
  aliases: string[];
}

/** Saves what is at `paths` or in their way: a file where a folder above one should be, or the files below one. */
export async function readFiles(snapshots: Snapshots, top: string, paths: Iterable<string>): Promise<FilesRead> {
  const read: FilesRead = { files: new Map(), stats: new Map(), skipped: [], aliases: [] };
  const listed = new Map<string, Set<string>>();
  const namesAt = (folder: string) => listed.getOrInsertComputed(folder, () => new Set(namesIn(join(top, folder))));
  const isSpelledSo = (path: string) => namesAt(dirname(path)).has(basename(path));
  const misspelled = new Map<string, Stats>();
  using blobs = new BlobWriter(snapshots.objects);
  const turn = takingTurns();

  async function save(path: string): Promise<void> {
    const stat = entryAt(join(top, path));
    if (!stat || read.stats.has(path)) return;
    await turn();
    if (stat.isDirectory()) {
      for (const name of namesAt(path)) await save(`${path}/${name}`);
      return;
    }
    const isTooLarge = stat.size > SAVED_MAX.fileBytes;
    const id = isTooLarge || stat.isSocket() ? undefined : await saveContent(blobs, join(top, path), stat);
    read.stats.set(path, stat);
    if (id) read.files.set(path, versionOf(id, stat));
    else read.skipped.push([path, isTooLarge ? "too large" : "unreadable"]);
  }

  for (const path of paths) {
    const steps = [...foldersAbove(path), path];
    const end = steps.find((step) => !entryAt(join(top, step))?.isDirectory()) ?? path;
    const stat = entryAt(join(top, end));
    if (!stat && isLocked(join(top, dirname(end)))) read.skipped.push([path, "unreadable"]);
    else if (steps.slice(0, steps.indexOf(end) + 1).every(isSpelledSo)) await save(end);
    else if (stat) misspelled.set(path, stat);
  }
  await blobs.finish();
  // A file that is being renamed to another case is not in its own way.
  const inodes = new Set([...read.stats.values()].map(({ ino }) => ino));
  read.aliases = [...misspelled].filter(([, { ino }]) => !inodes.has(ino)).map(([path]) => path);
  return read;
}

function isLocked(folder: string): boolean {
  return entryAt(`${folder}/.`) === undefined;
}
