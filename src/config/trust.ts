// What a project's own files may do only with the user's consent.

import { relative } from "node:path";
import type { Handler } from "../base/hook.ts";
import { printable } from "../base/text.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { describeHandler, describeTrigger } from "./hook-entries.ts";
import { type DeclaredHooks, declaredHooks, projectsPart } from "./hooks.ts";
import { type Layer, projectLayer, userLayer } from "./layers.ts";
import { type ConfigLookup, projectOf } from "./lookup.ts";
import {
  type Detail,
  MASK,
  maskArguments,
  maskRulePattern,
  maskShell,
  maskUrl,
  maskVariableName,
  quoted,
} from "./mask.ts";
import { serverFileOf, serverLayer } from "./mcp-servers.ts";
import { DEFAULT_LIMITS, type ServerEntry } from "./schema.ts";
import { loadServerFiles } from "./server-files.ts";
import { projectProgramTypes } from "./type-sources.ts";

export interface Trust {
  hash: string;
  /** One line for each thing that needs trust, with what may be a secret masked. */
  wants: string[];
  /** Also true where nothing needs trust. */
  trusted: boolean;
}

/** One thing that needs trust: how it is described, and all that the consent covers. */
interface Want {
  line: string;
  covers: unknown;
  source: string;
}

/** How the parts that may hold secrets are written in a line. */
interface Wording {
  shell(line: string): string;
  words(words: string[]): string[];
  url(url: string): string;
  variable(name: string): string;
  pattern(tool: string, pattern: string): string;
  handler(handler: Handler): string;
}

