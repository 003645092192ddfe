// Permission rules in OpenCode's syntax, of both generations.

import type { Env } from "../base/env.ts";
import type { Action, Rule } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { foldName } from "../base/text.ts";
import { expandHome } from "./lookup.ts";

export const ACTIONS = ["allow", "ask", "deny"] as const;
export const PATH_TOOLS = ["read", "edit", "external_directory"];
export const RULE_TOOLS = [
  ...PATH_TOOLS,
  ...["bash", "agent", "webfetch", "skill", "workflow", "question", "network", "unsandboxed", "host"],
];

/** A rule may name these too. They take no pattern, and a rule for `*` does not cover them. */
export const AGENT_TOOLS = ["list", "send", "stop", "close", "resume", "hide", "merge"].map((verb) => `agent_${verb}`);
export const NAMED_TOOLS = [...RULE_TOOLS, ...AGENT_TOOLS];

/** Whether a rule for `tool` can match a call: it is one of ours, a server's, or a pattern. */
export function namesTool(tool: string): boolean {
  return NAMED_TOOLS.includes(tool) || /^mcp__|[*?]/.test(tool);
}

/** OpenCode has rules for these. Here they are covered by `read`, need no permission, or do not exist. */
export const UNJUDGED_TOOLS = "glob grep list lsp todo todoread todowrite websearch codesearch doom_loop".split(" ");

const SYNONYMS = new Map([
  ...["task", "subagent"].map((name) => [name, "agent"] as const),
  ...["write", "patch", "applypatch", "multiedit", "notebookedit"].map((name) => [name, "edit"] as const),
  ["shell", "bash"],
]);

/** Our name for the tool in a rule, or `name` itself if we have none. */
export function ruleTool(name: string): string {
  const folded = foldName(name);
  if (name.startsWith("mcp__")) return /^mcp__.+__|\*$/.test(name) ? name : `${name}__*`;
  return SYNONYMS.get(folded) ?? NAMED_TOOLS.find((tool) => foldName(tool) === folded) ?? name.trim();
}

/** OpenCode calls an MCP tool `server_tool`, which does not show where the server's name ends. */
export function fromOpenCodeName(tool: string): string {
  const isMcp = /^[^*].*[_*]/.test(tool) && !tool.startsWith("mcp__");
  if (
    !isMcp ||
    UNJUDGED_TOOLS.includes(tool) ||
    NAMED_TOOLS.some((ours) => ours.startsWith(tool.split("*")[0] ?? ""))
  ) {
    return tool;
  }
  return `mcp__${tool.replace(/_\*?/g, "_*")}`;
}

/** Reads an action, a map of tools, or a list of rules. What cannot be read is left out and named in `problems`. */
export function parseRules(value: unknown): { rules: Rule[]; problems: string[] } {
  const rules: Rule[] = [];
  const problems: string[] = [];
  const add = (key: string, tool: unknown, pattern: unknown, given: unknown) => {
    const action = ACTIONS.find((known) => typeof given === "string" && known === foldName(given));
    if (!action) problems.push(`${key} must be "allow", "ask" or "deny"`);
    else if (typeof tool !== "string" || typeof pattern !== "string") problems.push(`${key} must name a tool as text`);
    else rules.push({ tool: ruleTool(tool), pattern: pattern.trim().normalize("NFC"), action });
  };
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      const { effect, action, resource, permission, tool, pattern, ...rest } = isRecord(item) ? item : NO_FIELDS;
      const [stray] = Object.keys(rest);
      const key = `permission.${index}`;
      if (stray) problems.push(`${key}.${stray} is not part of a rule; use action, resource and effect`);
      else if (effect !== undefined) add(`${key}.effect`, action, resource ?? pattern ?? "*", effect);
      else add(`${key}.action`, permission ?? tool, pattern ?? resource ?? "*", action);
    }
  } else if (isRecord(value)) {
    for (const [tool, entry] of Object.entries(value)) {
      if (!isRecord(entry)) add(`permission.${tool}`, tool, "*", entry);
      else for (const pattern in entry) add(`permission.${tool}."${pattern}"`, tool, pattern, entry[pattern]);
    }
  } else if (value !== undefined) add("permission", "*", "*", value);
  return { rules, problems };
}

const NO_FIELDS: Record<string, unknown> = {};

export function expandRules(rules: Rule[], env: Env): Rule[] {
  return rules.map((rule) => {
    const isPath = PATH_TOOLS.includes(rule.tool) || rule.tool === "*";
    return isPath ? { ...rule, pattern: expandHome(rule.pattern, env).replace(/^\.\//, "") } : rule;
  });
}

export function blanket(tool: string, action: Action): Rule {
  return { tool, pattern: "*", action };
}

/** The denies to which no later rule of the list makes an exception. They mean the same at the end of any list. */
export function firmDenies(rules: Rule[]): Rule[] {
  const exceptions: Rule[] = [];
  const firm: Rule[] = [];
  for (const rule of rules.toReversed()) {
    if (rule.action !== "deny") exceptions.push(rule);
    else if (!exceptions.some((later) => overlap(later, rule))) firm.push(rule);
  }
  return firm.reverse();
}

/** False only if no call matches both rules. */
export function overlap(a: Rule, b: Rule): boolean {
  return mayOverlap(a.tool, b.tool) && mayOverlap(a.pattern, b.pattern);
}

/** False only if no text matches both patterns, as far as their fixed beginnings tell. */
function mayOverlap(a: string, b: string): boolean {
  const [headA = "", headB = ""] = [a, b].map((pattern) => pattern.replace(/ ?[*?].*/s, ""));
  return headA.startsWith(headB) || headB.startsWith(headA);
}
