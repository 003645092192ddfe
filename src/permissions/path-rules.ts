// Which rules speak about a path.

import { isInside } from "../base/files.ts";
import type { Action, Rule } from "../base/profile.ts";
import { expandHome } from "../config/lookup.ts";
import { PATH_TOOLS } from "../config/rules.ts";
import type { PermissionContext, Scope } from "./access.ts";
import { isInWorkspace, worktreeAround } from "./paths.ts";
import { matches, type Rules } from "./rules.ts";

export type FileTool = "read" | "edit";

/** A path that patterns begin with, and where its symlinks lead. */
export interface Link {
  path: string;
  real: string;
}

/** Where absolute patterns begin: the user's home, and what a deny or an ask names before its first wildcard. */
export function patternStarts(rules: Rules, { env }: PermissionContext): string[] {
  const starts = new Set<string>();
  for (const rule of PATH_TOOLS.flatMap((tool) => rules.listsFor(tool).flat())) {
    const pattern = expandHome(rule.pattern, env);
    if (!pattern.startsWith("/")) continue;
    if (rule.action !== "allow") starts.add(pattern.replace(/\/[^/]*[*?].*$/s, ""));
    starts.add(expandHome("~", env));
  }
  starts.delete("");
  return [...starts];
}

/** The rules, read as also speaking about where `links` lead. */
export class PathRules {
  private readonly patterns = new Map<Rule, string[]>();

  constructor(
    private readonly rules: Rules,
    private readonly context: PermissionContext,
    private readonly links: Link[],
  ) {}

  /** What the rules alone say of a path. */
  actionFor(tool: FileTool, path: string): Action {
    return this.rules.decide({ tool, fallback: "allow", applies: this.matcherOf(path) }).action;
  }

  matcherOf(path: string): (rule: Rule) => boolean {
    let names: string[] | undefined;
    const covers = (pattern: string) => {
      names ??= namesOf(path, this.context.scope);
      return names.some((name) => matches(pattern, name) || (pattern.endsWith("/*") && name === pattern.slice(0, -2)));
    };
    return (rule) => this.patternsOf(rule).some(covers);
  }

  /** A rule's pattern as it is written, and as it reads through each link that it begins with. */
  patternsOf(rule: Rule): string[] {
    return this.patterns.getOrInsertComputed(rule, () => {
      const written = expandHome(rule.pattern, this.context.env).replace(/^\.\//, "");
      const links = this.links.filter(({ path }) => isInside(written, path));
      return [written, ...links.map(({ path, real }) => real + written.slice(path.length))];
    });
  }
}

/** A rule about a project's file holds for its copy in every worktree, so a file goes by several names. */
function namesOf(path: string, scope: Scope): string[] {
  const worktree = worktreeAround(path, scope);
  const inCheckout = worktree ? scope.checkout + path.slice(worktree.length) : path;
  const below = (name: string, top: string) => (isInside(name, top) ? [name.slice(top.length + 1)] : []);
  const { root, directory, rulesFrom = directory } = scope;
  const own = isInWorkspace(path, scope) ? [...below(path, root), ...below(path, rulesFrom)] : [];
  return [inCheckout, ...below(inCheckout, scope.checkout), ...own];
}