/** Consent is stored as a hash of the lines in this wording, so a change to it makes every project ask again. */
const HASHED: Wording = {
  shell: (line) => line,
  words: (words) => words,
  url: (url) => url.replace(/(?<=^\w+:\/\/)[^/\\?#]*@/, `${MASK}@`).replace(/\?.*/s, `?${MASK}`),
  variable: (name) => name,
  pattern: (_, pattern) => pattern,
  handler: ({ type }) => type,
};

function masking(detail: Detail): Wording {
  return {
    shell: (line) => maskShell(line, detail),
    words: (words) => maskArguments(words, detail),
    url: maskUrl,
    variable: maskVariableName,
    pattern: maskRulePattern,
    handler: (handler) => describeHandler(handler, detail),
  };
}

/** For a person who is asked to trust the project. */
export function trustOf(lookup: ConfigLookup): Trust {
  const servers = loadServerFiles(lookup).filter(({ scope }) => scope === "project");
  return trustIn(
    lookup,
    userLayer(lookup),
    [...servers.map(serverLayer), projectLayer(lookup)],
    "review",
    declaredHooks(lookup),
  );
}

export function trustIn(
  lookup: ConfigLookup,
  user: Layer,
  project: Layer[],
  detail: Detail,
  hooks: DeclaredHooks,
): Trust {
  const types = projectProgramTypes(lookup);
  const commands = types.flatMap(({ name, acp, source }) => (acp ? [{ name, acp, source }] : []));
  const typeServers = types.filter((type) => type.mcpServers).map((type) => serverLayer(serverFileOf(type)));
  const wantsIn = (wording: Wording): Want[] => [
    ...project.flatMap((layer) => [
      ...programWants(layer, wording),
      ...providerWants(layer, wording),
      ...hostWants(layer),
      ...looseningWants(layer, user, wording),
    ]),
    ...hookWants(hooks, wording),
    ...typeServers.flatMap((layer) => programWants(layer, wording)),
    ...commands.map(({ name, acp, source }) => ({
      line: `run for the agent type ${name}: ${commandLine(acp, wording)}`,
      covers: acp,
      source,
    })),
  ];
  const hashed = wantsIn(HASHED).map(({ line, covers }) => [line, covers]);
  const digest = Bun.SHA256.hash(JSON.stringify(hashed), "hex");
  // What the consent covers may include secrets.
  const hash = hashed.length > 0 ? fingerprintOf(lookup.home, digest) : digest;
  const wants = wantsIn(masking(detail)).map(({ line, source }) => {
    // A project could pass off part of a command as a secret, so the person is told where to read the rest.
    const isPartial = detail === "review" && line.includes(MASK);
    const whole = isPartial ? `${line} (in full in ${relative(projectOf(lookup.folder), source)})` : line;
    return printable(whole).replaceAll("\n", "␊");
  });
  return { hash, wants, trusted: wants.length === 0 || hash === lookup.trustedHash };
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

function programWants({ source, setup, mcpServers = {} }: Layer, wording: Wording): Want[] {
  const servers = Object.entries(mcpServers).flatMap(([name, entry]) => {
    if (entry.disabled) return [];
    const what = entry.url ? `${wording.url(entry.url)}${variablesIn(entry)}` : commandLine(entry, wording);
    return { line: `use the MCP server ${name}: ${what}`, covers: entry, source };
  });
  if (!setup) return servers;
  return [{ line: `run in each new worktree: ${wording.shell(setup)}`, covers: setup, source }, ...servers];
}

function hookWants(declared: DeclaredHooks, wording: Wording): Want[] {
  const { added, disabling } = projectsPart(declared);
  return [
    ...added.map((hook) => ({
      line: `run a hook on ${describeTrigger(hook)}: ${wording.handler(hook.handler)}`,
      covers: hook,
      source: hook.source,
    })),
    ...disabling.map(({ source, hooks }) => ({
      line: `turn off your hooks on ${[...new Set(hooks.map(describeTrigger))].join(", ")}`,
      covers: source,
      source,
    })),
  ];
}

function providerWants({ source, providers = {} }: Layer, wording: Wording): Want[] {
  return Object.entries(providers).map(([name, provider]) => {
    const target = provider.baseUrl ? `: send its requests and key to ${wording.url(provider.baseUrl)}` : "";
    const key = provider.apiKeyEnv ? `, with the key in $${wording.variable(provider.apiKeyEnv)}` : "";
    return { line: `set up the provider ${name}${target}${key}`, covers: provider, source };
  });
}

function hostWants({ source, hosts = {}, childHost }: Layer): Want[] {
  const wants = Object.entries(hosts).map(([name, host]): Want => {
    const { ssh, kubernetes, secrets = [], envFiles = [] } = host;
    const { image, context = "your current context", namespace, template } = kubernetes ?? {};
    const pods = `pods of ${image} in ${context}${namespace ? `/${namespace}` : ""}`;
    const place = ssh ? `ssh ${ssh}` : `${pods}${template ? `, from the template ${MASK}` : ""}`;
    const given = [...secrets, ...envFiles];
    const line = `send the project to the host ${name}: ${place}${given.length > 0 ? `, with your ${given.join(", ")}` : ""}`;
    return { line, covers: host, source };
  });
  return childHost ? [...wants, { line: `run children on the host ${childHost}`, covers: childHost, source }] : wants;
}

function looseningWants(layer: Layer, user: Layer, wording: Wording): Want[] {
  const want = (line: string, covers: unknown): Want => ({ line, covers, source: layer.source });
  const wants = raisedLimits(layer, user).map(([name, value]) => want(`raise limits.${name} to ${value}`, value));
  if (layer.sandbox === false) wants.push(want("turn off the sandbox", null));
  if (!loosensRules(layer)) return wants;
  // How far a rule reaches depends on those after it, so consent covers the list.
  const list = Bun.SHA256.hash(JSON.stringify(layer.rules), "hex");
  for (const { action, tool, pattern } of layer.rules) {
    if (action !== "deny") wants.push(want(`${action} ${tool}: ${wording.pattern(tool, pattern)}`, list));
  }
  return wants;
}

function commandLine({ command = "", args = [], env = {} }: ServerEntry, wording: Wording): string {
  const words = wording.words([command, ...args]).map(quoted);
  const names = Object.keys(env);
  return words.join(" ") + (names.length > 0 ? `, setting ${names.join(", ")}` : "") + variablesIn(env);
}

/** Values are not shown, but the user must see which of their own variables would be handed over. */
function variablesIn(entry: object): string {
  const names = new Set(JSON.stringify(entry).match(/(?<=\$\{(env:)?)(?!env:)\w+/g));
  return names.size > 0 ? `, with your ${[...names].join(", ")}` : "";
}
