// The files and folders that deny rules close to a command.
import { dirname, resolve } from "node:path";
import { isInside, twinOf } from "../base/files.ts";
import type { Rule } from "../base/profile.ts";
import type { PathFacts } from "./facts.ts";
import type { FileTool, PathRules } from "./path-rules.ts";
import { isBlanket, matches } from "./rules.ts";
import { survey } from "./survey.ts";

/** Each costs a mount. Past this many matches, the folders that hold them are closed in their place. */
const MATCHES_MAX = 1000;
const WILDCARD = /[*?]/;

export function deniedPaths(tool: FileTool, facts: PathFacts): string[] {
  return [facts.pathRules, facts.linkedRules].flatMap((each) => (each ? deniedBy(each, tool, facts) : []));
}

function deniedBy(pathRules: PathRules, tool: FileTool, facts: PathFacts): string[] {
  const { scope, rules } = facts;
  const all = rules.listsFor(tool).flat();
  const patternsOf = (some: Rule[]) => some.flatMap((rule) => pathRules.patternsOf(rule));
  const denied = patternsOf(all.filter((rule) => rule.action === "deny" && !isBlanket(rule)));
  if (denied.length === 0) return [];
  const opened = patternsOf(all.filter(({ action }) => action !== "deny"));
  const nameIn = (pattern: string) => pattern.replace(/\/\*+$/, "");
  const namesOutright = (pattern: string) =>
    !WILDCARD.test(nameIn(pattern)) && !opened.some((other) => other.startsWith(`${nameIn(pattern)}/`));
  const isDenied = (path: string) => pathRules.actionFor(tool, path) === "deny";

  const tops = [scope.root, scope.rulesFrom ?? scope.directory, ...(tool === "read" ? [scope.checkout] : [])];
  const named = denied.filter(namesOutright).flatMap((pattern) => {
    const name = nameIn(pattern);
    const inProject = isInside(name, scope.checkout) ? `.${name.slice(scope.checkout.length)}` : name;
    return tops.map((top) => resolve(top, inProject));
  });
  const globs = denied.filter((pattern) => !namesOutright(pattern));
  const candidates = candidatesFor(globs, rules.listsFor(tool).some(hasException), facts);
  return [...named.filter(isDenied), ...fewEnough(candidates.filter(isDenied), scope.root)];
}

/** Whether a rule opens some of what an earlier one denies. */
function hasException(list: Rule[]): boolean {
  const firstDeny = list.findIndex(({ action }) => action === "deny");
  return firstDeny >= 0 && list.slice(firstDeny).some(({ action }) => action !== "deny");
}

/** What the patterns may match. A worktree is not searched: what needs closing there is a copy of the user's. */
function candidatesFor(patterns: string[], filesOnly: boolean, { scope }: PathFacts): string[] {
  if (patterns.length === 0) return [];
  const { checkout, root, folders = [] } = scope;
  const anywhere = patterns.map((pattern) => (pattern.startsWith("/") ? pattern : `*${pattern}`));
  const mayMatch = (path: string, isFolder: boolean) =>
    !(isFolder && filesOnly) && anywhere.some((pattern) => matches(pattern, isFolder ? `${path}/` : path));
  const starts = anywhere.filter((pattern) => pattern.startsWith("/")).map((it) => it.replace(/\/[^/]*[*?].*$/s, ""));
  const outside = starts.filter((start) => start !== "" && !isInside(start, checkout));
  const found = [...new Set([checkout, ...folders.map(({ path }) => path), ...outside])].flatMap((top) =>
    survey(top, JSON.stringify([anywhere, filesOnly]), mayMatch),
  );
  const inCopy = found.filter((path) => isInside(path, checkout)).map((path) => twinOf(path, checkout, root));
  return [...new Set([...found, ...inCopy])];
}

/** Replaces the deepest paths by their folders until few are left. It never climbs out of the workspace. */
function fewEnough(paths: string[], root: string): string[] {
  if (paths.length <= MATCHES_MAX) return paths;
  const depthOf = (path: string) => (path === root ? 0 : path.split("/").length);
  const deepest = paths.reduce((most, path) => Math.max(most, depthOf(path)), 0);
  return fewEnough([...new Set(paths.map((path) => (depthOf(path) === deepest ? dirname(path) : path)))], root);
}
