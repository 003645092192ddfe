// Makes a folder's files those of a listing, with their bytes, modes and times. Where the disk can clone, it does.
import {
  chmodSync,
  constants,
  copyFileSync,
  promises as fs,
  linkSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { entryAt, ifReachable } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import { libc } from "../../host/local/libc.ts";
import { below, takingTurns } from "../snapshots/disk.ts";
import {
  byName,
  entryOf,
  type FileEntry,
  find,
  isLink,
  isUnchanged,
  weigh,
  withChildren,
} from "../snapshots/listing.ts";
import { COPIED_ENTRIES_MAX } from "../snapshots/scan.ts";

/** Of one cache or one thing too large to save, on a disk that cannot clone. */
export const COPIED_BYTES_MAX = 4 * 2 ** 30;
/** A larger file is copied off the main thread. */
const INLINE_BYTES_MAX = 2 ** 20;

export const NANOSECONDS_PER_SECOND = 1_000_000_000n;
/** AT_SYMLINK_NOFOLLOW. */
const NO_FOLLOW = process.platform === "darwin" ? 0x20 : 0x100;

export interface Route {
  from: string;
  to: string;
  /** What `to` holds already. */
  present?: FileEntry;
  /** A copy that never changes, whose files can be linked where they are the same. */
  frozen?: { top: string; listing: FileEntry };
  /** Whether the listing that comes back has the originals' times and inodes, rather than the copies'. */
  describesOriginals?: boolean;
}

/** Resolves with a listing of the copy. A file keeps its id there only if it surely did not change since the scan. */
export function copyFiles(wanted: FileEntry, route: Route): Promise<FileEntry> {
  const turn = takingTurns();

  async function folder(path: string, entry: FileEntry, present?: FileEntry, frozen?: FileEntry): Promise<FileEntry> {
    if (entry === present) return entry;
    const target = route.to + path;
    if (!present) mkdirSync(target, { recursive: true });
    const [there, linkable] = [byName(present), byName(frozen)];
    const names = byName(there.size > 0 ? entry : undefined);
    for (const [name, old] of there) {
      const child = names.get(name);
      if (child && (child.children ? old.children : isUnchanged(old, child))) continue;
      rmSync(`${target}/${name}`, { recursive: true, force: true });
      there.delete(name);
    }
    const children: FileEntry[] = [];
    for (const child of entry.children ?? []) {
      const [inner, old, twin] = [`${path}/${child.name}`, there.get(child.name), linkable.get(child.name)];
      if (child.children) children.push(await folder(inner, child, old, twin));
      else if (old) children.push(child);
      else if (twin && isUnchanged(twin, child)) children.push(link(inner, child));
      else children.push(...(await file(inner, child)));
    }
    // Setting either needlessly would bring a folder of an overlay's lower layer up, and then every scan would look into it.
    if (entry.mode !== present?.mode) chmodSync(`${target}/.`, entry.mode & 0o7777);
    if (there.size !== present?.children?.length || there.size !== children.length)
      copyTimes(`${route.from}${path}/.`, target);
    return withChildren(entry, children);
  }

  function link(path: string, entry: FileEntry): FileEntry {
    linkSync(route.frozen?.top + path, route.to + path);
    return entry;
  }

  /** Nothing, if the file has gone. */
  async function file(path: string, entry: FileEntry): Promise<FileEntry[]> {
    await turn();
    const [source, target] = [route.from + path, route.to + path];
    const isCopied = await copyOne(source, target, entry);
    if (isCopied) copyTimes(source, target);
    const now = entryAt(source);
    if (!isCopied || !now || isLink(now) !== isLink(entry)) {
      rmSync(target, { force: true });
      return [];
    }
    const isSame = isUnchanged(entry, now);
    if (route.describesOriginals) return [isSame ? entry : { ...entry, id: undefined, isRacy: true }];
    return [{ ...entryOf(entry.name, lstatSync(target)), id: isSame ? entry.id : undefined, skipped: entry.skipped }];
  }

  return folder("", wanted, route.present, route.frozen?.listing);
}

/** False if it has gone, has become something else or may not be read. */
export async function copyOne(source: string, target: string, listed: { mode: number; size: number }) {
  try {
    if (isLink(listed)) symlinkSync(readlinkSync(source, "buffer"), target);
    else if (listed.size > INLINE_BYTES_MAX) await fs.copyFile(source, target, constants.COPYFILE_FICLONE);
    else copyFileSync(source, target, constants.COPYFILE_FICLONE);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "EISDIR", "EINVAL", "EACCES")) return false;
    throw error;
  }
}

/** To the nanosecond, which `utimes` cannot do. Cargo and Ninja compare that exactly, and would build again. */
export function copyTimes(source: string, target: string): void {
  const nanoseconds = ifReachable(() => lstatSync(source, { bigint: true }))?.mtimeNs;
  if (nanoseconds === undefined || nanoseconds < 0n) return;
  const time = [nanoseconds / NANOSECONDS_PER_SECOND, nanoseconds % NANOSECONDS_PER_SECOND];
  // The path is absolute, so the folder that it would begin at is not looked at.
  const status = libc().utimensat(0, Buffer.from(`${target}\0`), new BigInt64Array([...time, ...time]), NO_FOLLOW);
  if (status !== 0) throw new Error(`Cannot set the times of ${target}`);
}

/** Whether the files in `top` can be cloned to `trial`, which is a path that is free. */
export function canClone(top: string, listing: FileEntry, trial: string): boolean {
  const [sample] = find(listing, (entry) => entry.id && entry.size > 0 && !entry.children && !isLink(entry));
  return sample !== undefined && canCloneFile(`${top}/${sample[0]}`, trial);
}

export function canCloneFile(path: string, trial: string): boolean {
  try {
    copyFileSync(path, trial, constants.COPYFILE_FICLONE_FORCE);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOTSUP", "EOPNOTSUPP", "EXDEV", "EINVAL", "ENOSYS", "ENOTTY", "ENOENT")) return false;
    throw error;
  } finally {
    rmSync(trial, { force: true });
  }
}

/** A deep listing without what cannot be read or is past the limits of a copy. */
export function copyable(listing: FileEntry, bytesMax: number): { wanted: FileEntry; omitted: [string, FileEntry][] } {
  const omitted: [string, FileEntry][] = [];
  const isOmitted = (entry: FileEntry) => {
    if (!entry.skipped || entry.skipped === "unreadable") return entry.skipped !== undefined;
    return (entry.count ?? 0) > COPIED_ENTRIES_MAX || weigh(entry).bytes > bytesMax;
  };
  const trim = (folder: FileEntry, path: string): FileEntry => {
    const children: FileEntry[] = [];
    for (const child of folder.children ?? []) {
      if (isOmitted(child)) omitted.push([below(path, child.name), child]);
      else children.push(child.children ? trim(child, below(path, child.name)) : child);
    }
    return withChildren(folder, children);
  };
  return { wanted: trim(listing, ""), omitted };
}
