// Places that stay closed under blanket rules.
import { basename } from "node:path";
import { isInside } from "../base/files.ts";
import { holdsBorrowedRules } from "../config/borrowed-rules.ts";
import type { Scope } from "./access.ts";
import type { PathFacts, Target } from "./facts.ts";
import type { FileTool } from "./path-rules.ts";
import { isInWorkspace, worktreeAround } from "./paths.ts";
import { isGitHook } from "./sensitive-files.ts";

/** A default that blanket rules leave standing. Only a rule whose pattern contains `name` lifts it. */
export interface Guard {
  action: "ask" | "deny";
  why: string;
  name: string;
  personOnly?: boolean;
}

export function guardOf(
  tool: FileTool,
  { real, given }: Target,
  { scope, env, privateFiles }: PathFacts,
): Guard | undefined {
  if (privateFiles.includes(real) && !isInside(real, scope.home)) {
    return { action: "deny", why: "that is Coppice's own file, with its keys", name: real };
  }
  const guard = guardAt(tool, real, scope);
  if (guard || tool === "read") return guard;
  if (isGitHook(real, scope.root, env))
    return { action: "ask", why: "git runs it outside the sandbox", name: basename(real) };
  if (given === real) return undefined;
  // Programs find their settings by name, wherever a symlink then leads.
  return isInWorkspace(given, scope) || isInside(given, scope.home) ? guardAt(tool, given, scope) : undefined;
}

function guardAt(tool: FileTool, path: string, scope: Scope): Guard | undefined {
  if (isInside(path, scope.temp)) return undefined;
  const isOwn = isInWorkspace(path, scope);
  const worksInHome = isOwn && scope.root !== scope.home && isInside(scope.root, scope.home);
  if (isInside(path, scope.home) && !worksInHome && !worktreeAround(path, scope)) {
    return { action: "deny", why: "that is Coppice's own folder, with its keys and database", name: scope.home };
  }
  if (/^\/proc\/.*\/(environ|mem)$/.test(path)) {
    return { action: "deny", why: "a process's memory and environment may hold provider keys", name: "/proc/" };
  }
  if (tool === "read") return undefined;
  if (!isOwn && isOfAnotherAgent(path, scope)) {
    const why =
      scope.isolated && !worktreeAround(path, scope) && isInside(path, scope.checkout)
        ? `that is the user's own folder. You work in a copy, ${scope.root}, and your changes reach it by a merge`
        : `that is another agent's workspace. Yours is ${scope.root}, and changes cross by agent_merge`;
    return { action: "deny", why, name: worktreeAround(path, scope) ? `${scope.home}/worktrees` : scope.checkout };
  }
  const segments = (isOwn ? path.slice(scope.root.length) : path).toLowerCase().split("/");
  if (segments.includes(".git")) {
    return { action: "ask", why: "git's own files decide what git runs", name: ".git/", personOnly: true };
  }
  if (segments.includes(".coppice")) return { action: "ask", why: "it configures Coppice", name: ".coppice" };
  if (holdsBorrowedRules(path)) return { action: "ask", why: "its rules and hooks bind agents", name: basename(path) };
  return undefined;
}

function isOfAnotherAgent(path: string, scope: Scope): boolean {
  if (worktreeAround(path, scope) || (scope.isolated && isInside(path, scope.checkout))) return true;
  return !scope.isRoot && scope.relatives().some((top) => isInside(path, top));
}
