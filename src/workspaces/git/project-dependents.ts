// Node looks for a package's dependencies beside its real files. So an installed package that uses one of the project's
// own, such as a plugin with a peer dependency, would run the parent's code if it were linked.
import { readdir, readlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";

/** What each installed folder uses, by the same kind of key that stands for the folder itself. */
interface Installed {
  path: string;
  key: string;
  uses: string[];
}

/** The folders, relative to `top`, of the installed packages that depend on the project's own, however indirectly. */
export async function dependentsOfProject(top: string, installed: string[]): Promise<Set<string>> {
  const tied = new Set<string>();
  for (const modules of installed.filter((path) => basename(path) === "node_modules")) {
    for (const { own, packages } of [await readNpm(top, modules), await readPnpm(top, modules)]) {
      const users = Map.groupBy(
        packages.flatMap((user) => user.uses.map((used) => ({ used, user }))),
        ({ used }) => used,
      );
      // A set's iterator also visits what is added on the way.
      for (const key of own) {
        for (const { user } of users.get(key) ?? []) {
          own.add(user.key);
          tied.add(user.path);
        }
      }
    }
  }
  return tied;
}

type LockEntry = { link?: boolean } & Partial<Record<"dependencies" | "peerDependencies", Record<string, string>>>;

/** npm records what it installed in a hidden lockfile. Keys are package names. */
async function readNpm(top: string, modules: string) {
  const lockfile = Bun.file(join(top, modules, ".package-lock.json"));
  const text = (await lockfile.exists()) ? await lockfile.text() : "";
  const entries: Record<string, LockEntry> = text.includes('"link": true') ? JSON.parse(text).packages : {};
  const own = new Set<string>();
  const packages: Installed[] = [];
  for (const [location, entry] of Object.entries(entries)) {
    const [, folder, key] = /^(.*?node_modules\/((?:@[^/]+\/)?[^/]+))/.exec(location) ?? [];
    if (!folder || !key) continue;
    if (entry.link) own.add(key);
    const uses = Object.keys({ ...entry.dependencies, ...entry.peerDependencies });
    packages.push({ path: join(dirname(modules), folder), key, uses });
  }
  return { own, packages };
}

/** pnpm gives each package a folder with a symlink to each dependency. Keys are folders. */
async function readPnpm(top: string, modules: string) {
  const store = join(top, modules, ".pnpm");
  const names = entryAt(store)?.isDirectory() ? await readdir(store) : [];
  const packages = await Promise.all(
    names.map(async (key): Promise<Installed> => {
      const targets = await linksIn(join(store, key, "node_modules"));
      const uses = targets.map((to) => (isInside(to, store) ? relative(store, to).replace(/\/.*/s, "") : "project"));
      return { path: join(modules, ".pnpm", key), key, uses };
    }),
  );
  return { own: new Set(["project"]), packages };
}

async function linksIn(folder: string): Promise<string[]> {
  const entries = entryAt(folder)?.isDirectory() ? await readdir(folder, { withFileTypes: true }) : [];
  const targets = entries.map(async (entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return [resolve(folder, await readlink(path))];
    return entry.name.startsWith("@") ? linksIn(path) : [];
  });
  return (await Promise.all(targets)).flat();
}
