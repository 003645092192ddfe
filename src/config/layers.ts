// One settings file, checked but not yet merged.

import { join } from "node:path";
import { suggest } from "../base/near.ts";
import type { Rule } from "../base/profile.ts";
import { badSettings, cachedByStat } from "./files.ts";
import { type JsonFile, loadJson } from "./json.ts";
import { type ConfigLookup, projectOf } from "./lookup.ts";
import { NAMED_TOOLS, namesTool, parseRules, UNJUDGED_TOOLS } from "./rules.ts";
import { checkSettings, type SettingsFields } from "./schema.ts";

export interface Layer extends Omit<SettingsFields, "permission" | "permissions"> {
  source: string;
  rules: Rule[];
  notices: string[];
}

export function userSettingsPath(home: string): string {
  return join(home, "config.json");
}

export function projectSettingsPath(folder: string): string {
  return join(projectOf(folder), ".coppice", "config.json");
}

export function userLayer(lookup: ConfigLookup): Layer {
  const source = userSettingsPath(lookup.home);
  return loadLayer(source) ?? emptyLayer(source);
}

export function projectLayer(lookup: ConfigLookup): Layer {
  const source = projectSettingsPath(lookup.folder);
  const layer = source === userSettingsPath(lookup.home) ? undefined : loadLayer(source);
  return layer ?? emptyLayer(source);
}

export function emptyLayer(source: string): Layer {
  return { source, rules: [], notices: [] };
}

const loadLayer = cachedByStat((source) => checkLayer(source, loadJson(source) ?? { fields: {} }));

export function checkLayer(source: string, file: JsonFile): Layer {
  if (file.problem) throw badSettings(source, file.problem);
  const { permission, permissions, ...rest } = file.fields;
  const { value, problem } = checkSettings(rest);
  if (!value) throw badSettings(source, problem);
  const parts = [permission, permissions].map(parseRules);
  const [ruleProblem] = parts.flatMap(({ problems }) => problems);
  if (ruleProblem) throw badSettings(source, ruleProblem);

  const rules = parts.flatMap((part) => part.rules);
  const notices: string[] = [];
  for (const tool of new Set(rules.map((rule) => rule.tool))) {
    if (namesTool(tool)) continue;
    if (!UNJUDGED_TOOLS.includes(tool)) {
      throw badSettings(
        source,
        `permission.${tool} names no tool; ${suggest(tool, [...NAMED_TOOLS, "mcp__server__tool"])}`,
      );
    }
    notices.push(`${source}: rules for ${tool} have no effect. Rules for read cover all reading and searching.`);
  }
  return { ...value, source, rules, notices };
}
