import type { AgentHooks } from "../base/hook.ts";
import type { Effort } from "../base/message.ts";
import type { Limits, Rule } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { oneLine } from "../base/text.ts";
import { borrowRules } from "./borrowed-rules.ts";
import { withoutSecrets } from "./hook-secrets.ts";
import { declaredHooks, type HookSettings, resolveHooks } from "./hooks.ts";
import { emptyLayer, type Layer, projectLayer, userLayer } from "./layers.ts";
import { loadLogins, loginsPath } from "./logins.ts";
import type { ConfigLookup } from "./lookup.ts";
import { MASK, maskArguments, maskRulePattern, maskShell, maskUrl, maskVariableName } from "./mask.ts";
import { clientServerLayers, type McpServer, resolveServers, serverLayer } from "./mcp-servers.ts";
import { expandRules, firmDenies, overlap } from "./rules.ts";
import { DEFAULT_LIMITS, type HostSettings, type ProviderSettings } from "./schema.ts";
import { loadServerFiles, type ServerFile } from "./server-files.ts";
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
   * express. They are an untrusted project's, and other tools' asks and denies that have exceptions.
   */
  bounds: Rule[][];
  sandbox: boolean;
  /** A command to run in each new worktree. */
  setup?: string;
  hosts: Record<string, HostSettings>;
  childHost?: string;
  mcpServers: Record<string, McpServer>;
  /** API keys by provider, from `coppice login`. */
  logins: Record<string, string>;
  /** Where sign-ins are kept, which change too often to be read here. */
  home: string;
  hooks: Omit<AgentHooks, "ofTypes">;
  trusted: boolean;
  /** What was ignored, and why. */
  notices: string[];
}

type AppliedLayer = Layer & { bound?: Rule[] };

/** Every layer in the form in which it applies, weakest first. */
function layersOf(lookup: ConfigLookup): {
  layers: AppliedLayer[];
  project: Layer[];
  trusted: boolean;
  hooks: HookSettings;
} {
  const user = userLayer(lookup);
  const serverFiles = loadServerFiles(lookup);
  const serversOf = (wanted: ServerFile["scope"]) =>
    serverFiles.filter(({ scope }) => scope === wanted).map(serverLayer);
  const toolBounds = serverFiles.flatMap(({ source, bound }) => (bound ? { ...emptyLayer(source), bound } : []));
  const project = [...serversOf("project"), projectLayer(lookup)];
  const declared = declaredHooks(lookup);
  const { trusted, wants } = trustIn(lookup, user, project, "outline", declared);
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
    notices: problems.map((problem) => `${layer.source}: ${problem}. Some of its rules and hooks may not be honoured.`),
  }));
  return {
    layers: [
      defaults,
      ...serversOf("user"),
      user,
      ...applied,
      ...serversOf("local"),
      ...clientServerLayers(lookup.env),
      ...toolBounds,
      ...borrowed,
    ],
    project,
    trusted,
    hooks: resolveHooks(declared, trusted),
  };
}

export function loadSettings(lookup: ConfigLookup): Settings {
  const { layers, trusted, hooks } = layersOf(lookup);
  const last = <Key extends keyof Layer>(key: Key) => layers.findLast((layer) => layer[key] !== undefined)?.[key];
  const { mcpServers, notices } = resolveServers(layers, lookup);
  return {
    model: last("model"),
    effort: last("effort"),
    providers: mergeProviders(layers),
    limits: Object.assign({}, ...layers.map((layer) => layer.limits)),
    rules: layers.flatMap((layer) => expandRules(layer.rules, lookup.env)),
    bounds: layers.flatMap(({ bound }) => (bound ? [expandRules(bound, lookup.env)] : [])),
    sandbox: last("sandbox") !== false,
    setup: last("setup"),
    hosts: Object.assign({}, ...layers.map((layer) => layer.hosts)),
    childHost: last("childHost"),
    mcpServers,
    logins: loadLogins(lookup.home),
    home: lookup.home,
    hooks: { ofSettings: hooks.used.map((hook) => withoutSecrets(hook, lookup.home)), notices: hooks.notices },
    trusted,
    notices: [...layers.flatMap((layer) => layer.notices), ...notices, ...hooks.notices],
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
