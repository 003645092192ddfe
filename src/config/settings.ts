import type { Effort } from "../base/message.ts";
import type { Limits, Rule } from "../base/profile.ts";
import { oneLine } from "../base/text.ts";
import { borrowRules } from "./borrowed-rules.ts";
import { isFields } from "./json.ts";
import { emptyLayer, type Layer, projectLayer, userLayer } from "./layers.ts";
import { loadLogins, loginsPath } from "./logins.ts";
import { type ConfigLookup, projectOf } from "./lookup.ts";
import { MASK, maskArguments, maskRulePattern, maskShell, maskUrl, maskVariableName } from "./mask.ts";
import { type McpServer, mcpJsonLayer, resolveServers } from "./mcp-servers.ts";
import { expandRules, firmDenies } from "./rules.ts";
import { DEFAULT_LIMITS, type ProviderSettings } from "./schema.ts";
import { harmlessPart, loosensRules, trustIn } from "./trust.ts";

export type { McpServer } from "./mcp-servers.ts";
export { type ProviderSettings, settingsJsonSchema } from "./schema.ts";
export { trustOf } from "./trust.ts";

export interface Settings {
  model?: string;
  effort?: Effort;
  providers: Record<string, ProviderSettings>;
  limits: Limits;
  rules: Rule[];
  /**
   * The first lists of a root's `Authority.bounds`: rules that may tighten but not loosen, which no single list can
   * express. They are an untrusted project's, and other tools' denies that have exceptions.
   */
  bounds: Rule[][];
  sandbox: boolean;
  /** A command to run in each new worktree. */
  setup?: string;
  mcpServers: Record<string, McpServer>;
  /** API keys by provider, from `coppice login`. */
  logins: Record<string, string>;
  trusted: boolean;
  /** What was ignored, and why. */
  notices: string[];
}

type AppliedLayer = Layer & { bound?: Rule[] };

/** Every layer in the form in which it applies, weakest first. */
function layersOf(lookup: ConfigLookup): { layers: AppliedLayer[]; trusted: boolean } {
  const user = userLayer(lookup);
  const project = [mcpJsonLayer(projectOf(lookup.folder)), projectLayer(lookup)];
  const { trusted, wants } = trustIn(lookup, user, project, "outline");
  const defaults = { ...emptyLayer("default"), limits: DEFAULT_LIMITS, sandbox: true };
  if (!trusted) {
    const more = wants.length > 3 ? `; and ${wants.length - 3} more` : "";
    const some = wants.slice(0, 3).map((want) => oneLine(want));
    defaults.notices.push(`Ignored until you run \`coppice trust\`: ${some.join("; ")}${more}.`);
  }
  const applied = project.map((whole): AppliedLayer => {
    const layer = trusted ? whole : harmlessPart(whole, user);
    if (trusted && loosensRules(layer)) return layer;
    const rules = firmDenies(layer.rules);
    return { ...layer, rules, bound: rules.length < layer.rules.length ? layer.rules : undefined };
  });
  const borrowed = borrowRules(lookup).map(({ problems, ...layer }) => ({
    ...layer,
    notices: problems.map((problem) => `${layer.source}: ${problem}. Some of its deny rules may not be honoured.`),
  }));
  return { layers: [defaults, user, ...applied, ...borrowed], trusted };
}

export function loadSettings(lookup: ConfigLookup): Settings {
  const { layers, trusted } = layersOf(lookup);
  const last = <Key extends keyof Layer>(key: Key) => layers.findLast((layer) => layer[key] !== undefined)?.[key];
  const { mcpServers, notices } = resolveServers(layers, lookup.env, projectOf(lookup.folder));
  return {
    model: last("model"),
    effort: last("effort"),
    providers: mergeProviders(layers),
    limits: Object.assign({}, ...layers.map((layer) => layer.limits)),
    rules: layers.flatMap((layer) => expandRules(layer.rules, lookup.env)),
    bounds: layers.flatMap(({ bound }) => (bound ? [expandRules(bound, lookup.env)] : [])),
    sandbox: last("sandbox") !== false,
    setup: last("setup"),
    mcpServers,
    logins: loadLogins(lookup.home),
    trusted,
    notices: [...layers.flatMap((layer) => layer.notices), ...notices],
  };
}

function mergeProviders(layers: Layer[]): Record<string, ProviderSettings> {
  const merged = new Map<string, ProviderSettings>();
  for (const [name, provider] of layers.flatMap((layer) => Object.entries(layer.providers ?? {}))) {
    const below = merged.get(name);
    const next = { ...below, ...provider };
    if (below?.models) next.models = { ...below.models, ...provider.models };
    if (below?.headers) next.headers = { ...below.headers, ...provider.headers };
    if (provider.apiKeyEnv && !provider.apiKey) delete next.apiKey;
    merged.set(name, next);
  }
  return Object.fromEntries(merged);
}

export interface Explanation {
  key: string;
  value: unknown;
  /** A file's path, or "default". */
  source: string;
}

/** Each setting in force and where it comes from, with secrets masked. Rules come last, in order. */
export function explainSettings(lookup: ConfigLookup): Explanation[] {
  const settings = new Map<string, Explanation>();
  const rules: Explanation[] = [];
  const visit = (path: string[], value: unknown, source: string) => {
    const key = path.join(".");
    if (isFields(value)) for (const name in value) visit([...path, name], value[name], source);
    else if (value !== undefined) settings.set(key, { key, value: masked(path, value), source });
  };
  for (const { source, rules: own, bound, notices, $schema, ...fields } of layersOf(lookup).layers) {
    // A server is replaced whole, not key by key.
    for (const name in fields.mcpServers) {
      for (const key of settings.keys()) if (key.startsWith(`mcpServers.${name}.`)) settings.delete(key);
    }
    visit([], fields, source);
    for (const { tool, pattern, action } of bound ?? own) {
      rules.push({
        key: `permission.${tool}.${JSON.stringify(maskRulePattern(tool, pattern))}`,
        value: action,
        source,
      });
    }
  }
  visit(["logins"], loadLogins(lookup.home), loginsPath(lookup.home));
  return [...settings.values(), ...rules];
}

/** A setting that is not named here is hidden, so a new one cannot leak by being forgotten. */
function masked([section = "", , key = ""]: string[], value: unknown): unknown {
  const isEntry = section === "providers" || section === "mcpServers";
  switch (isEntry ? key : section) {
    case "model":
    case "effort":
    case "limits":
    case "sandbox":
    case "api":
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
