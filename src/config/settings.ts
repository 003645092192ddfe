import type { Env } from "../base/env.ts";
import type { AgentHooks } from "../base/hook.ts";
import type { Effort } from "../base/message.ts";
import type { Limits, Rule } from "../base/profile.ts";
import { hasCode } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { borrowRules } from "./borrowed-rules.ts";
import { withoutSecrets } from "./hook-secrets.ts";
import { declaredHooks, type HookSettings, resolveHooks } from "./hooks.ts";
import { emptyLayer, type Layer, projectLayer, userLayer } from "./layers.ts";
import { loadLogins } from "./logins.ts";
import type { ConfigLookup } from "./lookup.ts";
import { clientServerLayers, type McpServer, resolveServers, serverLayer } from "./mcp-servers.ts";
import { expandRules, firmDenies } from "./rules.ts";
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
  /** The environment in which they were read, where providers' keys are looked for too. */
  env: Env;
  hooks: Omit<AgentHooks, "ofTypes">;
  trusted: boolean;
  /** What was ignored, and why. */
  notices: string[];
}

export type AppliedLayer = Layer & { bound?: Rule[] };

/** Every layer in the form in which it applies, weakest first. */
export function layersOf(lookup: ConfigLookup): {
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
    env: lookup.env,
    hooks: { ofSettings: hooks.used.map((hook) => withoutSecrets(hook, lookup.home)), notices: hooks.notices },
    trusted,
    notices: [...layers.flatMap((layer) => layer.notices), ...notices, ...hooks.notices],
  };
}

/** Undefined if they are broken, for a caller that leaves it to another to say so. */
export function settingsIfValid(lookup: ConfigLookup): Settings | undefined {
  try {
    return loadSettings(lookup);
  } catch (error) {
    if (hasCode(error, "bad_settings")) return undefined;
    throw error;
  }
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
