// Codex's rules for commands: https://developers.openai.com/codex/rules

import { join } from "node:path";
import * as z from "zod/mini";
import type { Action, Rule } from "../base/profile.ts";
import { findFiles } from "./files.ts";
import { parseJson } from "./json.ts";
import { type ConfigLookup, projectFolders, userPaths } from "./lookup.ts";

const PATTERNS_MAX = 1000;
const ACTIONS: Record<string, Action> = { prompt: "ask", forbidden: "deny" };
/** A string, a comment, a name or a mark. */
const TOKEN = /"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|\w+|\S/g;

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
  const problems: string[] = [];
  const tokens = (text.match(TOKEN) ?? []).filter((token) => !token.startsWith("#"));
  for (const [index, token] of tokens.entries()) {
    if (token !== "prefix_rule") continue;
    const { fields, problem } = parseJson(
      `{${tokens
        .slice(index + 2, tokens.indexOf(")", index))
        .map(asJson)
        .join("")}}`,
    );
    const rule = problem ? undefined : schema.safeParse(fields).data;
    const prefixes = rule && prefixesOf(rule.pattern.map((choices) => [choices].flat()));
    const action = ACTIONS[rule?.decision ?? "allow"];
    if (!prefixes) problems.push("a prefix_rule cannot be read; write out its pattern and decision");
    else if (action) rules.push(...prefixes.map((prefix) => ({ tool: "bash", pattern: `${prefix}*`, action })));
  }
  return { rules: rules.sort((a, b) => Number(a.action === "deny") - Number(b.action === "deny")), problems };
}

function asJson(token: string, index: number, tokens: string[]): string {
  if (token === "=") return ":";
  if (tokens[index + 1] === "=") return JSON.stringify(token);
  const [, , inner] = /^("""|')(.*)\1$/s.exec(token) ?? [];
  return inner === undefined ? token : JSON.stringify(inner);
}

/** Each ends with a space. Undefined if there are too many. */
function prefixesOf(words: string[][]): string[] | undefined {
  if (words.reduce((count, choices) => count * choices.length, 1) > PATTERNS_MAX) return undefined;
  return words.reduce((heads, choices) => heads.flatMap((head) => choices.map((word) => `${head}${word} `)), [""]);
}
