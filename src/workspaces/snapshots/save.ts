// Puts the contents of files into the store.
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { ifReachable } from "../../base/files.ts";
import { takingTurns } from "./disk.ts";
import { byName, type Entry, isLink } from "./listing.ts";
import { BlobWriter, type ObjectStore, type TreeItem } from "./objects.ts";
import { gitModeOf } from "./versions.ts";

/** A file's bytes, or a symlink's target. A command may have put a link or a pipe in its place since it was listed. */
export function contentOf(path: string, listed: { mode: number }): Buffer | undefined {
  return ifReachable(() => {
    if (isLink(listed)) return readlinkSync(path, "buffer");
    const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      return fstatSync(fd).isFile() ? readFileSync(fd) : undefined;
    } finally {
      closeSync(fd);
    }
  });
}

/**
 * Gives an id to each entry of `listing` that lacks one, or marks it unreadable. Resolves with the id of the whole,
 * and with how many files it read. If it fails, the listing must not be used again.
 */
export async function saveListing(objects: ObjectStore, top: string, listing: Entry, previous: Entry | undefined) {
  using blobs = new BlobWriter(objects);
  const turn = takingTurns();
  let filesRead = 0;

  async function saveFolder(folder: Entry, path: string, before: Entry | undefined): Promise<string> {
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

  async function saveFile(file: Entry, path: string, before: Entry | undefined): Promise<string | undefined> {
    filesRead++;
    await turn();
    const content = contentOf(path, file);
    return content && blobs.add(content, before?.id);
  }

  listing.id ??= await saveFolder(listing, top, previous);
  await blobs.finish();
  return { tree: listing.id, filesRead };
}

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
