// The deny and ask rules that the user has already written for Claude Code, OpenCode and Codex.

import { dirname, relative } from "node:path";
import type { Rule } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { claudeRules } from "./claude-rules.ts";
import { isOfProject, loadClaudeSettings } from "./claude-settings.ts";
import { codexRuleFiles, codexRules } from "./codex-rules.ts";
import { cachedByStat, readText } from "./files.ts";
import { type Fields, loadJson } from "./json.ts";
import { type ConfigLookup, OPENCODE_FILES, openCodeSettingsFiles, projectOf } from "./lookup.ts";
import { blanket, expandRules, firmDenies, fromOpenCodeName, NAMED_TOOLS, parseRules, RULE_TOOLS } from "./rules.ts";

interface Borrowed {
  source: string;
  /** Denies with no exception. */
  rules: Rule[];
  /** The file's whole list, if it asks or some deny in it has exceptions. Among the rules, those would lift a deny. */
  bound?: Rule[];
  problems: string[];
}

const NONE: Fields = {};

type Parsed = ReturnType<typeof parseRules>;

/** The files and folders of a project in which other tools keep rules, and programs that they start unasked. */
export const BORROWED_SETTINGS = [
  ...["settings.json", "settings.local.json", "hooks"].map((name) => `.claude/${name}`),
  ".mcp.json",
  ...OPENCODE_FILES,
  ...[...OPENCODE_FILES, "plugin", "plugins", "tool", "tools"].map((name) => `.opencode/${name}`),
  ...["config.toml", "hooks.json", "hooks", "rules"].map((name) => `.codex/${name}`),
  ".gemini/settings.json",
];

export function borrowRules(lookup: ConfigLookup): Borrowed[] {
  const { env } = lookup;
  const project = projectOf(lookup.folder);
  const borrow = (source: string, { problem }: { problem?: string }, { rules, problems }: Parsed) =>
    split(source, expandRules(rules, env), problem ? [problem, ...problems] : problems);
  const ofClaude = loadClaudeSettings(lookup).map((file) => {
    // A project's are relative to the workspace, so that the rule follows a child into its worktree.
    const slash = isOfProject(file) ? relative(project, dirname(dirname(file.source))) : dirname(file.source);
    return borrow(file.source, file, fromClaude(file.fields, slash, project));
  });
  const ofOpenCode = openCodeSettingsFiles(lookup).flatMap((source) => {
    const file = loadJson(source);
    return file ? borrow(source, file, fromOpenCode(file.fields)) : [];
  });
  const ofCodex = codexRuleFiles(lookup).flatMap((source) => {
    const file = loadCodexRules(source);
    return file ? borrow(source, file, file) : [];
  });
  return [...ofClaude, ...ofOpenCode, ...ofCodex];
}

const loadCodexRules = cachedByStat((path, stats) => {
  const { text, problem } = readText(path, stats);
  return { ...codexRules(text), problem };
});

/** Whether `path` is named like a file of another tool's that holds rules or hooks. */
export function holdsBorrowedRules(path: string): boolean {
  const folded = `${path.toLowerCase()}/`;
  return BORROWED_SETTINGS.some((name) => folded.includes(`/${name}/`));
}

/** In Claude Code a deny beats an ask and an ask beats an allow, whatever their order. */
function fromClaude(fields: Fields, slash: string, project: string): Parsed {
  const { permissions } = fields;
  const parsed: Parsed = { rules: [], problems: [] };
  for (const action of ["ask", "deny"] as const) {
    const entries = isRecord(permissions) ? [permissions[action] ?? []].flat() : [];
    const texts = entries.filter((entry) => typeof entry === "string");
    parsed.rules.push(...texts.flatMap((entry) => claudeRules(entry, action, { slash, project })));
    if (texts.length < entries.length) parsed.problems.push(`permissions.${action} must be a list of texts`);
  }
  parsed.rules.push(...sandboxDenies(fields).flatMap((entry) => claudeRules(entry, "deny", { slash, project })));
  return parsed;
}

/** As permission rules, in which `//` begins an absolute path and `/` a relative one. */
function sandboxDenies({ sandbox }: Fields): string[] {
  const { denyRead, denyWrite, allowRead } =
    isRecord(sandbox) && isRecord(sandbox.filesystem) ? sandbox.filesystem : NONE;
  const specifierOf = (path: string) =>
    /^(~|\/\/)/.test(path) ? path : path.startsWith("/") ? `/${path}` : `/${path.replace(/^\.\//, "")}`;
  const entries = (tool: string, paths: unknown) =>
    [paths].flat().flatMap((path) => (typeof path === "string" ? `${tool}(${specifierOf(path)})` : []));
  // With exceptions, the list is usually the whole home. It is then named as a guard that does not hold.
  return [...entries("Read", allowRead ? [] : denyRead), ...entries("Edit", denyWrite)];
}

function fromOpenCode({ tools, permission, permissions }: Fields): Parsed {
  const switches = Object.entries(isRecord(tools) ? tools : {}).map(([tool, on]) => [tool, on ? "allow" : "deny"]);
  const parts = [Object.fromEntries(switches), permission, permissions].map(parseRules);
  return {
    rules: parts.flatMap(({ rules }) => rules.map((rule) => ({ ...rule, tool: fromOpenCodeName(rule.tool) }))),
    problems: parts.flatMap(({ problems }) => problems),
  };
}

function split(source: string, all: Rule[], problems: string[]): Borrowed {
  const list = all
    .flatMap((rule) => (rule.tool === "*" ? [...RULE_TOOLS, "mcp__*"].map((tool) => ({ ...rule, tool })) : [rule]))
    .filter(({ tool }) => NAMED_TOOLS.includes(tool) || tool.startsWith("mcp__") || tool.includes("*"))
    .map((rule) => (bansDelegation(rule) ? blanket(rule.tool, "allow") : rule));
  const rules = firmDenies(list);
  const needsBound = list.filter(({ action }) => action !== "allow").length > rules.length;
  return { source, rules, bound: needsBound ? list : undefined, problems };
}

/** People turn off another tool's own sub-agents in order to use ours, so a ban on all delegation is not taken over. */
function bansDelegation({ tool, pattern, action }: Rule): boolean {
  return ["agent", "workflow"].includes(tool) && pattern === "*" && action === "deny";
}
