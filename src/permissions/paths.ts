// The places that judging and the sandbox treat specially, as they are named. Symlinks may lead each elsewhere.
import { join } from "node:path";
import type { Env } from "../base/env.ts";
import { isInside } from "../base/files.ts";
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
const PRIVATE_FILES = ["config.json", "auth.json", "coppice.db"];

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

export function worktreesFolder(scope: Scope): string {
  return `${scope.checkout}/.coppice/worktrees`;
}

/** The top of the worktree of Coppice's that holds `path`. */
export function worktreeOf(path: string, scope: Scope): string | undefined {
  const folder = worktreesFolder(scope);
  if (!path.startsWith(`${folder}/`)) return undefined;
  const end = path.indexOf("/", folder.length + 1);
  return end < 0 ? path : path.slice(0, end);
}

export function isInWorkspace(path: string, scope: Scope): boolean {
  return isInside(path, scope.root) && worktreeOf(path, scope) === worktreeOf(scope.root, scope);
}
