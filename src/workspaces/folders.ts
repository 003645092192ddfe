// The folders besides its workspace that a child may use without asking.
import { fromFolder, isInside, targetAt, twinOf } from "../base/files.ts";
import type { OpenFolder } from "../base/profile.ts";
import { Refusal } from "../base/refusal.ts";
import type { Workspace } from "../core/store/workspace.ts";
import { resolveLinks } from "../host/local/links.ts";

/**
 * Relative names begin where the parent seems to be, which in a worktree is in the project. Folders of the project are
 * left out, since the child has those.
 */
export function foldersAsked(above: Workspace, names: string[], mayEdit: boolean): OpenFolder[] {
  const { directory, root, checkout, source, mountedAt } = above;
  const start = source || mountedAt ? twinOf(directory, root, checkout) : directory;
  const paths = names.map((name) => resolveLinks(fromFolder(start, name)));
  const missing = paths.find((path) => !isInside(path, checkout) && !targetAt(path)?.isDirectory());
  if (missing) throw new Refusal("no_folder", `${missing} is not a folder. Give folders that exist.`);
  return paths.filter((path) => !isInside(path, root) && !isInside(path, checkout)).map((path) => ({ path, mayEdit }));
}

/** A child has its parent's folders too, and edits in none unless it `mayEdit`. */
export function foldersOfChild(above: Workspace, names: string[], mayEdit: boolean): OpenFolder[] | undefined {
  const inherited = (above.folders ?? []).map((folder) => ({ ...folder, mayEdit: folder.mayEdit && mayEdit }));
  const folders = [...inherited, ...foldersAsked(above, names, mayEdit)];
  return folders.length > 0 ? folders : undefined;
}
