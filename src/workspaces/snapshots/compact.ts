// Giving back the room of snapshots that nothing names any more. The store has no refs, so callers say what to keep.
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { namesIn } from "./disk.ts";
import { git } from "./git.ts";
import type { ObjectStore } from "./objects.ts";

/** The bytes that the store's objects take, wanted or not. */
export async function bytesStored({ repository }: ObjectStore): Promise<number> {
  const sizes = (await git(repository, ["count-objects", "-v"])).matchAll(/^size(?:-pack|-garbage)?: (\d+)$/gm);
  return [...sizes].reduce((bytes, [, kibibytes]) => bytes + Number(kibibytes) * 1024, 0);
}

/** The bytes that these objects take, with all that they hold. */
export async function bytesReached(objects: ObjectStore, ids: string[]): Promise<number> {
  const input = await linesOfPresent(objects, ids);
  return input
    ? Number(await git(objects.repository, ["rev-list", "--objects", "--disk-usage", "--stdin"], { input }))
    : 0;
}

/** The snapshots first written at or after `time`, whether anything names them or not. Each is still a file of its own. */
export async function snapshotsSince(objects: ObjectStore, time: number): Promise<string[]> {
  const query = ["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objecttype) %(objectname)"];
  const ids = (await git(objects.repository, query)).match(/(?<=^commit )\w+$/gm) ?? [];
  const folder = join(objects.repository.gitDir, "objects");
  return ids.filter((id) => (entryAt(join(folder, id.slice(0, 2), id.slice(2)))?.mtimeMs ?? -1) >= time);
}

/** Writes a pack of all that `ids` hold into the folder `draft`. The store stays as it is. */
export async function packInto(draft: string, objects: ObjectStore, ids: string[]): Promise<void> {
  const input = await linesOfPresent(objects, ids);
  // The search for deltas would take minutes for large files.
  const args = ["pack-objects", "--quiet", "--revs", "--window=0", join(draft, "pack")];
  if (input) await git(objects.repository, args, { input });
}

/**
 * Moves the pack in `draft` into the store, and names all that it replaces, for the caller to delete. The snapshots
 * that are `recent` keep their own files, whose times tell their age.
 */
export function adoptPack(draft: string, { repository }: ObjectStore, recent: string[]): string[] {
  const objects = join(repository.gitDir, "objects");
  const packs = join(objects, "pack");
  mkdirSync(packs, { recursive: true });
  // In reverse, so that git never finds an index without its pack. Indexes are deleted first for the same reason.
  const adopted = namesIn(draft).sort().reverse();
  for (const name of adopted) renameSync(join(draft, name), join(packs, name));
  const older = namesIn(packs).filter((name) => !adopted.includes(name));
  const staying = Map.groupBy(recent, (id) => id.slice(0, 2));
  const loose = namesIn(objects).flatMap((folder) => {
    const ids = staying.get(folder);
    if (!ids) return folder === "pack" ? [] : folder;
    return namesIn(join(objects, folder)).flatMap((name) => (ids.includes(folder + name) ? [] : join(folder, name)));
  });
  return [...older.sort().map((name) => join(packs, name)), ...loose.map((name) => join(objects, name))];
}

/** A row may name a snapshot that was never brought over from format 1, and git would refuse the whole list. */
async function linesOfPresent({ repository }: ObjectStore, ids: string[]): Promise<string> {
  if (ids.length === 0) return "";
  const found = await git(repository, ["cat-file", "--batch-check=%(objectname)"], { input: `${ids.join("\n")}\n` });
  return found.replace(/^.* missing\n/gm, "");
}
