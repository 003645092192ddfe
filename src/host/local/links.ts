// Where paths really lead.
import { existsSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, fromFolder, ifReachable, targetAt } from "../../base/files.ts";
import type { ResolvedPaths, ResolveRequest } from "../files.ts";

const LINKS_MAX = 40;
const SECRET_FOLDERS_MAX = 16;
const REMEMBERED_MS = 1000;

/** Where a read or a write of `path` would land, even if the file, or a symlink's target, does not exist yet. */
export function resolveLinks(path: string, linksLeft = LINKS_MAX): string {
  const real = existsSync(path) && askKernel(path);
  if (real) return real;
  if (dirname(path) === path) return path;
  const folder = resolveLinks(dirname(path), linksLeft);
  const here = join(folder, basename(path));
  if (linksLeft === 0 || !entryAt(here)?.isSymbolicLink()) return here;
  return resolveLinks(fromFolder(folder, readlinkSync(here)), linksLeft - 1);
}

/** Where those of `paths` that exist really are. */
export function resolveExisting(paths: string[]): string[] {
  return [...new Set(paths)].filter((path) => existsSync(path)).map((path) => askKernel(path) ?? resolveLinks(path));
}

function askKernel(path: string): string | undefined {
  // The library folds `..` before it follows links. The kernel does it after.
  return path.includes("/..") ? undefined : ifReachable(() => realpathSync.native(path));
}

/**
 * Where secrets really are. Dotfile managers link single files into folders such as ~/.ssh. A link to a folder is left
 * out: it may lead to the user's whole home.
 */
export function locateSecrets(paths: string[]): string[] {
  return paths.flatMap((path) => {
    const real = resolveLinks(path);
    const links = targetAt(real)?.isDirectory() ? linksBelow(real) : [];
    return [real, ...links.filter((link) => targetAt(link)?.isFile()).map((link) => resolveLinks(link))];
  });
}

/** Breadth first, and only so far, since this is asked for each command and a browser's profile is huge. */
function linksBelow(top: string): string[] {
  const folders = [top];
  const links: string[] = [];
  for (const folder of folders) {
    for (const entry of ifReachable(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      if (entry.isSymbolicLink()) links.push(join(folder, entry.name));
      else if (entry.isDirectory() && folders.length < SECRET_FOLDERS_MAX) folders.push(join(folder, entry.name));
    }
  }
  return links;
}

export class PathResolver {
  private readonly landmarks = new Map<string, string>();
  /** By the list that was asked about. Trees may differ in their HOME. */
  private readonly secrets = new Map<string, string[]>();
  private forgottenAt = -Infinity;

  resolve({ paths, landmarks = [], secrets = [] }: ResolveRequest): ResolvedPaths {
    if (performance.now() - this.forgottenAt > REMEMBERED_MS) {
      this.landmarks.clear();
      this.secrets.clear();
      this.forgottenAt = performance.now();
    }
    return {
      paths: paths.map((path) => ({ real: resolveLinks(path), exists: entryAt(path) !== undefined })),
      landmarks: landmarks.map((path) => this.landmarks.getOrInsertComputed(path, () => resolveLinks(path))),
      secrets: this.secrets.getOrInsertComputed(secrets.join("\0"), () => locateSecrets(secrets)),
    };
  }
}
