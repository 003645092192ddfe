// Where a copy cannot be mounted at the project's path, what names that path must name the copy's.
import { readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, isInside, replaceFolder, textAt } from "../../base/files.ts";
import { below } from "../snapshots/disk.ts";
import { type FileEntry, isLink } from "../snapshots/listing.ts";

/** The launchers and import hooks that installers write. */
const INSTALLED =
  /(^|\/)(\.?bin\/[^/]+|site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+|[^/]+\/direct_url\.json))$/;
/** Python's compiled import hooks and pytest's compiled tests hold paths too, and are made again when missing. */
const COMPILED = /__pycache__\/(__editable__|.*-pytest-)[^/]*\.pyc$/;
/** Yarn's map of packages, which names those in the user's cache by relative paths. */
const PLUG_AND_PLAY = /(^|\/)\.pnp\.(cjs|data\.json)$/;
const SCRIPT_BYTES_MAX = 2 ** 20;
const SEARCH_PATHS = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"];

/** Mends the symlinks of the copy at `to`, and the scripts in its dependencies. */
export function relocateFiles(listing: FileEntry, from: string, to: string): void {
  const visit = (entry: FileEntry, path: string, isInCache: boolean) => {
    if (isLink(entry)) relocateLink(path, from, to);
    else if (COMPILED.test(path)) rmSync(join(to, path));
    else if (PLUG_AND_PLAY.test(path) && !entry.children) relocatePackages(path, from, to);
    else if (entry.children) {
      for (const child of entry.children) visit(child, below(path, child.name), isInCache || entry.skipped === "cache");
    } else if (isInCache && entry.size <= SCRIPT_BYTES_MAX && INSTALLED.test(path)) {
      const bytes = readFileSync(join(to, path));
      if (bytes.includes(0) || !bytes.includes(from)) return;
      rmSync(join(to, path));
      writeFileSync(join(to, path), replaceFolder(bytes.toString(), from, to), { mode: entry.mode });
    }
  };
  visit(listing, "", false);
}

function relocatePackages(path: string, from: string, to: string): void {
  const [was, now] = [dirname(join(from, path)), dirname(join(to, path))];
  const map = readFileSync(join(to, path), "utf8");
  const mended = map.replace(/(?<="packageLocation": ")\.\.\/[^"]*(?=\/")/g, (written) =>
    isInside(resolve(was, written), from) ? written : relative(now, resolve(was, written)),
  );
  if (mended !== map) writeFileSync(join(to, path), mended);
}

function relocateLink(path: string, from: string, to: string): void {
  const written = readlinkSync(join(to, path));
  const leadsTo = resolve(from, dirname(path), written);
  // A relative link that stays inside, and an absolute one that leads outside, are right as they are.
  if (isInside(leadsTo, from) !== isAbsolute(written)) return;
  rmSync(join(to, path));
  symlinkSync(replaceFolder(leadsTo, from, to), join(to, path));
}

/** Without this, a venv that the user had activated in `from` would run that folder's code, and not the copy's. */
export function relocateEnv(env: Env, from: string, to: string): Env {
  const moved = { ...env };
  // A venv outside the project is not copied, so the copy's sources are put ahead of those that it names.
  const outside = env.VIRTUAL_ENV ?? env.CONDA_PREFIX;
  const sources = outside && !isInside(outside, from) ? editableSources(outside, from) : [];
  if (sources.length > 0) moved.PYTHONPATH = [env.PYTHONPATH, ...sources].filter(Boolean).join(":");
  for (const name of SEARCH_PATHS) {
    const value = moved[name];
    if (value) moved[name] = replaceFolder(value, from, to);
  }
  return moved;
}

/** The folders in `top` that a venv's `.pth` files add to Python's path. */
function editableSources(venv: string, top: string): string[] {
  if (!entryAt(join(venv, "lib"))) return [];
  const files = new Bun.Glob("lib/*/site-packages/*.pth").scanSync({ cwd: venv, absolute: true });
  return [...files].flatMap((file) => textAt(file)?.split("\n") ?? []).filter((line) => isInside(line, top));
}
