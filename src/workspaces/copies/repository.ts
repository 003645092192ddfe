// A worktree's private repository: the refs, index, settings and hooks of another, and its objects on loan.
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { entryAt, isInside, textAt } from "../../base/files.ts";
import { gitFoldersOf, withSubmodules } from "../../host/local/sandbox/git-zones.ts";
import { namesIn, takingTurns, writeWhole } from "../snapshots/disk.ts";
import { type FileEntry, finder } from "../snapshots/listing.ts";
import { copyOne, copyTimes } from "./copy-file.ts";
import { type Histories, writeAlternates } from "./history.ts";

/** In a git folder, what belongs to other worktrees or to running programs. */
const NOT_COPIED = /^(worktrees|commondir|gitdir|locked|gc\.pid|gc\.log|coppice|fsmonitor--daemon.*)$/;
/** What a linked worktree shares with the main one, by gitrepository-layout(5). */
const SHARED = /^(objects|refs|packed-refs|reftable|config|hooks|info|logs|shallow|remotes|branches|rr-cache|lfs)$/;

/** A copy has new inodes and change times. Git would read every file again to find that nothing differs. */
const SETTINGS = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n";

export interface ObjectSharing {
  histories: Histories;
  /** The repository is a private one itself, so its objects are few and may be written to. They are copied. */
  isPrivate: boolean;
}

/** Makes `to` a `.git` like that of the working files at `top`. False if they have none. */
export async function copyRepository(top: string, to: string, sharing: ObjectSharing): Promise<boolean> {
  const folders = gitFoldersOf(top);
  if (!folders) return false;
  const { own, common } = folders;
  await copyFolder(common, to, sharing, (name) => own === common || SHARED.test(name));
  if (own !== common) await copyFolder(own, to, { ...sharing, isPrivate: true }, (name) => name !== "reftable");
  for (const gitDir of withSubmodules(to)) {
    // Git finds the working files without these. `git submodule update` would write the first again, and may not.
    for (const name of ["config", "config.worktree"]) {
      const settings = textAt(join(gitDir, name));
      if (settings) writeWhole(join(gitDir, name), `${settings.replace(/^[ \t]*(worktree|bare)\s*=.*\n?/gim, "")}\n`);
    }
    if (!sharing.isPrivate) appendFileSync(join(gitDir, "config"), SETTINGS);
  }
  return true;
}

/** The folders of `histories` that a repository and its submodules borrow from. */
export function historiesBorrowed(gitDir: string, histories: Histories): string[] {
  return withSubmodules(gitDir)
    .flatMap((folder) => textAt(join(folder, "objects/info/alternates"))?.split("\n") ?? [])
    .map((objects) => dirname(objects))
    .filter((folder) => dirname(folder) === histories.folder);
}

async function copyFolder(from: string, to: string, sharing: ObjectSharing, isWanted = (_name: string) => true) {
  const names = namesIn(from);
  const isGitFolder = names.includes("HEAD") && (names.includes("objects") || names.includes("commondir"));
  const isLent = isGitFolder && !sharing.isPrivate;
  const turn = takingTurns();
  mkdirSync(to, { recursive: true });
  for (const name of names.filter(isWanted)) {
    const isPassedOver = (isGitFolder && NOT_COPIED.test(name)) || (isLent && (name === "objects" || name === "lfs"));
    if (isPassedOver || name.endsWith(basename(from) === "hooks" ? ".sample" : ".lock")) continue;
    const [source, target] = [join(from, name), join(to, name)];
    const stat = entryAt(source);
    await turn();
    if (stat?.isDirectory()) await copyFolder(source, target, sharing);
    // Git trusts what the index says of a file only if the index is the newer, so it must keep its time.
    else if ((stat?.isFile() || stat?.isSymbolicLink()) && (await copyOne(source, target, stat)))
      copyTimes(source, target);
  }
  // After the refs, so that all which they name is held.
  if (isLent) writeAlternates(join(to, "objects"), [await sharing.histories.hold(from)]);
}

const findPointers = finder(({ name, children, id }) => name === ".git" && !children && id);

/**
 * The nested `.git` files that would lead out of a copy, to the user's repository or to nowhere. Those of a linked
 * worktree's submodules do. Each is named by its folder.
 */
export function strayPointers(top: string, listing: FileEntry): string[] {
  const pointers = findPointers(listing).map(([path]) => path);
  const isStray = (path: string) => {
    const target = readFileSync(join(top, path), "utf8").replace(/^gitdir: /, "");
    return isAbsolute(target) || !isInside(resolve(top, dirname(path), target.trim()), top);
  };
  return pointers.filter((path) => entryAt(join(top, path))?.isFile() && isStray(path)).map(dirname);
}
