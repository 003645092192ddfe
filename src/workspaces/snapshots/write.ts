// Puts changes into working files.
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import { foldersAbove, takingTurns } from "./disk.ts";
import { hasSameStamp, isLink } from "./listing.ts";
import type { Snapshots } from "./snapshots.ts";
import { type Change, hasUnusualMode, sideOf, type Version } from "./versions.ts";

/** `seen` has the files as they were when the changes were worked out. Returns those that it left alone for differing. */
export async function writeChanges(
  { top, snapshots }: { top: string; snapshots: Snapshots },
  changes: Change[],
  seen: Map<string, Stats>,
): Promise<string[]> {
  const disturbed: string[] = [];
  const turn = takingTurns();
  const isAsSeen = (path: string) => {
    if (foldersAbove(path).some((folder) => entryAt(join(top, folder))?.isDirectory() === false)) return false;
    const [then, now] = [seen.get(path), entryAt(join(top, path))];
    return then && now ? hasSameStamp(then, now) : !then && (!now || now.isDirectory());
  };
  const deleted = changes.filter(({ after }) => !after).map(({ path }) => path);
  for (const path of deleted) {
    await turn();
    if (isAsSeen(path)) deleteFile(top, path);
    else disturbed.push(path);
  }
  // Git takes a submodule for deleted unless its folder is there, though empty.
  for (const path of deleted.filter((it) => it.endsWith("/.git") && !disturbed.includes(it)))
    mkdirSync(dirname(join(top, path)), { recursive: true });
  const wanted = sideOf(changes, "after");
  const remaining = wanted.entries();
  for await (const content of snapshots.objects.read([...wanted.values()].map(({ id }) => id))) {
    const [path, version] = remaining.next().value as [string, Version];
    await turn();
    if (!isAsSeen(path) || !replaceFile(join(top, path), version, content, () => isAsSeen(path))) disturbed.push(path);
  }
  return disturbed;
}

function deleteFile(top: string, path: string): void {
  unlinkSync(join(top, path));
  for (const folder of foldersAbove(path).reverse()) if (!removeIfEmpty(join(top, folder))) break;
}

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOTEMPTY", "EEXIST", "ENOENT", "EBUSY", "EACCES")) return false;
    throw error;
  }
}

function removeHollow(folder: string): boolean {
  const entries = readdirSync(folder, { withFileTypes: true });
  return (
    entries.every((entry) => entry.isDirectory() && removeHollow(join(folder, entry.name))) && removeIfEmpty(folder)
  );
}

/** Returns false if something got in the way. A draft's name depends on its file, so a second try clears the first's. */
function replaceFile(target: string, version: Version, content: Buffer, isAsSeen: () => boolean): boolean {
  const before = entryAt(target);
  if (before?.isDirectory() && !removeHollow(target)) return false;
  const draft = join(dirname(target), `.coppice-${Bun.randomUUIDv5(target, "url")}.tmp`);
  mkdirSync(dirname(target), { recursive: true });
  rmSync(draft, { force: true });
  try {
    if (isLink(version)) symlinkSync(content, draft);
    else {
      const mode = permissionsOf(version, before);
      writeFileSync(draft, content, { flag: "wx", mode });
      chmodSync(draft, mode);
    }
    if (!isAsSeen()) return false;
    renameSync(draft, target);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** A snapshot does not tell the usual permissions apart, so a file keeps its own, and a new one follows the umask. */
function permissionsOf(version: Version, before: Stats | undefined): number {
  if (hasUnusualMode(version)) return version.mode & 0o777;
  const usual = before?.isFile() && !hasUnusualMode(before) ? before.mode & 0o666 : 0o666 & ~process.umask();
  return version.mode & 0o100 ? usual | ((usual & 0o444) >> 2) : usual;
}
