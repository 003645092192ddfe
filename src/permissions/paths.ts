import { existsSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Env } from "../base/env.ts";
import { entryAt, ifReachable } from "../base/files.ts";
import { userHome } from "../config/lookup.ts";
import type { Scope } from "./access.ts";

const LINKS_MAX = 40;

/** Where logins are kept, relative to the user's home. */
const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".pypirc", ".pgpass"],
  ...[".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".vault-token", ".cargo/credentials.toml"],
  ...[".password-store", ".local/share/keyrings", "Library/Keychains", ".mozilla", ".config/google-chrome"],
  ...[".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".local/share/opencode/auth.json"],
];

/** Where a read or a write of `path` would land, even if the file, or a symlink's target, does not exist yet. */
export function resolveLinks(path: string, linksLeft = LINKS_MAX): string {
  // The library folds `..` before it follows links. The kernel does it after.
  const real = !path.includes("/..") && existsSync(path) && ifReachable(() => realpathSync.native(path));
  if (real) return real;
  if (dirname(path) === path) return path;
  const folder = resolveLinks(dirname(path), linksLeft);
  const here = join(folder, basename(path));
  if (linksLeft === 0 || !entryAt(here)?.isSymbolicLink()) return here;
  return resolveLinks(fromFolder(folder, readlinkSync(here)), linksLeft - 1);
}

/** Makes `path` absolute and leaves its `..` for `resolveLinks`. */
export function fromFolder(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

let credentials: { home: string; paths: string[] } | undefined;

export function credentialPaths(env: Env): string[] {
  const home = userHome(env);
  if (credentials?.home !== home) {
    const realHome = resolveLinks(home);
    credentials = { home, paths: CREDENTIALS.map((name) => join(realHome, name)) };
  }
  return credentials.paths;
}

export function worktreesFolder(scope: Scope): string {
  return `${scope.checkout}/.coppice/worktrees`;
}
