// The settings in force, as a person may be shown them.

import type { Rule } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { userLayer } from "./layers.ts";
import { loadLogins, loginsPath } from "./logins.ts";
import type { ConfigLookup } from "./lookup.ts";
import { MASK, maskArguments, maskRulePattern, maskShell, maskUrl, maskVariableName } from "./mask.ts";
import { overlap } from "./rules.ts";
import { type AppliedLayer, layersOf } from "./settings.ts";
import { harmlessPart } from "./trust.ts";

export interface Explanation {
  key: string;
  value: unknown;
  /** A file's path, or "default". */
  source: string;
}

function explainValue(path: string[], value: unknown, source: string): Explanation[] {
  if (isRecord(value)) return Object.keys(value).flatMap((name) => explainValue([...path, name], value[name], source));
  return value === undefined ? [] : [{ key: path.join("."), value: masked(path, value), source }];
}

function explainFields({ source, rules, bound, notices, $schema, hooks, ...fields }: AppliedLayer): Explanation[] {
  return explainValue([], fields, source);
}

function explainRule({ tool, pattern, action }: Rule, source: string): Explanation {
  return { key: `permission.${tool}.${JSON.stringify(maskRulePattern(tool, pattern))}`, value: action, source };
}

/** In a bound, an allow grants nothing. At most it is an exception to the rules before it. */
function explainRules({ source, rules, bound }: AppliedLayer): Explanation[] {
  if (!bound) return rules.map((rule) => explainRule(rule, source));
  return bound.flatMap((rule, index) => {
    if (rule.action !== "allow") return explainRule(rule, source);
    const isException = bound.slice(0, index).some((earlier) => earlier.action !== "allow" && overlap(earlier, rule));
    return isException ? { ...explainRule(rule, source), value: "left to the other files' rules" } : [];
  });
}

/** Each setting in force and where it comes from, with secrets masked. Rules come last, in order. */
export function explainSettings(lookup: ConfigLookup): Explanation[] {
  const { layers } = layersOf(lookup);
  const settings = new Map<string, Explanation>();
  for (const layer of layers) {
    // A server or a host is replaced whole, not key by key.
    for (const section of ["mcpServers", "hosts"] as const) {
      for (const name in layer[section]) {
        for (const key of settings.keys()) if (key.startsWith(`${section}.${name}.`)) settings.delete(key);
      }
    }
    for (const setting of explainFields(layer)) settings.set(setting.key, setting);
  }
  const logins = explainValue(["logins"], loadLogins(lookup.home), loginsPath(lookup.home));
  return [...settings.values(), ...logins, ...layers.flatMap(explainRules)];
}

/** What the project's own files say that has no effect until it is trusted, with secrets masked. */
export function ignoredSettings(lookup: ConfigLookup): Explanation[] {
  const { project, trusted } = layersOf(lookup);
  if (trusted) return [];
  return project.flatMap((layer) => {
    const applied = new Set(explainFields(harmlessPart(layer, userLayer(lookup))).map(({ key }) => key));
    const allows = layer.rules.filter(({ action }) => action === "allow");
    return [
      ...explainFields(layer).filter(({ key }) => !applied.has(key)),
      ...allows.map((rule) => explainRule(rule, layer.source)),
    ];
  });
}

/** A setting that is not named here is hidden, so a new one cannot leak by being forgotten. */
function masked([section = "", , key = "", part]: string[], value: unknown): unknown {
  // A pod's template may set variables.
  if (section === "hosts") return part === "template" ? MASK : value;
  const isEntry = section === "providers" || section === "mcpServers";
  switch (isEntry ? key : section) {
    case "model":
    case "effort":
    case "limits":
    case "sandbox":
    case "childHost":
    case "api":
    case "silenceSeconds":
    case "models":
    case "type":
    case "cwd":
    case "disabled":
      return value;
    case "url":
    case "baseUrl":
      return maskUrl(String(value));
    case "apiKeyEnv":
      return maskVariableName(String(value));
    case "setup":
    case "command":
      return maskShell(String(value), "outline");
    case "args":
      return maskArguments(["program", ...[value].flat().map(String)], "outline").slice(1);
    default:
      return MASK;
  }
}
