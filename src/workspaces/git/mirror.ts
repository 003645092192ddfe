import { constants } from "node:fs";
import { copyFile, mkdir, readdir, readFile, readlink, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { WORKTREES } from "./working-tree.ts";

/** The way of files from one workspace to another. */
export interface Route {
  from: string;
  /** The top of the new worktree, and the folder in which it is being put together. */
  to: string;
  staging: string;
  /** Installed packages become symlinks instead of copies. */
  link: boolean;
  /** The packages that are copied all the same. */
  tied: Set<string>;
}

/** The folders of a node_modules or a venv that hold packages or launchers, as opposed to being a package. */
const CONTAINER =
  /(^|\/)node_modules(\/(@[^/]+|\.bin|\.pnpm|\.bun))?$|^[^/]+(\/bin|\/lib(64)?(\/(python|pypy)[^/]*(\/site-packages)?)?)?$/;
const CACHE = /^(\.cache|\.vite|\.vite-temp|\.vitest|\.tmp|\.pnpm-task-run-state.*|__pycache__)$/;
const SCRIPT_BYTES_MAX = 2 ** 20;

/** Copies one file, or one symlink. A link into the old workspace leads to the same place in the new one. */
export async function carry(route: Route, path: string): Promise<void> {
  const source = join(route.from, path);
  const target = join(route.staging, path);
  const stat = entryAt(source);
  if (stat?.isFile()) return copyFile(source, target, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
  if (!stat?.isSymbolicLink()) return;
  const written = await readlink(source);
  const leadsTo = resolve(dirname(source), written);
  if (!isInside(leadsTo, route.from) || isInside(leadsTo, join(route.from, WORKTREES))) return symlink(leadsTo, target);
  return symlink(isAbsolute(written) ? relative(dirname(source), leadsTo) || "." : written, target);
}

/**
 * Rebuilds a node_modules or a venv in the new worktree. The folders that installers write into are real, so the
 * agent can add and replace packages. Whatever ties the installation to the old workspace (links to its own packages,
 * `.pth` files, import hooks, launchers) is pointed at the new one.
 */
export function mirror(route: Route, root: string): Promise<void> {
  async function container(folder: string): Promise<void> {
    await mkdir(join(route.staging, folder), { recursive: true });
    const entries = await readdir(join(route.from, folder), { withFileTypes: true });
    await Promise.all(
      entries.map((entry) => {
        const path = join(folder, entry.name);
        if (CACHE.test(entry.name)) return undefined;
        if (!entry.isDirectory()) return entry.isFile() ? relocateFile(route, path) : carry(route, path);
        const isOwnMetadata = path.endsWith(".dist-info") && entryAt(join(route.from, path, "direct_url.json"));
        if (isOwnMetadata || CONTAINER.test(relative(dirname(root), path))) return container(path);
        // A hidden folder is some tool's own, such as a generated client, and that tool will write to it.
        const link = route.link && !entry.name.startsWith(".") && !route.tied.has(path);
        return link ? symlink(join(route.from, path), join(route.staging, path)) : carryAll(route, path);
      }),
    );
  }
  return container(root);
}

async function carryAll(route: Route, path: string): Promise<void> {
  if (!entryAt(join(route.from, path))?.isDirectory()) return carry(route, path);
  await mkdir(join(route.staging, path));
  await Promise.all((await readdir(join(route.from, path))).map((name) => carryAll(route, join(path, name))));
}

async function relocateFile(route: Route, path: string): Promise<void> {
  const stat = entryAt(join(route.from, path));
  if (!stat) return;
  // pyvenv.cfg names the interpreter, which stays where it is.
  if (stat.size > SCRIPT_BYTES_MAX || basename(path) === "pyvenv.cfg") return carry(route, path);
  const bytes = await readFile(join(route.from, path));
  const isText = !bytes.includes(0) && bytes.includes(route.from);
  await writeFile(join(route.staging, path), isText ? relocate(bytes.toString(), route.from, route.to) : bytes, {
    mode: stat.mode,
  });
}

/** Rewrites the paths in `text` that lie in the workspace `from`. */
export function relocate(text: string, from: string, to: string): string {
  const path = new RegExp(`(?<![\\w.-])${RegExp.escape(from)}(?![\\w.-]|/${RegExp.escape(WORKTREES)}/)`, "g");
  return text.replace(path, () => to);
}
