import { mkdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { foldersAbove, listFiles } from "./files.ts";
import { fields, git, withIndex } from "./git.ts";
import { carry, mirror, type Route } from "./mirror.ts";
import { dependentsOfProject } from "./project-dependents.ts";
import { isDisposable, recordProvided } from "./provided.ts";
import { coalescing } from "./queue.ts";
import { IGNORED, lastSnapshot, loadIndex } from "./snapshot.ts";
import { WORKTREES, type WorkingTree } from "./working-tree.ts";

/** What a workspace has beside its snapshot that a new worktree needs. */
interface Furniture {
  installed: string[];
  tied: Set<string>;
  included: string[];
  submodules: string[];
}

const coalesced = coalescing<Furniture>();

/** Gives the worktree that is being put together in `staging` the dependencies and local files of `parent`. */
export async function copyDependencies(
  parent: WorkingTree,
  worktree: WorkingTree,
  staging: string,
  sandboxed: boolean,
) {
  const { installed, tied, included, submodules } = await coalesced(parent.top, () => survey(parent));
  // A worktree may go before its children do, so nothing links into one. Its own links are copied as links.
  const route: Route = { from: parent.top, to: worktree.top, staging, link: sandboxed && !parent.isolated, tied };
  const isFree = (path: string) =>
    !entryAt(join(staging, path)) &&
    foldersAbove(path).every((folder) => entryAt(join(staging, folder))?.isDirectory() ?? true);

  const present = submodules.filter((path) => entryAt(join(staging, path))?.isDirectory());
  const skip = (path: string) => basename(path) === ".git" || isDisposable(parent.top, path);
  const inSubmodules = await Promise.all(present.map((path) => listFiles(parent.top, path, skip)));
  const copied: string[] = [];
  for (const path of [...included, ...inSubmodules.flat()]) {
    if (!isFree(path)) continue;
    await mkdir(dirname(join(staging, path)), { recursive: true });
    await carry(route, path);
    copied.push(path);
  }
  for (const path of installed.filter(isFree)) await mirror(route, path);
  recordProvided(worktree, staging, copied, present);
}

function survey(parent: WorkingTree): Promise<Furniture> {
  return withIndex(parent, async (index) => {
    const last = parent.isolated ? await lastSnapshot(parent) : undefined;
    if (last) await loadIndex(parent, index, last);
    const list = async (...args: string[]) =>
      fields(await git(parent, ["ls-files", "-z", ...args], last ? { index } : {}))
        .map((path) => path.replace(/\/$/, ""))
        .filter((path) => !isInside(path, WORKTREES));
    const has = (...path: string[]) => entryAt(join(parent.top, ...path)) !== undefined;

    const [ignored, venvs, chosen, staged] = await Promise.all([
      list("--others", "--ignored", "--directory", ...IGNORED),
      list("--others", ...IGNORED, "--", ":(glob)**/pyvenv.cfg"),
      has(".worktreeinclude") ? list("--others", "--ignored", "--exclude-from=.worktreeinclude") : undefined,
      has(".gitmodules") ? list("--stage") : [],
    ]);
    const installed = new Set(venvs.map(dirname).filter((path) => path !== "."));
    for (const path of ignored) {
      if (/(^|\/)node_modules$|\.egg-info$/.test(path) || has(path, "pyvenv.cfg")) installed.add(path);
    }
    const isBelow = (folders: Set<string>, path: string) => foldersAbove(path).some((folder) => folders.has(folder));
    const isIgnored = new Set(ignored);
    const wanted =
      chosen?.filter((path) => isIgnored.has(path) || isBelow(isIgnored, path)) ??
      ignored.filter((path) => /^\.env(\..+)?$/.test(basename(path)));
    return {
      installed: [...installed].filter((path) => !isBelow(installed, path) && has(path, "/")),
      tied: await dependentsOfProject(parent.top, parent.isolated ? [] : [...installed]),
      included: wanted.filter((path) => !installed.has(path) && !isBelow(installed, path)),
      submodules: staged
        .filter((entry) => entry.startsWith("160000"))
        .map((entry) => entry.slice(entry.indexOf("\t") + 1)),
    };
  });
}
