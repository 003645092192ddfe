// What a type file says about tools and permissions. Whatever is unclear here is read the stricter way.

import { lazy } from "../base/lazy.ts";
import { nearNames } from "../base/near.ts";
import type { Rule } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { foldName } from "../base/text.ts";
import { claudeRules, splitSpecifier } from "./claude-rules.ts";
import type { Fields } from "./json.ts";
import { maskRulePattern } from "./mask.ts";
import {
  AGENT_TOOLS,
  blanket,
  fromOpenCodeName,
  NAMED_TOOLS,
  namesTool,
  parseRules,
  RULE_TOOLS,
  ruleTool,
  UNJUDGED_TOOLS,
} from "./rules.ts";

export interface TypeAccess {
  tools: string[];
  disallowedTools: string[];
  rules: Rule[];
  problems: string[];
}

export const ACCESS_KEYS = "tools allowedtools disallowedtools permission permissions permissionmode sandboxmode".split(
  " ",
);

const COMMON_KEYS = ["name", "description", "model", "color", "hooks"];

const TOOLS = [
  ...AGENT_TOOLS,
  ..."agent_report read write edit glob grep bash recall question todo skill webfetch workflow".split(" "),
];

/** Each of our tools, then what other products call it. */
const SYNONYMS = [
  "agent* agent task subagent",
  "agent_send sendmessage",
  "agent_stop taskstop",
  "read notebookread",
  "edit multiedit notebookedit patch applypatch",
  "glob ls list",
  "bash shell",
  "question askuserquestion",
  "todo todowrite todoread taskcreate taskupdate tasklist taskget",
];

const toolsByName = lazy(() => {
  const lines = [...TOOLS, ...SYNONYMS].map((line) => line.split(" "));
  return new Map(lines.flatMap((names) => names.map((name) => [foldName(name), names[0]])));
});

function ourTool(name: string): string | undefined {
  if (name.startsWith("mcp__")) return ruleTool(name);
  return toolsByName().get(foldName(name)) ?? (/^[\w-]*\*$/.test(name) ? name : undefined);
}

export function noAccess(problem: string): TypeAccess {
  const problems = [`${problem}. Until then this type has no tools.`];
  return { tools: [], disallowedTools: [], rules: [blanket("*", "deny")], problems };
}

export function readAccess(fields: Fields): TypeAccess {
  const access: TypeAccess = { tools: ["*"], disallowedTools: [], rules: [], problems: [] };
  const tools = "tools" in fields ? fields.tools : fields.allowedtools;
  const problem =
    misspeltKey(fields) ??
    (isRecord(tools) ? readSwitches(tools, access) : readAllowed(tools, access)) ??
    readPermission(fields.permission, access) ??
    readPermission(fields.permissions, access) ??
    readDisallowed(fields.disallowedtools ?? [], access) ??
    readModes(fields, access);
  return problem ? noAccess(problem) : { ...access, disallowedTools: [...new Set(access.disallowedTools)] };
}

// Each reader adds to `access`, and returns a problem if it cannot tell what the file permits.

function misspeltKey(fields: Fields): string | undefined {
  for (const key of Object.keys(fields)) {
    if (ACCESS_KEYS.includes(key) || COMMON_KEYS.includes(key)) continue;
    const [near] = nearNames(key, ACCESS_KEYS);
    if (near) return `The key "${key}" is unknown; write "${near}", or remove it`;
  }
  return undefined;
}

