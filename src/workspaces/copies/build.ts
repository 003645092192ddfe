// Puts a worktree's files together, in one of three ways: an overlay, clones or plain copies.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { type FileEntry, type Skip, weigh } from "../snapshots/listing.ts";
import { COPIED_BYTES_MAX, canClone, copyable, copyFiles } from "./copy.ts";
import { isLight } from "./frozen.ts";
import { relocateFiles } from "./relocate.ts";
import { copyRepository, historiesBorrowed, strayPointers } from "./repository.ts";
import type { SharedStorage } from "./shared.ts";
import { restampUvPackages } from "./uv.ts";

export interface CopyOptions {
  /** The top of the user's folder that it is a copy of. */
  project: string;
  /** Its commands will see it at that path. One that is not is always an ordinary folder. */
  isMounted: boolean;
  /** What the original lacks of the project already. */
  lacking?: [path: string, Skip][];
  /** The histories that the original borrows from already. */
  borrowed?: string[];
}

/** The worktree that is being built. It has no files yet, but may have a repository set aside. */
interface Destination {
  top: string;
  own: string;
  mount(frozen: string): Promise<void>;
}

/** `original` is a deep listing of the files at `from`. Call it in `storage.whileBuilding`. */
export async function build(
  storage: SharedStorage,
  destination: Destination,
  from: string,
  original: FileEntry,
  options: CopyOptions,
) {
  const { top, own } = destination;
  for (const folder of [dirname(top), own]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const isSmall = isLight(weigh(original));
  const clones = !isSmall && canClone(from, original, join(own, "draft"));
  const { wanted, omitted } = copyable(original, clones ? Infinity : COPIED_BYTES_MAX);
  const overlays = !isSmall && !clones && options.isMounted && (await storage.canOverlay());
  const frozen = overlays ? await storage.frozenFor(options.project, own, from, wanted) : undefined;
  const present = frozen === undefined ? undefined : storage.frozen.listingOf(frozen);

  const sharing = { histories: storage.histories, isPrivate: isInside(from, join(storage.home, "worktrees")) };
  const [repository, draft] = [join(own, "repository"), join(own, "draft")];
  if (!entryAt(repository) && (await copyRepository(from, draft, sharing))) renameSync(draft, repository);
  const writable = frozen ? join(own, "upper") : top;
  mkdirSync(writable, { mode: wanted.mode & 0o777 });
  if (entryAt(repository)) renameSync(repository, join(writable, ".git"));
  if (frozen) await destination.mount(frozen);

  const listing = await copyFiles(wanted, { from, to: top, present, cannotClone: !isSmall && !clones });
  const strays = strayPointers(from, wanted);
  for (const folder of strays) {
    rmSync(join(top, folder, ".git"), { force: true });
    await copyRepository(join(from, folder), join(top, folder, ".git"), sharing);
  }
  if (options.isMounted) leavePlaceholders(top, omitted);
  else relocateFiles(listing, from, top);
  restampUvPackages(listing, from, top, options.isMounted ? options.project : top);
  const reasons = omitted.map(([path, { skipped }]): [string, Skip] => [path, skipped as Skip]);
  const gitDirs = ["", ...strays].map((folder) => join(top, folder, ".git"));
  const borrowed = gitDirs.flatMap((gitDir) => historiesBorrowed(gitDir, storage.histories));
  return {
    listing,
    borrowed: [...new Set([...(options.borrowed ?? []), ...borrowed])],
    frozen,
    omitted: [...(options.lacking ?? []), ...reasons],
    filesCopied: weigh(wanted, present).entries,
  };
}

/** The sandbox shows the project's own data, read-only, where it was too large to copy. A mount needs a place. */
function leavePlaceholders(top: string, omitted: [string, FileEntry][]): void {
  for (const [path, { skipped, children }] of omitted) {
    if (skipped !== "too large") continue;
    if (children) mkdirSync(join(top, path));
    else writeFileSync(join(top, path), "");
  }
}
