// The deny rules that the user has already written for Claude Code and OpenCode.

import { dirname, join } from "node:path";
import type { Rule } from "../base/profile.ts";
import { claudeRules } from "./claude-rules.ts";
import { type Fields, isFields, loadJson } from "./json.ts";
import {
  type ConfigLookup,
  OPENCODE_FILES,
  openCodeFilesIn,
  projectFolders,
  userOpenCodeFiles,
  userPaths,
} from "./lookup.ts";
import { blanket, expandRules, firmDenies, fromOpenCodeName, parseRules, RULE_TOOLS } from "./rules.ts";

interface Borrowed {
  source: string;
  /** Denies with no exception. */
  rules: Rule[];
  /** The file's whole list, if some deny in it has exceptions. */
  bound?: Rule[];
  problems: string[];
}

const CLAUDE_FILES = ["settings.json", "settings.local.json"];

export function borrowRules(lookup: ConfigLookup): Borrowed[] {
  const { env } = lookup;
  const folders = projectFolders(lookup);
  const project = folders.at(-1) ?? lookup.folder;
  const projectClaude = folders.flatMap((folder) => CLAUDE_FILES.map((name) => join(folder, ".claude", name)));
  const borrow = (paths: string[], read: (fields: Fields, path: string) => { rules: Rule[]; problems: string[] }) =>
    paths.flatMap((source) => {
      const file = loadJson(source);
      if (!file) return [];
      const { rules, problems } = read(file.fields, source);
      return [split(source, expandRules(rules, env), file.problem ? [file.problem, ...problems] : problems)];
    });
  return [
    ...borrow(userPaths(env, "claude", "settings.json"), (fields, path) => fromClaude(fields, dirname(path), project)),
    ...borrow(projectClaude, (fields, path) =>
      // Relative to the workspace, so that the rule follows a child into its worktree.
      fromClaude(fields, dirname(dirname(path)).slice(project.length + 1), project),
    ),
    ...borrow([...userOpenCodeFiles(env), ...folders.flatMap(openCodeFilesIn)], fromOpenCode),
  ];
}

/** Whether `path` is named like one of the files that rules are borrowed from. */
export function holdsBorrowedRules(path: string): boolean {
  const names = [...CLAUDE_FILES.map((name) => `.claude/${name}`), ...OPENCODE_FILES];
  return names.some((name) => path.toLowerCase().endsWith(`/${name}`));
}

function fromClaude({ permissions }: Fields, slash: string, project: string) {
  const entries = isFields(permissions) ? [permissions.deny ?? []].flat() : [];
  const texts = entries.filter((entry) => typeof entry === "string");
  return {
    rules: texts.flatMap((entry) => claudeRules(entry, "deny", { slash, project })),
    problems: texts.length < entries.length ? ["permissions.deny must be a list of texts"] : [],
  };
}

function fromOpenCode({ tools, permission, permissions }: Fields) {
  const switches = Object.entries(isFields(tools) ? tools : {}).map(([tool, on]) => [tool, on ? "allow" : "deny"]);
  const parts = [Object.fromEntries(switches), permission, permissions].map(parseRules);
  return {
    rules: parts.flatMap(({ rules }) => rules.map((rule) => ({ ...rule, tool: fromOpenCodeName(rule.tool) }))),
    problems: parts.flatMap(({ problems }) => problems),
  };
}

const DELEGATION = ["agent", "workflow"];

/** People turn off another tool's own sub-agents in order to use ours, so a ban on all delegation is not taken over. */
function split(source: string, all: Rule[], problems: string[]): Borrowed {
  const list = all
    .flatMap((rule) => (rule.tool === "*" ? [...RULE_TOOLS, "mcp__*"].map((tool) => ({ ...rule, tool })) : [rule]))
    .filter(({ tool }) => RULE_TOOLS.includes(tool) || tool.startsWith("mcp__") || tool.includes("*"))
    .map((rule) => (DELEGATION.includes(rule.tool) && rule.pattern === "*" ? blanket(rule.tool, "allow") : rule))
    .map((rule): Rule => (rule.action === "ask" ? { ...rule, action: "allow" } : rule));
  const rules = firmDenies(list);
  const hasExceptions = list.filter(({ action }) => action === "deny").length > rules.length;
  return { source, rules, bound: hasExceptions ? list : undefined, problems };
}
