// Who may read and edit which file.

import { basename, relative, resolve } from "node:path";
import { isInside } from "../base/files.ts";
import type { Action, Rule } from "../base/profile.ts";
import { holdsBorrowedRules } from "../config/borrowed-rules.ts";
import { expandHome } from "../config/lookup.ts";
import { isInSkillFolder, userSkillFolders } from "../config/skills.ts";
import type { Scope, Standing } from "./access.ts";
import { toolchainCache } from "./caches.ts";
import { credentialPaths, resolveLinks, worktreesFolder } from "./paths.ts";
import { decide, matches, type Objection, object } from "./rules.ts";

export type FileTool = "read" | "edit";

/** A default that blanket rules leave standing. Only a rule whose pattern contains `name` lifts it. */
interface Guard {
  action: "ask" | "deny";
  why: string;
  name: string;
  personOnly?: boolean;
}

export function isEnvFile(path: string): boolean {
  const name = basename(path);
  return /\.env(\.|$)/i.test(name) && !/\.(example|sample|template|[cm]?[jt]sx?)$/i.test(name);
}

/** Everything that stands against reading or editing `path`. `real` is where its links lead. */
export function fileObjections(
  tool: FileTool,
  path: string,
  standing: Standing,
  real = resolveLinks(path),
): Objection[] {
  const { authority, scope, env } = standing;
  const given = path === real ? real : resolve(path);
  const isOfWorkspace = isInWorkspace(real, scope);
  const isOwn = isOfWorkspace || isInside(real, scope.temp);
  const shown = isOfWorkspace ? real.slice(scope.root.length).replace(/^\//, "") || "." : real;
  const about = { what: `${tool} ${shown}`, grant: { tool, pattern: shown } };
  const applies = pathMatcher(real, standing);
  // A link's own name can count against it, never for it.
  const appliesToLink = given === real ? undefined : pathMatcher(given, standing);

  const isSecret = isEnvFile(real) || isEnvFile(given) || credentialPaths(env).some((one) => isInside(real, one));
  const fallback = isSecret ? "ask" : "allow";
  const objections = object(authority, { tool, fallback, applies }, { ...about, why: "it may hold secrets" });
  if (appliesToLink) objections.push(...object(authority, { tool, fallback: "allow", applies: appliesToLink }, about));

  const isSkill = tool === "read" && !isOwn && isOfSkill(real, given, standing);
  const guard = isSkill && isInside(real, `${scope.home}/skills`) ? undefined : guardOf(tool, real, scope);
  if (guard) {
    const lifts = (rule: Rule) =>
      applies(rule) && (rule.action === "deny" || expandHome(rule.pattern, env).includes(guard.name));
    const { action, why, personOnly } = guard;
    objections.push(...object(authority, { tool, fallback: action, applies: lifts }, { ...about, why, personOnly }));
  }
  if (!isOwn && !isSkill && !(tool === "read" && isShownTo(real, given, standing))) {
    const outside = { tool: "external_directory", fallback: "ask", applies } as const;
    objections.push(...object(authority, outside, { ...about, why: "it is outside the workspace" }));
  }
  if (tool === "edit" && scope.paths && isInside(real, scope.root) && !isInside(real, scope.temp)) {
    if (!scope.paths.some((allowed) => isInside(real, allowed))) {
      const allowed = scope.paths.map((one) => relative(scope.root, one)).join(", ");
      const reason = `${about.what}: you may edit only these paths: ${allowed}`;
      objections.push({ action: "deny", tool, reason, grant: about.grant });
    }
  }
  return objections;
}

/** What the rules alone say of a path. One that ends in `/` stands for the files of that folder in general. */
export function ruling(tool: FileTool, path: string, standing: Standing): Action {
  return decide(standing.authority, { tool, fallback: "allow", applies: pathMatcher(path, standing) }).action;
}

export function pathPattern(rule: Rule, standing: Standing): string {
  return expandHome(rule.pattern, standing.env).replace(/^\.\//, "");
}

function pathMatcher(path: string, standing: Standing): (rule: Rule) => boolean {
  let names: string[] | undefined;
  return (rule) => {
    names ??= namesOf(path, standing.scope);
    const pattern = pathPattern(rule, standing);
    return names.some((name) => matches(pattern, name) || (pattern.endsWith("/*") && name === pattern.slice(0, -2)));
  };
}

/** A rule about a project's file holds for its copy in every worktree, so a file goes by several names. */
function namesOf(path: string, scope: Scope): string[] {
  const worktree = worktreeOf(path, scope);
  const inCheckout = worktree ? scope.checkout + path.slice(worktree.length) : path;
  const below = (name: string, top: string) => (isInside(name, top) ? [name.slice(top.length + 1)] : []);
  const { root, directory, rulesFrom = directory } = scope;
  const own = isInWorkspace(path, scope) ? [...below(path, root), ...below(path, rulesFrom)] : [];
  return [inCheckout, ...below(inCheckout, scope.checkout), ...own];
}

/** The top of the worktree of Coppice's that holds `path`. */
function worktreeOf(path: string, scope: Scope): string | undefined {
  const folder = worktreesFolder(scope);
  if (!path.startsWith(`${folder}/`)) return undefined;
  const end = path.indexOf("/", folder.length + 1);
  return end < 0 ? path : path.slice(0, end);
}

function isInWorkspace(path: string, scope: Scope): boolean {
  return isInside(path, scope.root) && worktreeOf(path, scope) === worktreeOf(scope.root, scope);
}

/** Relatives' workspaces, downloaded dependencies, and those that a worktree borrows from the checkout by a link. */
function isShownTo(real: string, given: string, { scope, env }: Standing): boolean {
  const worktree = worktreeOf(real, scope);
  if (scope.isolated && isInside(given, scope.root) && isInside(real, scope.checkout)) return true;
  if (isInside(real, toolchainCache(env))) return true;
  return scope.relatives().some((top) => isInside(real, top) && worktreeOf(top, scope) === worktree);
}

/** A skill's instructions point to the files beside them. In the user's own folders, a skill may be a link. */
function isOfSkill(real: string, given: string, { scope, env }: Standing): boolean {
  if (isInside(real, scope.checkout) && !worktreeOf(real, scope) && isInSkillFolder(real.slice(scope.checkout.length)))
    return true;
  const folder = userSkillFolders(scope.home, env).find((each) => isInside(given, each));
  const name = folder && given.slice(folder.length).split("/", 2).join("/");
  return folder !== undefined && isInside(real, resolveLinks(folder + name));
}

function guardOf(tool: FileTool, path: string, scope: Scope): Guard | undefined {
  if (isInside(path, scope.temp)) return undefined;
  const isOwn = isInWorkspace(path, scope);
  const worksInHome = isOwn && scope.root !== scope.home && isInside(scope.root, scope.home);
  if (isInside(path, scope.home) && !worksInHome) {
    return { action: "deny", why: "that is Coppice's own folder, with its keys and database", name: scope.home };
  }
  if (/^\/proc\/.*\/(environ|mem)$/.test(path)) {
    return { action: "deny", why: "a process's memory and environment may hold provider keys", name: "/proc/" };
  }
  if (tool === "read") return undefined;
  if (!isOwn && isOfAnotherAgent(path, scope)) {
    const why = `that is another agent's workspace. Yours is ${scope.root}, and changes cross by agent_merge`;
    return { action: "deny", why, name: worktreeOf(path, scope) ? ".coppice/worktrees" : scope.checkout };
  }
  const segments = (isOwn ? path.slice(scope.root.length) : path).toLowerCase().split("/");
  if (segments.includes(".git")) {
    return { action: "ask", why: "git's own files decide what git runs", name: ".git/", personOnly: true };
  }
  if (segments.includes(".coppice")) return { action: "ask", why: "it configures Coppice", name: ".coppice" };
  if (holdsBorrowedRules(path)) return { action: "ask", why: "its deny rules bind agents", name: basename(path) };
  return undefined;
}

function isOfAnotherAgent(path: string, scope: Scope): boolean {
  if (worktreeOf(path, scope) || (scope.isolated && isInside(path, scope.checkout))) return true;
  return !scope.isRoot && scope.relatives().some((top) => isInside(path, top));
}
