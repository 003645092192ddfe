// What a project's own files may do only with the user's consent.

import { printable } from "../base/text.ts";
import { type Layer, projectLayer, userLayer } from "./layers.ts";
import { type ConfigLookup, projectOf } from "./lookup.ts";
import { maskUrl } from "./mask.ts";
import { mcpJsonLayer } from "./mcp-servers.ts";
import { DEFAULT_LIMITS } from "./schema.ts";
import { projectAcpCommands } from "./type-sources.ts";

export interface Trust {
  hash: string;
  /** One line for each thing that needs trust. */
  wants: string[];
  /** Also true where nothing needs trust. */
  trusted: boolean;
}

/** What the user is shown, and all that the consent covers. */
type Want = [line: string, covers: unknown];

export function trustOf(lookup: ConfigLookup): Trust {
  return trustIn(lookup, userLayer(lookup), [mcpJsonLayer(projectOf(lookup.folder)), projectLayer(lookup)]);
}

export function trustIn(lookup: ConfigLookup, user: Layer, project: Layer[]): Trust {
  const wants = [
    ...project.flatMap((layer) => [...programWants(layer), ...providerWants(layer), ...looseningWants(layer, user)]),
    ...projectAcpCommands(lookup).map(
      ({ name, acp }): Want => [`run for the agent type ${name}: ${commandLine(acp)}`, acp],
    ),
  ];
  const hash = Bun.SHA256.hash(JSON.stringify(wants), "hex");
  return {
    hash,
    wants: wants.map(([line]) => printable(line).replaceAll("\n", "␊")),
    trusted: wants.length === 0 || hash === lookup.trustedHash,
  };
}

/** The part of a project's layer that applies without trust. Its rules apply too, but only as a bound. */
export function harmlessPart(layer: Layer, user: Layer): Layer {
  const raised = raisedLimits(layer, user).map(([name]) => name);
  const needsItsProvider = Object.keys(layer.providers ?? {}).some((name) => layer.model?.startsWith(`${name}/`));
  return {
    source: layer.source,
    notices: layer.notices,
    rules: layer.rules,
    model: needsItsProvider ? undefined : layer.model,
    effort: layer.effort,
    sandbox: layer.sandbox || undefined,
    mcpServers: Object.fromEntries(Object.entries(layer.mcpServers ?? {}).filter(([, entry]) => entry.disabled)),
    limits: Object.fromEntries(Object.entries(layer.limits ?? {}).filter(([name]) => !raised.includes(name))),
  };
}

export function loosensRules(layer: Layer): boolean {
  return layer.rules.some(({ action }) => action === "allow");
}

function raisedLimits(layer: Layer, user: Layer): [string, number][] {
  const ceiling: Record<string, number> = { ...DEFAULT_LIMITS, ...user.limits };
  return Object.entries(layer.limits ?? {}).filter(([name, value]) => value > (ceiling[name] ?? 0));
}

function programWants({ setup, mcpServers = {} }: Layer): Want[] {
  const servers = Object.entries(mcpServers).flatMap(([name, entry]): Want[] => {
    if (entry.disabled) return [];
    const what = entry.url ? `${maskUrl(entry.url)}${variablesIn(entry)}` : commandLine(entry);
    return [[`use the MCP server ${name}: ${what}`, entry]];
  });
  return setup ? [[`run in each new worktree: ${setup}`, setup], ...servers] : servers;
}

function providerWants({ providers = {} }: Layer): Want[] {
  return Object.entries(providers).map(([name, provider]) => {
    const target = provider.baseUrl ? `: send its requests and key to ${maskUrl(provider.baseUrl)}` : "";
    const key = provider.apiKeyEnv ? `, with the key in $${provider.apiKeyEnv}` : "";
    return [`set up the provider ${name}${target}${key}`, provider];
  });
}

function looseningWants(layer: Layer, user: Layer): Want[] {
  const wants = raisedLimits(layer, user).map(([name, value]): Want => [`raise limits.${name} to ${value}`, value]);
  if (layer.sandbox === false) wants.push(["turn off the sandbox", null]);
  if (!loosensRules(layer)) return wants;
  // How far a rule reaches depends on those after it, so consent covers the list.
  const list = Bun.SHA256.hash(JSON.stringify(layer.rules), "hex");
  const loose = layer.rules.filter(({ action }) => action !== "deny");
  return [...wants, ...loose.map(({ action, tool, pattern }): Want => [`${action} ${tool}: ${pattern}`, list])];
}

function commandLine(entry: { command?: string; args?: string[]; env?: Record<string, string> }): string {
  const words = [entry.command ?? "", ...(entry.args ?? [])].map((word) => (/\s/.test(word) ? `"${word}"` : word));
  const names = Object.keys(entry.env ?? {});
  return words.join(" ") + (names.length > 0 ? `, setting ${names.join(", ")}` : "") + variablesIn(entry.env ?? {});
}

/** Values are not shown, but the user must see which of their own variables would be handed over. */
function variablesIn(entry: object): string {
  const names = new Set(JSON.stringify(entry).match(/(?<=\$\{(env:)?)(?!env:)\w+/g));
  return names.size > 0 ? `, with your ${[...names].join(", ")}` : "";
}
