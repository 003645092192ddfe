// Codex's rules for commands: https://developers.openai.com/codex/rules

import { join } from "node:path";
import * as z from "zod/mini";
import type { Action, Rule } from "../base/profile.ts";
import { findFiles } from "./files.ts";
import { parseJson } from "./json.ts";
import { type ConfigLookup, projectFolders, userPaths } from "./lookup.ts";

const PATTERNS_MAX = 1000;
const PATTERN_CHARS_MAX = 1000;
const RULES_MAX = 10_000;
const ACTIONS: Record<string, Action> = { prompt: "ask", forbidden: "deny" };
/** A string, a comment, a name or a mark. A string that never closes is one too, so that it is scanned once. */
const TOKEN = /"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|#.*|\w+|\S/g;

export function codexRuleFiles(lookup: ConfigLookup): string[] {
  const ofProject = projectFolders(lookup).map((folder) => join(folder, ".codex", "rules"));
  const folders = new Set([...userPaths(lookup.env, "codex", "rules"), ...ofProject]);
  return [...folders].flatMap((folder) => findFiles(folder, /\.rules$/, 0));
}

/** The file is a Starlark program. Only calls whose arguments are written out can be read. The strictest rule wins. */
export function codexRules(text: string): { rules: Rule[]; problems: string[] } {
  const schema = z.object({
    pattern: z.array(z.union([z.string(), z.array(z.string())])).check(z.minLength(1)),
    decision: z.optional(z.enum(["allow", "prompt", "forbidden"])),
  });
  const rules: Rule[] = [];
  const problems = new Set<string>();
  for (const tokens of argumentsOfRules(text)) {
    const { fields, problem } = parseJson(`{${tokens.map(asJson).join("")}}`);
    const rule = problem ? undefined : schema.safeParse(fields).data;
    const action = ACTIONS[rule?.decision ?? "allow"];
    if (!rule) problems.add("a prefix_rule cannot be read; write out its pattern and decision");
    if (!rule || !action) continue;
    const words = rule.pattern.map((choices) => [choices].flat());
    const prefixes = prefixesOf(words, Math.min(PATTERNS_MAX, RULES_MAX - rules.length));
    if (!prefixes) problems.add("a prefix_rule is too long, or has too many alternatives; shorten it");
    else rules.push(...prefixes.map((prefix) => ({ tool: "bash", pattern: `${prefix}*`, action })));
  }
  rules.sort((a, b) => Number(a.action === "deny") - Number(b.action === "deny"));
  return { rules, problems: [...problems] };
}

/** The tokens between the brackets of each `prefix_rule(…)`. */
function argumentsOfRules(text: string): string[][] {
  const calls: string[][] = [];
  let open: string[] | undefined;
  for (const token of text.match(TOKEN) ?? []) {
    if (token === "prefix_rule") {
      open = [];
      calls.push(open);
    } else if (token === ")") open = undefined;
    else if (!token.startsWith("#")) open?.push(token);
  }
  return calls.map((tokens) => tokens.slice(1));
}

function asJson(token: string, index: number, tokens: string[]): string {
  if (token === "=") return ":";
  if (tokens[index + 1] === "=") return JSON.stringify(token);
  const [, , inner] = /^("""|')(.*)\1$/s.exec(token) ?? [];
  return inner === undefined ? token : JSON.stringify(inner);
}

/** Each ends with a space. Undefined if there are too many, or they are too long. */
function prefixesOf(words: string[][], countMax: number): string[] | undefined {
  const longest = (choices: string[]) => choices.reduce((most, word) => Math.max(most, word.length), 0);
  const count = words.reduce((product, choices) => product * choices.length, 1);
  const chars = words.reduce((sum, choices) => sum + longest(choices) + 1, 0);
  if (count > countMax || chars > PATTERN_CHARS_MAX) return undefined;
  if (!count) return [];
  return words.reduce((heads, choices) => heads.flatMap((head) => choices.map((word) => `${head}${word} `)), [""]);
}
