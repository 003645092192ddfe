// What a sandboxed command sees of the file system, whichever sandbox enforces it.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isInside } from "../base/files.ts";
import { userHome } from "../config/lookup.ts";
import type { Standing } from "./access.ts";
import { type FileTool, pathPattern, ruling } from "./files.ts";
import { credentialPaths, resolveLinks, worktreesFolder } from "./paths.ts";
import { listsFor } from "./rules.ts";

/** A file or folder with all below it. The deepest zone decides, and outside all of them everything is read-only. */
export interface Zone {
  path: string;
  mode: "write" | "read" | "hidden";
}

export function mayWriteWorkspace(standing: Standing): boolean {
  return ruling("edit", `${standing.scope.root}/`, standing) !== "deny";
}

/** Of two zones with one path, the later holds. */
export function workspaceZones(command: string, standing: Standing, network: boolean): Zone[] {
  const { scope, env } = standing;
  const zones: Zone[] = [];
  const add = (mode: Zone["mode"], paths: string[]) => zones.push(...paths.map((path) => ({ path, mode })));

  const worktrees = worktreesFolder(scope);
  const others = scope.isolated ? [] : scope.relatives().filter((top) => !isInside(top, worktrees));
  add("read", [scope.checkout, scope.root, ...others]);
  if (mayWriteWorkspace(standing)) {
    add(
      "write",
      scope.paths?.filter((path) => isInside(path, scope.root) && resolveLinks(path) === path) ?? [scope.root],
    );
  }
  add("write", [scope.temp]);
  add("read", [...existing([`${scope.root}/.git`, `${scope.root}/.coppice`]), ...deniedPaths("edit", standing)]);
  // npm needs its settings to reach a private registry, and has no use for the tokens in them offline.
  const logins = existing([...credentialPaths(env), ...(network ? [] : [`${userHome(env)}/.npmrc`])]);
  add("read", [`${scope.home}/skills`]);
  add("hidden", [scope.home, ...logins, ...deniedPaths("read", standing)]);
  // Test runners and linters walk the whole checkout, and would take each worktree's files for the project's.
  if (isInside(worktrees, scope.root) && !command.includes(".coppice")) add("hidden", existing([worktrees]));
  return zones;
}

/** The files and folders that deny rules name outright, as `secrets/*` does and `*.pem` does not. */
function deniedPaths(tool: FileTool, standing: Standing): string[] {
  const { authority, scope } = standing;
  const rules = listsFor(authority, tool).flat();
  const patterns = rules.filter(({ action }) => action === "deny").map((rule) => pathPattern(rule, standing));
  const paths = patterns.flatMap((pattern) => {
    const name = pattern.replace(/\/\*+$/, "");
    const hasException = rules.some(
      (rule) => rule.action !== "deny" && pathPattern(rule, standing).startsWith(`${name}/`),
    );
    if (/[*?]/.test(name) || hasException) return [];
    const inProject = isInside(name, scope.checkout) ? `.${name.slice(scope.checkout.length)}` : name;
    const tops = [scope.root, scope.rulesFrom ?? scope.directory, ...(tool === "read" ? [scope.checkout] : [])];
    return tops.map((top) => resolve(top, inProject)).filter((path) => ruling(tool, path, standing) === "deny");
  });
  // Outside the workspace nothing is writable anyway, and a read-only zone could uncover what is hidden.
  return existing(paths).filter((path) => tool === "read" || isInside(path, scope.root));
}

function existing(paths: string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => resolveLinks(path));
}

/** Parents before their children, without the zones that are absent or change nothing, since each costs a mount. */
export function arrange(zones: Zone[]): Zone[] {
  const unique = [...new Map(zones.map((zone) => [zone.path, zone])).values()];
  const kept: Zone[] = [];
  for (const zone of unique.sort((a, b) => a.path.length - b.path.length)) {
    // A writable zone inside another still counts: it cannot be renamed, and so keeps the zones below it in place.
    const isNeeded = zone.mode === "write" || zone.mode !== modeAt(zone.path, kept);
    if (isNeeded && existsSync(zone.path)) kept.push(zone);
  }
  return kept;
}

export function modeAt(path: string, arranged: Zone[]): Zone["mode"] {
  return arranged.findLast((zone) => isInside(path, zone.path))?.mode ?? "read";
}
