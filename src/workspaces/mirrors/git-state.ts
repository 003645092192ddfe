// Which files of a worktree's `.git` pass between it and its mirror: what git records, and nothing that tells git what
// to run or where to look. Each name is spelled out, since a disk may take `CONFIG` for `config`.
import { join, relative } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { withSubmodules } from "../../host/local/sandbox/git-zones.ts";
import { isLink } from "../snapshots/listing.ts";
import type { Version } from "../snapshots/versions.ts";

const STATE = [
  /^(HEAD|[A-Z_]+_HEAD|MERGE_MSG|MERGE_MODE|SQUASH_MSG|AUTO_MERGE|index|sharedindex\.\w+|packed-refs|shallow)$/,
  /^(refs|logs|reftable|rebase-merge|rebase-apply|sequencer)\/.*(?<!\.lock)$/s,
  /^objects\/([0-9a-f]{2}\/[0-9a-f]+|pack\/pack-[0-9a-f]+\.(pack|idx|rev|promisor|mtimes))$/,
  /^lfs\/objects\/[0-9a-f]{2}\/[0-9a-f]{2}\/[0-9a-f]{64}$/,
];
/** HFS+ passes over these in a name. */
const UNSEEN = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/gu;

/** Of the repository at `top` and of its submodules, outer ones first, by their paths from `top`. */
export function gitFoldersIn(top: string): string[] {
  const gitDir = join(top, ".git");
  return entryAt(gitDir)?.isDirectory() ? withSubmodules(gitDir).map((folder) => relative(top, folder)) : [];
}

/** Whether some disk would take `path` to lie in the top folder's `.git`. */
export function isInGitFolder(path: string): boolean {
  return /^\.git(\/|$)/i.test(path.replace(UNSEEN, ""));
}

/** `path` as its innermost git folder names it. */
export function nameInGitFolder(path: string, gitFolders: string[]): string {
  const folder = gitFolders.findLast((each) => isInside(path, each));
  return folder ? path.slice(folder.length + 1) : "";
}

export function isMirrored(path: string, version: Version | undefined, gitFolders: string[]): boolean {
  if (!isInGitFolder(path)) return true;
  const name = nameInGitFolder(path, gitFolders);
  return !(version && isLink(version)) && STATE.some((pattern) => pattern.test(name));
}
