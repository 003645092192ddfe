// The places that judging and the sandbox treat specially, as they are named. Symlinks may lead each elsewhere.
import { join, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { isInside, twinOf } from "../base/files.ts";
import { userHome } from "../config/lookup.ts";
import type { Scope } from "./access.ts";

/** Where logins are kept, relative to the user's home. */
const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".pypirc", ".pgpass"],
  ...[".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".vault-token", ".cargo/credentials.toml"],
  ...[".password-store", ".local/share/keyrings", "Library/Keychains", ".mozilla", ".config/google-chrome"],
  ...[".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".local/share/opencode/auth.json"],
];

/** The files of COPPICE_HOME that hold keys or conversations. A user may keep them elsewhere, behind symlinks. */
const PRIVATE_FILES = ["config.json", "auth.json", "chatgpt.json", "coppice.db"];

export function credentialPaths(env: Env): string[] {
  const home = userHome(env);
  return CREDENTIALS.map((name) => `${home}/${name}`);
}

export function privateFiles(scope: Scope): string[] {
  return PRIVATE_FILES.map((name) => `${scope.home}/${name}`);
}

export function userCache(env: Env): string {
  return env.XDG_CACHE_HOME || join(userHome(env), ".cache");
}

/** Sandboxed commands cannot write the user's own caches, which unsandboxed programs trust, so they get this one. */
export function toolchainCache(env: Env): string {
  return join(userCache(env), "coppice", "toolchains");
}

/** The top of the worktree of Coppice's that holds `path`: `COPPICE_HOME/worktrees/ID/NAME`. */
export function worktreeAround(path: string, { home }: Pick<Scope, "home">): string | undefined {
  const folder = `${home}/worktrees/`;
  const rest = path.startsWith(folder) && /^[^/]+\/[^/]+/.exec(path.slice(folder.length))?.[0];
  return rest ? folder + rest : undefined;
}

/** Where its sandboxed commands start, by the name that they know it under. */
export function directoryAsSeen({ directory, root, checkout, isMounted }: Scope): string {
  return isMounted ? twinOf(directory, root, checkout) : directory;
}

type CopyScope = Pick<Scope, "root" | "checkout" | "isolated" | "home" | "lent"> & { temp?: string };

/** Whether `path` is in the user's folder, of which the agent has only a copy. */
export function isInOriginal(path: string, { isolated, checkout, home, temp = home, lent = [] }: CopyScope): boolean {
  const isApart = [home, temp, ...lent].some((folder) => isInside(path, folder) && !isInside(checkout, folder));
  return isolated && isInside(path, checkout) && !isApart;
}

/** To an agent in a worktree, the project's path means its copy. `..` is kept, since it may follow a symlink. */
export function inOwnFiles(path: string, scope: CopyScope): string {
  const { root, checkout } = scope;
  if (!isInOriginal(resolve(path), scope)) return path;
  return root + (isInside(path, checkout) ? path : resolve(path)).slice(checkout.length);
}

export function isInWorkspace(path: string, scope: Scope): boolean {
  return isInside(path, scope.root) && worktreeAround(path, scope) === worktreeAround(scope.root, scope);
}
