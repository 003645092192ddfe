// Copies single files, with their bytes, modes and times. Where the disk can clone, it does.
import {
  closeSync,
  constants,
  copyFileSync,
  fchmodSync,
  promises as fs,
  fstatSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { entryAt, ifReachable } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import { libc } from "../../host/local/libc.ts";
import { entryOf, type FileEntry, isLink, isUnchanged } from "../snapshots/listing.ts";

const SMALL_BYTES_MAX = 64 * 1024;
/** A larger file is copied off the calling thread. */
const INLINE_BYTES_MAX = 2 ** 20;

export const NANOSECONDS_PER_SECOND = 1_000_000_000n;
/** AT_SYMLINK_NOFOLLOW. */
const NO_FOLLOW = process.platform === "darwin" ? 0x20 : 0x100;

export interface Batch {
  from: string;
  to: string;
  /** Each path begins with a slash. Its folder exists in `to`, and the file does not. */
  files: [path: string, listed: FileEntry][];
  /** Whether to give back an entry for each copy. */
  listsCopies: boolean;
  cannotClone?: boolean;
}

/** Undefined if the file has gone. `isSame` says that it surely did not change between its listing and its copying. */
export type Copied = { isSame: boolean; copy?: FileEntry } | undefined;

export async function copyBatch({ from, to, files, listsCopies, cannotClone }: Batch): Promise<Copied[]> {
  const results: Copied[] = [];
  for (const [path, listed] of files) {
    const [source, target] = [from + path, to + path];
    const isSame = (cannotClone && copySmall(source, target, listed)) || (await copyAndCompare(source, target, listed));
    if (isSame === undefined) results.push(undefined);
    else results.push({ isSame, copy: listsCopies ? entryOf(listed.name, lstatSync(target)) : undefined });
  }
  return results;
}

/** Whether the file is still as listed. Undefined, with no copy left, if it has gone. */
async function copyAndCompare(source: string, target: string, listed: FileEntry): Promise<boolean | undefined> {
  const isCopied = await copyOne(source, target, listed);
  if (isCopied) copyTimes(source, target);
  const now = entryAt(source);
  if (isCopied && now && isLink(now) === isLink(listed)) return isUnchanged(listed, now);
  rmSync(target, { force: true });
  return undefined;
}

/** A fifth cheaper than `copyFile`. False, with nothing written, unless the file is small and still as listed. */
function copySmall(source: string, target: string, listed: FileEntry): boolean {
  const read = listed.size <= SMALL_BYTES_MAX && !isLink(listed) && readAsListed(source, listed);
  if (!read || read.mtimeNs < 0n) return false;
  const fd = openSync(target, "wx", 0o600);
  try {
    writeFileSync(fd, read.bytes);
    fchmodSync(fd, listed.mode & 0o7777);
    if (libc().futimens(fd, timesOf(read.mtimeNs)) !== 0) throw new Error(`Cannot set the times of ${target}`);
    return true;
  } finally {
    closeSync(fd);
  }
}

function readAsListed(path: string, listed: FileEntry): { bytes: Buffer; mtimeNs: bigint } | undefined {
  const fd = ifReachable(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    const stat = fstatSync(fd, { bigint: true });
    const bytes = Buffer.allocUnsafe(listed.size);
    const isWhole = stat.isFile() && readSync(fd, bytes) === listed.size;
    return isWhole && isUnchanged(listed, fstatSync(fd)) ? { bytes, mtimeNs: stat.mtimeNs } : undefined;
  } finally {
    closeSync(fd);
  }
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
  // The path is absolute, so the folder that it would begin at is not looked at.
  const status = libc().utimensat(0, Buffer.from(`${target}\0`), timesOf(nanoseconds), NO_FOLLOW);
  if (status !== 0) throw new Error(`Cannot set the times of ${target}`);
}

/** The times of access and of change, as two `timespec`s. */
function timesOf(nanoseconds: bigint): BigInt64Array {
  const [seconds, rest] = [nanoseconds / NANOSECONDS_PER_SECOND, nanoseconds % NANOSECONDS_PER_SECOND];
  return BigInt64Array.of(seconds, rest, seconds, rest);
}

/** `trial` is a path that is free. */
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