/** `Read, Bash(git diff:*)`, with commas or spaces, or a list of the same. */
function entriesOf(value: unknown): string[] | undefined {
  const items = [value].flat();
  if (!items.every((item) => typeof item === "string")) return undefined;
  const text = items.join(",");
  if (text.split("(").length !== text.split(")").length) return undefined;
  return text.match(/[^\s,;()[\]"'“”‘’]+(\s*\((?:[^()]|\([^()]*\))*\))?/g) ?? [];
}

function readAllowed(value: unknown, access: TypeAccess): string | undefined {
  if (value === undefined) return undefined;
  const entries = entriesOf(value);
  if (!entries) return 'The value of "tools" cannot be read; list the tools, as in "tools: Read, Grep"';
  const parts = entries.map((entry) => ({ entry, ...splitSpecifier(entry) }));
  // In "All tools except Bash", the one name that we know is the one not to offer.
  if (parts.some(({ name }) => /^(except|not|no|without|but|[!-].*)$/i.test(name))) {
    return 'The value of "tools" has an exception; put what to leave out under "disallowedTools"';
  }
  const known = parts.filter(({ name }) => ourTool(name));
  const unknown = parts.filter(({ name }) => !ourTool(name)).map(({ name }) => name);
  if (unknown.length > 0)
    access.problems.push(`Coppice has no such tools, so they are left out: ${unknown.join(", ")}.`);
  access.tools = [...new Set(known.flatMap(({ name }) => ourTool(name) ?? []))];
  for (const [tool, uses] of Map.groupBy(known, ({ name }) => ruleTool(name))) {
    if (uses.some(({ specifier }) => specifier === undefined)) continue;
    if (!RULE_TOOLS.includes(tool)) return `${uses[0]?.entry} cannot be limited by a pattern; remove the brackets`;
    access.rules.push(blanket(tool, "deny"), ...uses.flatMap(({ entry }) => claudeRules(entry, "allow")));
  }
  return undefined;
}

/** OpenCode's `{ write: false }`. It is a tool list, so it does not bind the agent's children. */
function readSwitches(switches: Fields, access: TypeAccess): string | undefined {
  const turnedOn = Object.keys(switches).flatMap((name) => (switches[name] === true ? toolsSwitchedBy(name)[0] : []));
  for (const [name, on] of Object.entries(switches)) {
    if (typeof on !== "boolean") return `tools.${name} must be true or false`;
    const [tool, ...twins] = toolsSwitchedBy(name);
    if (name === "*") access.tools = on ? ["*"] : [];
    else if (!tool) access.problems.push(`Coppice has no tool called ${name}.`);
    else if (!on) access.disallowedTools.push(tool, ...twins.filter((twin) => !turnedOn.includes(twin)));
    else if (!access.tools.includes("*")) access.tools.push(tool);
  }
  return undefined;
}

/** The tool that is named, then those that OpenCode turns off with it. */
function toolsSwitchedBy(name: string): string[] {
  const tool = ourTool(fromOpenCodeName(name));
  if (tool === "edit" || tool === "write") return [...new Set([tool, "write", "edit"])];
  return tool ? [tool] : [];
}

function readDisallowed(value: unknown, access: TypeAccess): string | undefined {
  const entries = entriesOf(value);
  if (!entries)
    return 'The value of "disallowedTools" cannot be read; list the tools, as in "disallowedTools: Write, Edit"';
  for (const entry of entries) {
    const { name, specifier } = splitSpecifier(entry);
    const tool = ourTool(name);
    const [near] = tool ? [] : nearNames(name, TOOLS);
    if (near) return `disallowedTools names "${name}"; write "${near}", or remove it`;
    if (specifier && RULE_TOOLS.includes(ruleTool(name))) access.rules.push(...claudeRules(entry, "deny"));
    else if (tool) access.disallowedTools.push(tool);
  }
  return undefined;
}

function readPermission(value: unknown, access: TypeAccess): string | undefined {
  const { rules, problems } = parseRules(value ?? undefined);
  for (const rule of rules) {
    const tool = fromOpenCodeName(rule.tool);
    if (namesTool(tool)) access.rules.push({ ...rule, tool });
    else if (rule.action !== "allow") {
      const [near] = UNJUDGED_TOOLS.includes(tool) ? [] : nearNames(tool, NAMED_TOOLS);
      if (near) return `permission.${tool} names no tool; write "${near}"`;
      const offered = rule.action === "deny" && tool !== "list" && ourTool(tool);
      if (offered) access.disallowedTools.push(offered);
      else access.problems.push(`The rule for ${tool} has no effect in Coppice.`);
    }
  }
  access.problems.push(...cancelledRules(rules));
  return problems[0];
}

/** People list what they allow and end with `"*": deny`, which as the last match denies that too. */
function cancelledRules(rules: Rule[]): string[] {
  return rules.flatMap(({ tool, pattern, action }, index) => {
    const cancels = (later: Rule) =>
      later.action === "deny" && later.pattern === "*" && (later.tool === "*" || later.tool === tool);
    if (action === "deny" || pattern + tool === "**" || !rules.slice(index + 1).some(cancels)) return [];
    const rule = `${action} for ${tool}${pattern === "*" ? "" : ` "${maskRulePattern(tool, pattern)}"`}`;
    return `The ${rule} is cancelled by a later "*": deny. The last match wins, so put "*" first.`;
  });
}

const WRITING_MODES = "default manual acceptedits dontask auto bypasspermissions workspacewrite dangerfullaccess".split(
  " ",
);

function readModes({ permissionmode, sandboxmode }: Fields, access: TypeAccess): undefined {
  for (const mode of [permissionmode, sandboxmode]) {
    const folded = foldName(String(mode ?? "default"));
    if (WRITING_MODES.includes(folded)) continue;
    access.rules.push(blanket("edit", "deny"));
    if (folded !== "plan" && folded !== "readonly") access.problems.push("Its mode is unknown, so it is read-only.");
  }
}
