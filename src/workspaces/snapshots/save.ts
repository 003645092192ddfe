// Puts the contents of files into the store.
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { ifReachable } from "../../base/files.ts";
import { takingTurns } from "./disk.ts";
import { byName, type FileEntry, isLink } from "./listing.ts";
import { BlobWriter, type ObjectStore, type TreeItem } from "./objects.ts";
import { gitModeOf } from "./versions.ts";

/** Reading and hashing more at once would hold up the daemon. */
const IN_MEMORY_BYTES_MAX = 8 * 2 ** 20;

/**
 * Saves a file's bytes, or a symlink's target, and gives their id. A command may have put a link or a pipe in its place
 * since it was listed. `known` is an id that it may well still have.
 */
export async function saveContent(
  blobs: BlobWriter,
  path: string,
  listed: { mode: number },
  known?: string,
): Promise<string | undefined> {
  if (isLink(listed)) {
    const target = ifReachable(() => readlinkSync(path, "buffer"));
    return target && blobs.add(target, known);
  }
  const fd = ifReachable(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    const stat = fstatSync(fd);
    if (!stat.isFile()) return undefined;
    if (stat.size <= IN_MEMORY_BYTES_MAX) return await blobs.add(readFileSync(fd), known);
    return await blobs.addLarge(fd).catch((error) => {
      // Git gives up on a file that shrinks while it reads.
      if (fstatSync(fd).mtimeMs === stat.mtimeMs) throw error;
      return saveContent(blobs, path, listed, known);
    });
  } finally {
    closeSync(fd);
  }
}

/**
 * Gives an id to each entry of `listing` that lacks one, or marks it unreadable. Resolves with the id of the whole,
 * and with how many files it read. If it fails, the listing must not be used again.
 */
export async function saveListing(
  objects: ObjectStore,
  top: string,
  listing: FileEntry,
  previous: FileEntry | undefined,
) {
  using blobs = new BlobWriter(objects);
  const turn = takingTurns();
  let filesRead = 0;

  async function saveFolder(folder: FileEntry, path: string, before: FileEntry | undefined): Promise<string> {
    const known = byName(before);
    const items: TreeItem[] = [];
    for (const child of folder.children ?? []) {
      const { name, children } = child;
      if (child.skipped) continue;
      if (children) child.id ??= await saveFolder(child, `${path}/${name}`, known.get(name));
      else child.id ??= await saveFile(child, `${path}/${name}`, known.get(name));
      if (!child.id) child.skipped = "unreadable";
      else if (child.id !== EMPTY_TREE) items.push({ name, mode: children ? "40000" : gitModeOf(child), id: child.id });
    }
    return objects.writeTree(items);
  }

  async function saveFile(file: FileEntry, path: string, before: FileEntry | undefined): Promise<string | undefined> {
    filesRead++;
    await turn();
    return saveContent(blobs, path, file, before?.id);
  }

  listing.id ??= await saveFolder(listing, top, previous);
  await blobs.finish();
  return { tree: listing.id, filesRead };
}

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
